package badgerstore

import (
	"slices"

	"github.com/dgraph-io/badger/v4"
	"github.com/go-json-experiment/json/jsontext"

	"pact/engine"
	"pact/engine/wire"
	"pact/persistence"
)

const (
	maxPageBytes = 8 << 20
	maxPageScan  = 50_000 // candidates
	// A seek in an index costs about as much as this many steps.
	stepsPerSeek = 8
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

// condition returns the newest pact that meets it among those up to a serial, or 0. The serials that it is given never rise.
type condition func(upTo persistence.Serial) (persistence.Serial, error)

// inIndex is the condition that a pact has a row in index.
func inIndex(rows *badger.Iterator, index key) condition {
	begun := false
	current := func() persistence.Serial {
		if !rows.Valid() {
			return 0
		}
		return persistence.Serial(^numberIn(rows.Item().Key()[len(index):]))
	}
	return func(upTo persistence.Serial) (persistence.Serial, error) {
		for step := 0; begun && step < stepsPerSeek && current() > upTo; step++ {
			rows.Next()
		}
		if !begun || current() > upTo {
			rows.Seek(indexKey(index, upTo))
			begun = true
		}
		return current(), nil
	}
}

// indexesOf lists the indexes that a query asks about.
func indexesOf(query persistence.Query) (indexes []key) {
	if query.GroupID != "" {
		indexes = append(indexes, table(tableGroup).name(query.GroupID))
	}
	if query.Party != "" {
		indexes = append(indexes, memberIndex(query.Party))
	}
	if query.Creator != "" {
		indexes = append(indexes, table(tableCreator).name(string(query.Creator)))
	}
	return indexes
}

// List implements persistence.Store.
func (s *Store) List(query persistence.Query) (page persistence.Page, err error) {
	page.Pacts = jsontext.Value{'['}
	err = s.view(func(r reader) error {
		var conditions []condition
		for _, index := range indexesOf(query) {
			rows := r.txn.NewIterator(badger.IteratorOptions{Prefix: index})
			defer rows.Close()
			conditions = append(conditions, inIndex(rows, index))
		}
		if query.State != "" {
			conditions = append(conditions, s.states.inState(r, query.State))
		}
		newest := r.LastSerial
		if query.Before != 0 {
			newest = min(newest, query.Before-1)
		}
		var serials []persistence.Serial
		if serials, page.Next, err = meetAll(conditions, newest, query.Limit); err != nil {
			return err
		}
		return r.fillPage(&page, serials)
	})
	page.Pacts = append(page.Pacts, ']')
	return page, err
}

// meetAll finds the pacts that meet every condition, from newest down, and the cursor to go on from.
// Each condition skips to its own next match, so the work follows the rarest, whichever that is.
func meetAll(conditions []condition, newest persistence.Serial, limit int) (serials []persistence.Serial, next persistence.Serial, err error) {
	for serial, scanned := newest, 0; serial > 0; scanned++ {
		if scanned == maxPageScan {
			return serials, serial + 1, nil
		}
		candidate := serial
		for _, meet := range conditions {
			if serial, err = meet(serial); err != nil || serial == 0 {
				return serials, 0, err
			}
		}
		if serial != candidate {
			continue
		}
		if limit > 0 && len(serials) == limit {
			return serials, serial + 1, nil
		}
		serials = append(serials, serial)
		serial--
	}
	return serials, 0, nil
}

// fillPage adds pacts to a page, and ends it early if it grows too large.
func (r reader) fillPage(page *persistence.Page, serials []persistence.Serial) error {
	for i, serial := range serials {
		if len(page.Pacts) > maxPageBytes {
			page.Next = serial + 1
			return nil
		}
		pact, err := r.pact(serial, false)
		if err != nil {
			return err
		}
		page.Pacts = pact.AppendPact(nextItem(page.Pacts))
		if i == 0 && len(page.Pacts) < maxPageBytes { // the others are likely to be about as large
			page.Pacts = slices.Grow(page.Pacts, min(len(page.Pacts)*len(serials)*9/8, maxPageBytes))
		}
	}
	return nil
}
