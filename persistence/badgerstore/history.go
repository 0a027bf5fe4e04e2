package badgerstore

import (
	"bytes"
	"slices"

	"github.com/dgraph-io/badger/v4"
	"github.com/go-json-experiment/json/jsontext"

	"pact/persistence"
)

const changeNumberBytes = 8

// termsMark stands in a pact's first entry for its terms, which the charter holds already. JSON never has this byte.
var termsMark = []byte{0}

// encodeHistoryRow leaves room in front for the committer to number the change.
func encodeHistoryRow(change *persistence.Change) []byte {
	entries := change.Entries
	if change.Before == nil {
		entries = slices.Clone(entries)
		entries[0] = bytes.Replace(entries[0], change.After.Pact.Terms, termsMark, 1)
	}
	size := changeNumberBytes
	for _, entry := range entries {
		size += len(entry) + 1
	}
	row := make([]byte, changeNumberBytes, size)
	for _, entry := range entries {
		row = append(append(row, entry...), ',')
	}
	return row[:size-1]
}

func (r reader) eachHistoryRow(of *persistence.Snapshot, visit func(firstSeq, change uint64, entries []byte) (more bool, err error)) error {
	prefix := rowKey(tableHistory, of.Serial)
	return r.scan(prefix, prefix, func(seq []byte, item *badger.Item) (more bool, err error) {
		err = readValue(item, func(row []byte) error {
			entries := row[changeNumberBytes:]
			if numberIn(seq) == 0 {
				entries = bytes.Replace(entries, termsMark, of.Pact.Terms, 1)
			}
			more, err = visit(numberIn(seq), numberIn(row), entries)
			return err
		})
		return more, err
	})
}

// History implements persistence.Store.
func (s *Store) History(of *persistence.Snapshot) (jsontext.Value, error) {
	list := []byte{'['}
	err := s.view(func(r reader) error {
		list = slices.Grow(list, objectionBytes(of.Pact)) // growing step by step would take several times as much
		return r.eachHistoryRow(of, func(firstSeq, _ uint64, entries []byte) (bool, error) {
			if firstSeq >= of.Pact.Version {
				return false, nil
			}
			list = append(nextItem(list), entries...)
			return true, nil
		})
	})
	return append(list, ']'), err
}

// nextItem readies an open JSON list for one more item.
func nextItem(list []byte) []byte {
	if len(list) > 1 {
		return append(list, ',')
	}
	return list
}
