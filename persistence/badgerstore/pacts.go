package badgerstore

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"pact/engine"
	"pact/engine/wire"
	"pact/persistence"
)

// pactRow is a stored snapshot: version (8 bytes), length of the memory (4), memory, progress.
type pactRow []byte

const pactRowHeader = 12

func encodePactRow(snapshot *persistence.Snapshot) (pactRow, error) {
	memory, err := json.Marshal(&snapshot.Pact.Memory)
	row := make([]byte, 0, pactRowHeader+len(memory)+len(snapshot.Progress))
	row = binary.BigEndian.AppendUint64(row, snapshot.Pact.Version)
	row = binary.BigEndian.AppendUint32(row, uint32(len(memory)))
	return append(append(row, memory...), snapshot.Progress...), err
}

func (r pactRow) version() uint64 { return numberIn(r) }

func (r pactRow) parts() (memory, progress jsontext.Value) {
	end := pactRowHeader + binary.BigEndian.Uint32(r[8:])
	return jsontext.Value(r[pactRowHeader:end]), jsontext.Value(r[end:])
}

// Commit implements persistence.Store.
func (s *Store) Commit(change *persistence.Change) error {
	// All encoding is done here, so that the one committer has little to do.
	row, err := encodePactRow(change.After)
	if err != nil {
		return err
	}
	history := encodeHistoryRow(change.Entries)
	before, after := change.Before.State(), change.After.Pact
	joined, left := indexChanges(before, after)
	parties := sortByParty(before, after, change.Postings, change.Notices)

	return s.write(func(b *batch) error {
		if err := b.checkVersion(change); err != nil {
			return err
		}
		bindings, err := b.newBindings(change.Bindings)
		if err != nil {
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
		for _, index := range joined {
			b.set(indexKey(index, serial), nil)
		}
		for _, index := range left {
			b.delete(indexKey(index, serial))
		}
		if before == nil || before.State != after.State {
			b.setState(serial, after.State)
		}
		s.requeue(b, after.ID, before.Agenda(), after.Agenda())
		b.recordParties(parties, b.LastChange)
		b.bind(bindings)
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
		if pactRow(row).version() != change.Before.Pact.Version {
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
	snapshot := &persistence.Snapshot{Pact: new(engine.Pact), Serial: serial}
	return snapshot, r.pact(serial, func(row pactRow, charter jsontext.Value) error {
		memory, progress := row.parts()
		snapshot.Progress, snapshot.Charter = progress.Clone(), charter
		return errors.Join(json.Unmarshal(progress, snapshot.Pact), json.Unmarshal(charter, snapshot.Pact), json.Unmarshal(memory, &snapshot.Pact.Memory))
	})
}

func (r reader) pact(serial persistence.Serial, use func(pactRow, jsontext.Value) error) error {
	// The charter is copied out first: Badger holds a file's lock during each callback.
	var charter []byte
	err := r.need(rowKey(tableCharter, serial), func(value []byte) error {
		charter = bytes.Clone(value)
		return nil
	})
	if err != nil {
		return err
	}
	return r.need(rowKey(tablePact, serial), func(row []byte) error { return use(row, charter) })
}
