// Package persistence says what a store of pacts must do. It speaks of pacts
// and conditions, not of keys, so that other databases can stand behind it.
package persistence

import (
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"pact/engine"
	"pact/engine/ledger"
	"pact/engine/refusal"
	"pact/engine/wire"
)

// Store is the durable state of a server. A write returns only once it is
// synced to disk, and no read sees it earlier.
type Store interface {
	Parties
	Market
	Stream
	Access
	Addresses
	Cases
	Claims
	Heartbeats
	BlobUses
	Transfers
	RailHolds

	// Commit writes a change whole or not at all. It fails with ErrConflict if
	// the stored pact is not change.Before, or with the refusal of another condition.
	Commit(change *Change) error
	// Load fails with engine.ErrNoPact for an unknown id.
	Load(id wire.PactID) (*Snapshot, error)
	// History returns the entries that led to a snapshot, as a JSON list.
	History(of *Snapshot) (jsontext.Value, error)
	List(query Query) (Page, error)
	// Due returns up to limit pacts whose work in queue is due by until, earliest
	// first. It resumes behind after, or at the front if after is the zero Ticket.
	Due(queue engine.Queue, after Ticket, until wire.Millis, limit int) ([]Ticket, error)

	// Bind fails with ErrAddressBound if the party has another address on that rail.
	Bind(binding Binding) error
	// Address returns "" for a party that has bound none.
	Address(rail wire.Rail, party wire.PartyID) (wire.Address, error)

	// Tally is the state after the last commit. It must not be changed.
	Tally() *engine.Tally
	// Salt is random, made with the store, and never changes.
	Salt() wire.Digest
	// Health returns the reason why the store takes no writes, or nil.
	Health() error
	Close() error
}

var (
	// ErrConflict means that a change started from a stale pact.
	ErrConflict = errors.New("the stored pact has another version")
	// ErrAddressBound refuses a second payout address.
	ErrAddressBound = refusal.New(refusal.AddressBound, "this party has already bound another address on this rail; the first binding stands")
	// ErrUnavailable answers every write once one has failed, and the one that failed: it may be on disk.
	ErrUnavailable = refusal.New(refusal.Unavailable, "the server cannot store writes now; send the same bytes again later")
	// ErrDiskLow refuses new work, so that the space that is left serves the pacts that are open.
	ErrDiskLow = refusal.New(refusal.Unavailable,
		"the server is low on disk space, and takes no new pacts, offers, events or uploads; send the same bytes again later")
	// ErrDiskFull answers every write until space returns. Nothing of the write is stored.
	ErrDiskFull = refusal.New(refusal.Unavailable, "the server's disk is full, and it stores nothing; send the same bytes again later")
)

// Change is one or more steps of one pact.
type Change struct {
	Before   *Snapshot // nil when the pact is new
	After    *Snapshot // Commit gives it its Serial
	Entries  []jsontext.Value
	Postings []ledger.Posting
	Notices  []engine.Notice
	Bindings []Binding // each as in Bind
	Claims   []Claim   // each fails the change with ErrClaimed if its payment is taken
}

// Binding ties a party to its payout address on a rail.
type Binding struct {
	Party wire.PartyID
	wire.Binding
}

// Serial is a pact's place in the order of creation, from 1.
type Serial uint64

// Query selects pacts. A zero member selects all.
type Query struct {
	Party   wire.PartyID
	Creator wire.PartyID
	State   engine.State
	GroupID string
	Before  Serial
	Limit   int
}

// Page is part of a list, newest first. A store bounds the bytes and the work
// of a page, so one may be short although more follow.
type Page struct {
	Pacts jsontext.Value // a JSON list
	Next  Serial         // the Before of the next page, or 0 at the end
}

// Ticket is a pact's place in a queue.
type Ticket struct {
	At   wire.Millis
	Pact wire.PactID
}
