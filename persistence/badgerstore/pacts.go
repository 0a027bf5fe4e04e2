package badgerstore

import (
	"bytes"
	"encoding/binary"

	"github.com/go-json-experiment/json"

	"pact/engine"
	"pact/engine/wire"
	"pact/persistence"
)

// Commit implements persistence.Store.
func (s *Store) Commit(change *persistence.Change) error {
	// All encoding is done here, so that the one committer has little to do.
	row, err := encodeProgress(change.After.Pact)
	if err != nil {
		return err
	}
	history := encodeHistoryRow(change)
	before, after := change.Before.State(), change.After.Pact
	objections := newObjectionRows(before, after)
	joined, left := indexChanges(before, after)
	parties := sortByParty(before, after, change.Postings, change.Notices)

	return s.write(func(b *batch) error {
		if err := b.checkVersion(change); err != nil {
			return err
		}
		if err := s.admitNewWork(); err != nil && before == nil {
			return err
		}
		bindings, err := b.newBindings(change.Bindings)
		if err != nil {
			return err
		}
		if err := b.checkClaims(after.Rail, change.Claims); err != nil {
			return err
		}
		sale, err := b.checkSale(before, after)
		if err != nil {
			return err
		}
		if err := b.Tally.Apply(before, after, change.Postings); err != nil {
			return err
		}

		serial := b.serialFor(change)
		b.LastChange++
		binary.BigEndian.PutUint64(history, b.LastChange)
		b.set(rowKey(tablePact, serial), row)
		b.set(rowKey(tableHistory, serial).number(after.Version-uint64(len(change.Entries))), history)
		for position, objection := range objections {
			b.set(objectionKey(serial, position), objection)
		}
		for _, index := range joined {
			b.set(indexKey(index, serial), nil)
		}
		for _, index := range left {
			b.delete(indexKey(index, serial))
		}
		if before == nil || before.State != after.State {
			s.setState(b, serial, after.State)
		}
		s.requeue(b, after.ID, before.Agenda(), after.Agenda())
		b.closeCase(before, after)
		b.useBlobs(serial, before, after)
		b.recordParties(parties, b.LastChange)
		b.bind(bindings)
		b.claim(after.Rail, change.Claims)
		b.recordSale(sale)
		return nil
	})
}

func (b *batch) checkVersion(change *persistence.Change) error {
	if change.Before == nil {
		_, err := b.get(serialKey(change.After.Pact.ID), func([]byte) error { return persistence.ErrConflict })
		return err
	}
	return b.need(rowKey(tablePact, change.Before.Serial), func(row []byte) error {
		if progressRow(row).version() != change.Before.Pact.Version {
			return persistence.ErrConflict
		}
		return nil
	})
}

// serialFor gives the change's pact its serial. A new pact gets the next one, and the rows that never change.
func (b *batch) serialFor(change *persistence.Change) persistence.Serial {
	after := change.After
	if change.Before != nil {
		after.Serial = change.Before.Serial
		return after.Serial
	}
	b.LastSerial++
	after.Serial = b.LastSerial
	b.set(serialKey(after.Pact.ID), key{}.number(uint64(after.Serial)))
	b.set(rowKey(tableCharter, after.Serial), after.Charter)
	return after.Serial
}

// Load implements persistence.Store.
func (s *Store) Load(id wire.PactID) (snapshot *persistence.Snapshot, err error) {
	err = s.view(func(r reader) error {
		var serial persistence.Serial
		found, err := r.get(serialKey(id), func(value []byte) error {
			serial = persistence.Serial(numberIn(value))
			return nil
		})
		if err != nil {
			return err
		}
		if !found {
			return engine.ErrNoPact
		}
		snapshot, err = r.snapshot(serial)
		return err
	})
	return snapshot, err
}

func (r reader) snapshot(serial persistence.Serial) (*persistence.Snapshot, error) {
	return r.pact(serial, true)
}

// pact reads a pact. Its charter is slow to decode, so that may stay undone unless it is wanted.
func (r reader) pact(serial persistence.Serial, wantCharter bool) (*persistence.Snapshot, error) {
	s := &persistence.Snapshot{Serial: serial}
	err := r.need(rowKey(tableCharter, serial), func(value []byte) error {
		s.Charter = bytes.Clone(value)
		return nil
	})
	if err != nil {
		return nil, err
	}
	err = r.need(rowKey(tablePact, serial), func(row []byte) (err error) {
		s.Pact, err = progressRow(row).decode()
		return err
	})
	if err != nil {
		return nil, err
	}
	apart := storedApart(s.Pact)
	isHeavy := len(apart) > fewObjections
	if wantCharter || isHeavy {
		if err := json.Unmarshal(s.Charter, &s.Pact.Charter); err != nil {
			return nil, err
		}
	}
	if isHeavy && r.heavy != nil {
		return r.heavy.share(s, func() error { return r.fillObjections(s, apart) })
	}
	return s, r.fillObjections(s, apart)
}
