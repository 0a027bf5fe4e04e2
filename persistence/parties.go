package persistence

import (
	"pact/engine"
	"pact/engine/wire"
)

// Parties is what a Store knows of each party. It is written in the commits of
// the pacts, and follows from their histories. An unknown party is simply empty.
type Parties interface {
	Profile(party wire.PartyID) (engine.Profile, error)
	// Statement returns up to limit lines before a cursor; 0 stands after the newest.
	Statement(party wire.PartyID, before Cursor, limit int) (engine.Statement, error)
	// Feed returns up to limit changes after a cursor; 0 stands before the oldest.
	Feed(party wire.PartyID, after Cursor, limit int) (engine.Feed, error)
}

// Cursor is a durable place in a party's feed or statement.
type Cursor uint64
