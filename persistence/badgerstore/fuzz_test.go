package badgerstore

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/ledger"
)

// A restored folder may hold any bytes. They give an error, or a value that can be stored again.
func FuzzRows(f *testing.F) {
	pact := new(engine.Pact)
	fill(reflect.ValueOf(pact).Elem(), rand.New(rand.NewPCG(1, 1)))
	pact.Verdict = nil
	row, err := encodeProgress(pact)
	require.NoError(f, err)
	f.Add([]byte(row))
	f.Add([]byte(row[:len(row)/2]))
	f.Add(append(make([]byte, 2+len(pact.ID)+len(pact.Head)+9), 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f)) // a count of parties that no memory holds
	f.Add(appendPosting(journalHead(&engine.Pact{Charter: new(engine.Charter)}), ledger.Posting{Kind: ledger.Kinds[0], Amount: 5, Reference: "r"}))
	f.Fuzz(func(t *testing.T, row []byte) {
		if pact, err := progressRow(row).decode(); err == nil {
			stored, err := encodeProgress(pact)
			require.NoError(t, err)
			again, err := stored.decode()
			require.NoError(t, err)
			restored, err := encodeProgress(again)
			require.NoError(t, err)
			require.Equal(t, stored, restored)
		}
		var totals, again standing
		if totals.decode(row) == nil {
			require.NoError(t, again.decode(totals.encode()))
			require.Equal(t, totals, again)
		}
		if items, err := decodeJournalRow(1, row); err == nil {
			for _, item := range items {
				require.NotEqual(t, item.State == "", item.Kind == "")
			}
		}
	})
}
