package persistence

import "pact/engine/wire"

// Holds keeps which live rails must stand still, because the chain may know more than the store.
type Holds interface {
	// Hold returns nil for a rail that is not held.
	Hold(rail wire.Rail) (*Hold, error)
	// SetHold lifts the hold if it is given nil.
	SetHold(rail wire.Rail, hold *Hold) error
}

// Hold stops a live rail until it has been reconciled with the chain.
type Hold struct {
	// Since is the last time at which the store is known to have been whole.
	Since wire.Millis `json:"since"`
}
