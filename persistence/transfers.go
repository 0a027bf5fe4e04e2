package persistence

import (
	"github.com/go-json-experiment/json/jsontext"

	"pact/engine/money"
	"pact/engine/wire"
)

// Transfers is the journal of what each rail's escrow key has signed. The rows are the rail's own JSON, and are kept for good.
type Transfers interface {
	// SaveTransfers writes the state of a rail's account and any number of rows, by name, whole or not at all.
	SaveTransfers(rail wire.Rail, account jsontext.Value, open, closed map[string]jsontext.Value) error
	// OpenTransfers returns a nil account for a rail that has saved nothing.
	OpenTransfers(rail wire.Rail) (account jsontext.Value, open []jsontext.Value, err error)
	// Transfer returns the last row of that name, open or closed, or nil.
	Transfer(rail wire.Rail, name string) (jsontext.Value, error)
	// Arriving sums a rail's open funding attempts: money that may be in escrow, and is not in the book.
	Arriving(rail wire.Rail) (money.Total, error)
}
