package badgerstore

import (
	"testing"

	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/ledger"
	"pact/engine/wire"
	"pact/persistence"
)

func TestStatementGoesOnPastALongRunWithNoPosting(t *testing.T) {
	s, party := mustOpen(t, t.TempDir()), wire.NewKey().Party()
	pact := &engine.Pact{Charter: &engine.Charter{Rail: wire.Mock}}
	require.NoError(t, s.write(func(b *batch) error {
		b.set(journalPrefix(party).number(1), appendPosting(journalHead(pact), ledger.Posting{Kind: ledger.Kinds[0], Amount: 5}))
		for change := range uint64(maxStatementScan) {
			b.set(journalPrefix(party).number(2+change), append(journalHead(pact), stateByte(engine.Created)))
		}
		return nil
	}))
	first, err := s.Statement(party, 0, 10)
	require.NoError(t, err)
	require.Empty(t, first.Entries)
	resume := persistence.Cursor(2 << itemBits)
	require.Equal(t, cursorText(resume), first.NextCursor)

	second, err := s.Statement(party, resume, 10)
	require.NoError(t, err)
	require.Len(t, second.Entries, 1)
	require.Empty(t, second.NextCursor)
}
