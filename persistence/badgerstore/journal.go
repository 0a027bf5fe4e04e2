package badgerstore

import (
	"encoding/binary"
	"math"
	"slices"
	"strconv"

	"github.com/dgraph-io/badger/v4"

	"pact/engine"
	"pact/engine/ledger"
	"pact/engine/money"
	"pact/engine/wire"
	"pact/persistence"
)

// A party's journal has one row for each change that concerns it, which serves both its feed and its statement:
//
//	pact id, time, rail, then items: a state's byte, or postingTag + kind, amount, reference
const postingTag = 0x80

// A cursor is the number of a change, and then itemBits for the item within the party's row.
const itemBits = 12

// A party that is named in many pacts and pays into few has long runs of rows with no posting, and Badger is slow backwards.
const maxStatementScan = 5000

func journalPrefix(party wire.PartyID) key { return table(tableJournal).name(string(party)) }

func journalHead(pact *engine.Pact) []byte {
	row := append(make([]byte, 0, 96), pact.ID[:]...)
	return appendText(binary.AppendUvarint(row, uint64(pact.Memory.LastAt)), string(pact.Rail))
}

func appendPosting(row []byte, posting ledger.Posting) []byte {
	row = append(row, postingTag+byte(slices.Index(ledger.Kinds[:], posting.Kind)))
	return appendText(binary.AppendUvarint(row, uint64(posting.Amount)), posting.Reference)
}

// journalItem is a notice if State is set, and else a posting.
type journalItem struct {
	engine.StatementLine
	State  engine.State
	cursor persistence.Cursor
}

func decodeJournalRow(change uint64, value []byte) (items []journalItem, err error) {
	defer noteDamage(&err)
	row := unpacker(value[len(wire.PactID{}):])
	head := engine.StatementLine{PactID: wire.PactID(value), At: wire.Millis(row.number()), Rail: wire.Rail(row.text())}
	for len(row) > 0 {
		item := journalItem{StatementLine: head, cursor: persistence.Cursor(change<<itemBits + uint64(len(items)))}
		if tag := row.byte(); tag < postingTag {
			item.State = engine.States[tag-1]
		} else {
			item.Kind, item.Amount, item.Reference = ledger.Kinds[tag-postingTag], money.Amount(row.number()), row.text()
		}
		items = append(items, item)
	}
	return items, nil
}

// walkJournal visits a party's items beyond a cursor until visit says stop. If it
// gives up after maxRows, it returns the cursor to go on from, and else 0.
func (r reader) walkJournal(party wire.PartyID, from persistence.Cursor, backwards bool, maxRows int, visit func(journalItem) bool) (resume persistence.Cursor, err error) {
	prefix := journalPrefix(party)
	rows := r.txn.NewIterator(badger.IteratorOptions{Prefix: prefix, Reverse: backwards})
	defer rows.Close()
	scanned := 0
	for rows.Seek(prefix.number(uint64(from) >> itemBits)); rows.Valid(); rows.Next() {
		if scanned++; scanned > maxRows {
			return from, nil
		}
		value, err := copyValue(rows.Item())
		if err != nil {
			return 0, err
		}
		items, err := decodeJournalRow(numberIn(rows.Item().Key()[len(prefix):]), value)
		if err != nil {
			return 0, err
		}
		if backwards {
			slices.Reverse(items)
		}
		for _, item := range items {
			if item.cursor == from || item.cursor < from != backwards {
				continue
			}
			if !visit(item) {
				return from, nil
			}
			from = item.cursor
		}
	}
	return 0, nil
}

func cursorText(cursor persistence.Cursor) string { return strconv.FormatUint(uint64(cursor), 10) }

// Feed implements persistence.Parties.
func (s *Store) Feed(party wire.PartyID, after persistence.Cursor, limit int) (feed engine.Feed, err error) {
	err = s.view(func(r reader) error {
		_, err := r.walkJournal(party, after, false, maxPageScan, func(item journalItem) bool {
			if after = item.cursor; item.State != "" {
				feed.Changes = append(feed.Changes, engine.FeedChange{PactID: item.PactID, State: item.State, At: item.At})
			}
			return len(feed.Changes) < limit
		})
		return err
	})
	feed.NextCursor = cursorText(after)
	return feed, err
}

// Statement implements persistence.Parties.
func (s *Store) Statement(party wire.PartyID, before persistence.Cursor, limit int) (engine.Statement, error) {
	statement := engine.Statement{Party: party, Totals: map[wire.Rail]ledger.Book{}}
	if before == 0 {
		before = math.MaxInt64
	}
	err := s.view(func(r reader) error {
		resume, err := r.walkJournal(party, before, true, maxStatementScan, func(item journalItem) bool {
			if item.State != "" {
				return true
			}
			if len(statement.Entries) == limit {
				return false
			}
			statement.Entries = append(statement.Entries, item.StatementLine)
			return true
		})
		if err != nil {
			return err
		}
		if resume != 0 {
			statement.NextCursor = cursorText(resume)
		}
		return r.standings(party, func(rail wire.Rail, s standing) {
			if s.Book != (ledger.Book{}) {
				statement.Totals[rail] = s.Book
			}
		})
	})
	return statement, err
}
