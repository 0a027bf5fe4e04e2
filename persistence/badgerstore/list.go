package badgerstore

import (
	"bytes"
	"slices"

	"github.com/dgraph-io/badger/v4"
	"github.com/go-json-experiment/json/jsontext"

	"pact/engine"
	"pact/engine/wire"
	"pact/persistence"
)

const (
	// Recent pacts share a row of states, so a batch writes about one however many pacts it moves.
	statesPerRow = 256

	maxPageBytes = 8 << 20
	maxPageScan  = 50_000 // index rows
)

// indexChanges returns the indexes that a pact enters and leaves.
func indexChanges(before, after *engine.Pact) (joined, left []key) {
	var was []engine.Party
	if before == nil {
		joined = append(joined, table(tableCreator).name(string(after.Creator)))
		if after.GroupID != "" {
			joined = append(joined, table(tableGroup).name(after.GroupID))
		}
	} else {
		was = before.Parties
	}
	is := after.Parties
	for len(was) > 0 && len(is) > 0 && was[0].Party == is[0].Party {
		was, is = was[1:], is[1:]
	}
	return append(joined, membersNotIn(is, was)...), membersNotIn(was, is)
}

func membersNotIn(parties, others []engine.Party) (indexes []key) {
	for _, party := range parties {
		if !slices.ContainsFunc(others, func(other engine.Party) bool { return other.Party == party.Party }) {
			indexes = append(indexes, memberIndex(party.Party))
		}
	}
	return indexes
}

func memberIndex(party wire.PartyID) key { return table(tableMember).name(string(party)) }

func stateByte(state engine.State) byte { return byte(slices.Index(engine.States[:], state) + 1) }

func (b *batch) setState(serial persistence.Serial, state engine.State) {
	number := uint64(serial) / statesPerRow
	row, err := b.stateRow(number)
	b.fail(err)
	row[serial%statesPerRow] = stateByte(state)
	b.set(table(tableStates).number(number), row)
}

func (r reader) stateRow(number uint64) ([]byte, error) {
	row := make([]byte, statesPerRow)
	_, err := r.get(table(tableStates).number(number), func(value []byte) error {
		copy(row, value)
		return nil
	})
	return row, err
}

// List implements persistence.Store.
func (s *Store) List(query persistence.Query) (persistence.Page, error) {
	l := lister{Query: query, page: persistence.Page{Pacts: jsontext.Value{'['}}}
	// The first index is walked and the others are probed, so the rarest kinds go first.
	if query.GroupID != "" {
		l.indexes = append(l.indexes, table(tableGroup).name(query.GroupID))
	}
	if query.Party != "" {
		l.indexes = append(l.indexes, memberIndex(query.Party))
	}
	if query.Creator != "" {
		l.indexes = append(l.indexes, table(tableCreator).name(string(query.Creator)))
	}
	err := s.view(func(r reader) error {
		l.reader = r
		newest := r.LastSerial
		if query.Before != 0 {
			newest = min(newest, query.Before-1)
		}
		if len(l.indexes) == 0 {
			return l.walkAll(newest)
		}
		return l.walkIndex(newest)
	})
	l.page.Pacts = append(l.page.Pacts, ']')
	return l.page, err
}

// lister fills one page.
type lister struct {
	reader
	persistence.Query
	indexes []key
	page    persistence.Page
	count   int

	row       []byte // the states around the last serial that was looked at
	rowNumber uint64
}

func (l *lister) walkAll(newest persistence.Serial) error {
	for serial := newest; serial > 0; serial-- {
		if l.State != "" {
			if err := l.loadStates(serial); err != nil {
				return err
			}
			rowStart := serial - serial%statesPerRow
			match := bytes.LastIndexByte(l.row[:serial-rowStart+1], stateByte(l.State))
			if match < 0 {
				serial = max(rowStart, 1)
				continue
			}
			serial = rowStart + persistence.Serial(match)
		}
		if more, err := l.add(serial); err != nil || !more {
			return err
		}
	}
	return nil
}

func (l *lister) walkIndex(newest persistence.Serial) error {
	scanned := 0
	return l.scan(l.indexes[0], indexKey(l.indexes[0], newest), func(suffix []byte, _ *badger.Item) (bool, error) {
		serial := persistence.Serial(^numberIn(suffix))
		if scanned++; scanned > maxPageScan {
			l.page.Next = serial + 1
			return false, nil
		}
		if matches, err := l.matchesRest(serial); err != nil || !matches {
			return true, err
		}
		return l.add(serial)
	})
}

func (l *lister) matchesRest(serial persistence.Serial) (bool, error) {
	if l.State != "" {
		if err := l.loadStates(serial); err != nil || l.row[serial%statesPerRow] != stateByte(l.State) {
			return false, err
		}
	}
	for _, index := range l.indexes[1:] {
		if found, err := l.get(indexKey(index, serial), nil); err != nil || !found {
			return false, err
		}
	}
	return true, nil
}

func (l *lister) loadStates(serial persistence.Serial) (err error) {
	if number := uint64(serial) / statesPerRow; l.row == nil || number != l.rowNumber {
		l.row, err = l.stateRow(number)
		l.rowNumber = number
	}
	return err
}

// add puts a matching pact on the page, or ends a full page before it.
func (l *lister) add(serial persistence.Serial) (more bool, err error) {
	if l.Limit > 0 && l.count == l.Limit || len(l.page.Pacts) > maxPageBytes {
		l.page.Next = serial + 1
		return false, nil
	}
	l.count++
	pact, charter, err := l.pact(serial)
	if err != nil {
		return false, err
	}
	l.page.Pacts = persistence.AppendPact(nextItem(l.page.Pacts), pact, charter)
	return true, nil
}
