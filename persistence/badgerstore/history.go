package badgerstore

import (
	"github.com/dgraph-io/badger/v4"
	"github.com/go-json-experiment/json/jsontext"

	"pact/persistence"
)

const changeNumberBytes = 8

// encodeHistoryRow leaves room in front for the committer to number the change.
func encodeHistoryRow(entries []jsontext.Value) []byte {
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

func (r reader) eachHistoryRow(serial persistence.Serial, visit func(firstSeq, change uint64, entries []byte) (more bool, err error)) error {
	prefix := rowKey(tableHistory, serial)
	return r.scan(prefix, prefix, func(seq []byte, item *badger.Item) (more bool, err error) {
		err = item.Value(func(row []byte) error {
			more, err = visit(numberIn(seq), numberIn(row), row[changeNumberBytes:])
			return err
		})
		return more, err
	})
}

// History implements persistence.Store.
func (s *Store) History(of *persistence.Snapshot) (jsontext.Value, error) {
	list := []byte{'['}
	err := s.view(func(r reader) error {
		return r.eachHistoryRow(of.Serial, func(firstSeq, _ uint64, entries []byte) (bool, error) {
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
