package badgerstore

import (
	"pact/engine/wire"
	"pact/persistence"
)

const tableHold = 'R' // rail → persistence.Hold

// MarkRestored holds every live rail, whether it is on or not, for a store made from a backup of that time.
func (s *Store) MarkRestored(takenAt wire.Millis) error {
	return s.write(func(b *batch) error {
		for _, rail := range []wire.Rail{wire.X402, wire.MPP} {
			hold := persistence.Hold{Since: takenAt}
			_, err := b.decode(railKey(tableHold, rail), &hold) // the backup of a held store lacks all that it lacked
			b.fail(err)
			b.encode(railKey(tableHold, rail), persistence.Hold{Since: min(hold.Since, takenAt)})
		}
		return nil
	})
}

// Hold implements persistence.Store.
func (s *Store) Hold(rail wire.Rail) (hold *persistence.Hold, err error) {
	err = s.view(func(r reader) error {
		_, err := r.decode(railKey(tableHold, rail), &hold)
		return err
	})
	return hold, err
}

// SetHold implements persistence.Store.
func (s *Store) SetHold(rail wire.Rail, hold *persistence.Hold) error {
	return s.write(func(b *batch) error {
		if hold == nil {
			b.delete(railKey(tableHold, rail))
		} else {
			b.encode(railKey(tableHold, rail), hold)
		}
		return nil
	})
}
