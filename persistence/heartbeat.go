package persistence

import (
	"pact/engine"
	"pact/engine/wire"
)

// Heartbeats keeps the server's record of when it was in service.
type Heartbeats interface {
	// Heartbeat returns the zero Heartbeat if none was ever saved.
	Heartbeat() (Heartbeat, error)
	SaveHeartbeat(beat Heartbeat) error
}

// Heartbeat is the last proof that the server could store a write, and what it knew then.
type Heartbeat struct {
	At      wire.Millis `json:"at"`
	UpSince wire.Millis `json:"upSince"`
	// The gaps in service since the last steady spell: when the first began, and their sum.
	ShakySince wire.Millis `json:"shakySince,omitzero"`
	Down       wire.Millis `json:"down,omitzero"`
	// Outages are those that may still move a deadline, oldest first.
	Outages []Outage `json:"outages,omitempty"`
}

// Outage is an outage of one rail, or with no Rail, of the whole server.
type Outage struct {
	engine.Outage
	Rail wire.Rail `json:"rail,omitzero"`
}
