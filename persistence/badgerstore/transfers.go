package badgerstore

import (
	"bytes"
	"math"

	"github.com/dgraph-io/badger/v4"
	"github.com/go-json-experiment/json/jsontext"

	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
	"pact/persistence"
)

const (
	tableAccount      = 'b' // rail → the state of its escrow account
	tableTransfer     = 'j' // rail, name → the rail's row
	tableOpenTransfer = 'n' // rail, name
)

func railKey(name byte, rail wire.Rail) key { return table(name).name(string(rail)) }

func transferKey(name byte, rail wire.Rail, transfer string) key {
	return append(railKey(name, rail), transfer...)
}

// SaveTransfers implements persistence.Store.
func (s *Store) SaveTransfers(rail wire.Rail, account jsontext.Value, open, closed map[string]jsontext.Value) error {
	return s.write(func(b *batch) error {
		b.set(railKey(tableAccount, rail), account)
		for name, row := range open {
			b.set(transferKey(tableTransfer, rail, name), row)
			b.set(transferKey(tableOpenTransfer, rail, name), nil)
		}
		for name, row := range closed {
			b.set(transferKey(tableTransfer, rail, name), row)
			b.delete(transferKey(tableOpenTransfer, rail, name))
		}
		return nil
	})
}

// OpenTransfers implements persistence.Store.
func (s *Store) OpenTransfers(rail wire.Rail) (account jsontext.Value, open []jsontext.Value, err error) {
	err = s.view(func(r reader) error {
		if _, err := r.get(railKey(tableAccount, rail), copyInto(&account)); err != nil {
			return err
		}
		prefix := railKey(tableOpenTransfer, rail)
		return r.scan(prefix, prefix, func(name []byte, _ *badger.Item) (bool, error) {
			open = append(open, nil)
			return true, r.need(transferKey(tableTransfer, rail, string(name)), copyInto(&open[len(open)-1]))
		})
	})
	return account, open, err
}

// Transfer implements persistence.Store.
func (s *Store) Transfer(rail wire.Rail, name string) (row jsontext.Value, err error) {
	err = s.view(func(r reader) error {
		_, err := r.get(transferKey(tableTransfer, rail, name), copyInto(&row))
		return err
	})
	return row, err
}

func copyInto(target *jsontext.Value) func([]byte) error {
	return func(value []byte) error {
		*target = bytes.Clone(value)
		return nil
	}
}

// Arriving implements persistence.Store.
func (s *Store) Arriving(rail wire.Rail) (sum money.Total, _ error) {
	for ticket, err := range persistence.EachDue(s, engine.QueueAttempts, math.MaxInt64) {
		if err != nil {
			return sum, err
		}
		snapshot, err := s.Load(ticket.Pact)
		if err != nil {
			return sum, err
		}
		for _, funder := range snapshot.Pact.Memory.Funders {
			if attempt := funder.Attempt; attempt != nil && snapshot.Pact.Rail == rail {
				sum = sum.Plus(money.TotalOf(attempt.Deposit + attempt.Bond))
			}
		}
	}
	return sum, nil
}
