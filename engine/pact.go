// Package engine holds the rules of a pact. It does no I/O, reads no clock and
// starts no goroutine, so one Step serves the server, the tests and the audit.
package engine

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"pact/engine/money"
	"pact/engine/wire"
)

// State is a pact's place in its lifecycle.
type State string

// The states.
const (
	Created   State = "CREATED"
	Active    State = "ACTIVE"
	Proposed  State = "PROPOSED"
	Disputed  State = "DISPUTED"
	Settled   State = "SETTLED"
	Cancelled State = "CANCELLED"
)

// States lists every state. The store keeps positions in it, so new ones go last.
var States = [...]State{Created, Active, Proposed, Disputed, Settled, Cancelled}

// Ended reports whether the state is final.
func (s State) Ended() bool { return s == Settled || s == Cancelled }

// Reason says how a pact ended.
type Reason string

// The reasons.
const (
	ReasonCosigned    Reason = "cosigned"
	ReasonSilence     Reason = "silence"
	ReasonVerdict     Reason = "verdict"
	ReasonNoVerdict   Reason = "no_verdict"
	ReasonUnfunded    Reason = "unfunded"
	ReasonUndelivered Reason = "undelivered"
	ReasonMutual      Reason = "mutual"
	ReasonRecovered   Reason = "recovered" // see Recovery
)

// AnyProposer lets every party propose; the first proposal wins.
const AnyProposer wire.PartyID = "any"

// Pact is the public record of an agreement. A Pact that Step has returned is
// never changed again, so it may be shared between goroutines.
type Pact struct {
	ID         wire.PactID `json:"id"`
	State      State       `json:"state"`
	StateNonce uint64      `json:"stateNonce"`
	Version    uint64      `json:"version"` // the number of history entries

	Parties   []Party   `json:"parties"`
	OpenSlots OpenSlots `json:"openSlots,omitzero"`

	*Charter

	ActiveAt   wire.Millis `json:"activeAt,omitzero"`
	PerformBy  wire.Millis `json:"performBy,omitzero"`
	ProposedAt wire.Millis `json:"proposedAt,omitzero"`
	ObjectBy   wire.Millis `json:"objectBy,omitzero"`
	DisputedAt wire.Millis `json:"disputedAt,omitzero"`
	VerdictBy  wire.Millis `json:"verdictBy,omitzero"`
	ClosedAt   wire.Millis `json:"closedAt,omitzero"`

	Blobs      []Blob      `json:"blobs"`
	Proposal   *Proposal   `json:"proposal,omitzero"`
	Objections []Objection `json:"objections"`
	Verdict    *Verdict    `json:"verdict,omitzero"`
	Settlement Settlement  `json:"settlement,omitzero"`
	Payouts    []Payout    `json:"payouts"`
	Head       wire.Digest `json:"head"`

	Memory Memory `json:"-"`
}

// Charter is the part of the record that is fixed at creation. Every version of a pact shares one.
type Charter struct {
	Rail          wire.Rail    `json:"rail"`
	EscrowAccount wire.Address `json:"escrowAccount"`
	Creator       wire.PartyID `json:"creator"`
	GroupID       string       `json:"groupId,omitzero"`
	SourceOffer   *SourceOffer `json:"sourceOffer,omitzero"`
	Input         string       `json:"input,omitzero"` // the buyer's request

	Proposer   wire.PartyID   `json:"proposer"`
	MinParties int            `json:"minParties"`
	Terms      jsontext.Value `json:"terms"`
	Checks     []Check        `json:"checks,omitempty"`
	Windows    Windows        `json:"windows"`

	Evaluator               Evaluator    `json:"evaluator"`
	ArbitrationFeeRecipient wire.PartyID `json:"arbitrationFeeRecipient"`

	CreatedAt wire.Millis `json:"createdAt"`
	FundBy    wire.Millis `json:"fundBy"`
}

