package engine

import (
	"pact/engine/ledger"
	"pact/engine/money"
	"pact/engine/wire"
)

// What the server tells about one party.

// Profile is a party's track records, kept apart by rail so that play money never counts as real.
type Profile struct {
	Party     wire.PartyID               `json:"party"`
	Rails     map[wire.Rail]TrackRecord  `json:"rails"`
	Addresses map[wire.Rail]wire.Address `json:"addresses"`
}

// Statement is one page of a party's postings, newest first, with its totals as of that page's reading.
type Statement struct {
	Party      wire.PartyID              `json:"party"`
	Entries    []StatementLine           `json:"entries"`
	Totals     map[wire.Rail]ledger.Book `json:"totals"`
	NextCursor string                    `json:"nextCursor,omitzero"`
}

// StatementLine is one posting.
type StatementLine struct {
	At        wire.Millis  `json:"at"`
	PactID    wire.PactID  `json:"pactId"`
	Rail      wire.Rail    `json:"rail"`
	Kind      ledger.Kind  `json:"kind"`
	Amount    money.Amount `json:"amount"`
	Reference string       `json:"reference,omitzero"`
}

// Feed is one page of a party's notices, oldest first.
type Feed struct {
	Changes    []FeedChange `json:"changes"`
	NextCursor string       `json:"nextCursor"`
}

// FeedChange is one notice.
type FeedChange struct {
	PactID wire.PactID `json:"pactId"`
	State  State       `json:"state"`
	At     wire.Millis `json:"at"`
}
