package badgerstore

import (
	"cmp"
	"slices"

	"github.com/dgraph-io/badger/v4"
	"github.com/go-json-experiment/json/jsontext"

	"pact/engine/wire"
	"pact/persistence"
)

// rail → persistence.Hold; and rail, block, name → a movement
const tableRailHold = 'R'

// MarkRestored holds every live rail, whether it is on or not, for a store made from a backup of that time.
func (s *Store) MarkRestored(takenAt wire.Millis) error {
	return s.write(func(b *batch) error {
		// The backup of a stopped folder knows nothing since that last served, and the folder may be an old copy.
		var beat persistence.Heartbeat
		if _, err := b.decode(table(tableHeartbeat), &beat); err != nil {
			return err
		}
		since := min(takenAt, cmp.Or(beat.At, takenAt))
		b.startHold(wire.X402, since)
		b.startHold(wire.MPP, since)
		return nil
	})
}

// StartHold implements persistence.Store.
func (s *Store) StartHold(rail wire.Rail, since wire.Millis) error {
	return s.write(func(b *batch) error {
		b.startHold(rail, since)
		return nil
	})
}

func (b *batch) startHold(rail wire.Rail, since wire.Millis) {
	hold := persistence.Hold{Since: since}
	_, err := b.decode(railKey(tableRailHold, rail), &hold) // the backup of a held store lacks all that it lacked
	b.fail(err)
	b.encode(railKey(tableRailHold, rail), persistence.Hold{Since: min(hold.Since, since)})
}

// Held implements persistence.Store.
func (s *Store) Held(rail wire.Rail) error {
	if !rail.Live() {
		return nil
	}
	hold, err := s.Hold(rail)
	if hold != nil {
		return persistence.ErrHeld
	}
	return err
}

// Hold implements persistence.Store.
func (s *Store) Hold(rail wire.Rail) (hold *persistence.Hold, err error) {
	err = s.view(func(r reader) error {
		_, err := r.decode(railKey(tableRailHold, rail), &hold)
		return err
	})
	return hold, err
}

// SetHold implements persistence.Store.
func (s *Store) SetHold(rail wire.Rail, hold *persistence.Hold) error {
	return s.write(func(b *batch) error {
		if hold == nil {
			b.delete(railKey(tableRailHold, rail))
		} else {
			b.encode(railKey(tableRailHold, rail), hold)
		}
		return nil
	})
}

// SaveMovements implements persistence.Store.
func (s *Store) SaveMovements(rail wire.Rail, rows []persistence.MovementRow) error {
	const perWrite = 1000
	for part := range slices.Chunk(rows, perWrite) {
		err := s.write(func(b *batch) error {
			for _, row := range part {
				b.set(railKey(tableRailHold, rail).number(row.Block).name(row.Name), row.Row)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Movements implements persistence.Store.
func (s *Store) Movements(rail wire.Rail, from uint64) (rows []jsontext.Value, err error) {
	prefix := railKey(tableRailHold, rail)
	err = s.view(func(r reader) error {
		return r.scan(prefix, prefix.number(from), func(_ []byte, item *badger.Item) (bool, error) {
			rows = append(rows, nil)
			return true, readValue(item, copyInto(&rows[len(rows)-1]))
		})
	})
	return rows, err
}

// Spend implements persistence.Store.
func (s *Store) Spend(rail wire.Rail, claims []persistence.Claim) error {
	return s.write(func(b *batch) error {
		err := b.checkClaims(rail, claims)
		if err == nil {
			b.claim(rail, claims)
		}
		return err
	})
}