// SourceOffer names the offer that a pact's creator accepted.
type SourceOffer struct {
	ID           wire.OfferID `json:"id"`
	By           wire.PartyID `json:"by"`
	AcceptanceID string       `json:"acceptanceId"`
}

// Memory is what the rules must remember beyond the public record. All of it
// follows from the history.
type Memory struct {
	Named         int // Parties[:Named] are from the spec; the rest took open slots
	LastAt        wire.Millis
	Calls         []byte // the joined ids of the calls that took effect
	Funders       []Funder
	Receipts      []Receipt // on live rails
	SlotFundings  int
	ProposalNonce uint64
	JudgingSince  wire.Millis // stays when an outage moves VerdictBy
	OwedSince     wire.Millis // set while any payout is pending
}

// Party is one place in a pact.
type Party struct {
	Party     wire.PartyID `json:"party"`
	Deposit   money.Money  `json:"deposit"`
	Bond      money.Money  `json:"bond"`
	Required  bool         `json:"required"`
	Confirmed bool         `json:"confirmed"`
	Reserved  bool         `json:"reserved"`
	PaidPot   money.Amount `json:"paidPot"`
	PaidBond  money.Amount `json:"paidBond"`
}

// Stake is what the party pays to take its place.
func (p Party) Stake() money.Amount { return p.Deposit.Amount + p.Bond.Amount }

// OpenSlots are places that anyone may take by funding. Taken counts reserved ones too.
type OpenSlots struct {
	Count   int         `json:"count"`
	Taken   int         `json:"taken"`
	Deposit money.Money `json:"deposit"`
	Bond    money.Money `json:"bond"`
}

// Windows are the lengths of a pact's phases.
type Windows struct {
	Fund    wire.Millis `json:"fund"`
	Perform wire.Millis `json:"perform"`
	Object  wire.Millis `json:"object"`
}

// OnFailure says how a dispute ends when no verdict comes.
type OnFailure string

// The choices.
const (
	FailToRefund   OnFailure = "refund"
	FailToProposal OnFailure = "proposal"
)

// Evaluator is the judge that a pact pins for its whole life.
type Evaluator struct {
	Pubkey        wire.PartyID `json:"pubkey"`
	PromptVersion string       `json:"promptVersion"`
	Model         string       `json:"model"`
	TimeoutMs     wire.Millis  `json:"timeoutMs"`
	OnFailure     OnFailure    `json:"onFailure"`
}

// Settlement says why a pact ended.
type Settlement struct {
	Reason Reason `json:"reason"`
}

// Party returns the place of id, or nil. Only a step may write through the pointer.
func (p *Pact) Party(id wire.PartyID) *Party {
	if i := p.position(id); i >= 0 {
		return &p.Parties[i]
	}
	return nil
}

func (p *Pact) position(id wire.PartyID) int {
	for i := range p.Parties {
		if p.Parties[i].Party == id {
			return i
		}
	}
	return -1
}

// Pot is the sum of the deposits that were paid.
func (p *Pact) Pot() money.Amount {
	var pot money.Amount
	for i := range p.Parties {
		pot += p.Parties[i].PaidPot
	}
	return pot
}

// Judging reports whether the pact waits for a verdict.
func (p *Pact) Judging() bool { return p.State == Disputed && p.VerdictBy != 0 }

// clone returns a copy that a step may change. Lists that only grow are
// clipped instead of copied: the first append then moves them.
func (p *Pact) clone() *Pact {
	next := *p
	next.Parties = slices.Clone(p.Parties)
	next.Payouts = slices.Clone(p.Payouts)
	next.Memory.Funders = slices.Clone(p.Memory.Funders)
	next.Blobs = slices.Clip(p.Blobs)
	next.Objections = slices.Clip(p.Objections)
	next.Memory.Calls = slices.Clip(p.Memory.Calls)
	next.Memory.Receipts = slices.Clip(p.Memory.Receipts)
	if p.Proposal != nil {
		next.Proposal = new(*p.Proposal)
		next.Proposal.Cosigners = slices.Clip(p.Proposal.Cosigners)
	}
	return &next
}
