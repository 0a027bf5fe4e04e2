package persistence

import (
	"github.com/go-json-experiment/json/jsontext"

	"pact/engine/refusal"
	"pact/engine/wire"
)

// RailHolds keeps which live rails must stand still, because the chain may know more than the store.
type RailHolds interface {
	// Held returns ErrHeld for a rail that is held, and nil for one that is known not to be.
	Held(rail wire.Rail) error
	// Hold returns nil for a rail that is not held.
	Hold(rail wire.Rail) (*Hold, error)
	// StartHold holds a rail of which the store may lack all since a time. An earlier time that it has stands.
	StartHold(rail wire.Rail, since wire.Millis) error
	// SetHold lifts the hold if it is given nil.
	SetHold(rail wire.Rail, hold *Hold) error

	// SaveMovements keeps transfers that were read from the chain, each in place of any of its block and name.
	SaveMovements(rail wire.Rail, rows []MovementRow) error
	// Movements returns those from a block on, by their blocks.
	Movements(rail wire.Rail, from uint64) ([]jsontext.Value, error)
	// Spend stores claims that go with no change of a pact. It fails with ErrClaimed if any is taken.
	Spend(rail wire.Rail, claims []Claim) error
}

// Hold stops a live rail until it has been reconciled with the chain.
type Hold struct {
	// Since is the last time at which the store is known to have been whole.
	Since wire.Millis `json:"since"`
	// The blocks from First and before Next have been read.
	First uint64 `json:"first,omitzero"`
	Next  uint64 `json:"next,omitzero"`
}

// MovementRow is a transfer in its rail's own JSON.
type MovementRow struct {
	Block uint64
	Name  string
	Row   jsontext.Value
}

// ErrHeld answers every call on a rail that is held.
var ErrHeld = refusal.New(refusal.Unavailable, "this rail is held: the server's data was restored from a backup, and its operator has yet to reconcile it with the chain; no deadline passes meanwhile")
