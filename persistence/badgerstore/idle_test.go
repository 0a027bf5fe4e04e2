package badgerstore

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/persistence"
)

func TestRowsAreWholeAfterTheirPagesAreReleased(t *testing.T) {
	dir, row := t.TempDir(), bytes.Repeat([]byte("row"), 1000)
	s := mustOpen(t, dir)
	require.NoError(t, s.write(func(b *batch) error {
		b.set(key("test"), row)
		return nil
	}))
	require.NoError(t, s.Close()) // makes a table of it
	s = mustOpen(t, dir)
	for range 2 {
		require.NoError(t, s.view(func(r reader) error {
			return r.need(key("test"), func(value []byte) error {
				require.Equal(t, row, value)
				return nil
			})
		}))
		require.NoError(t, s.releaseTables())
	}
}

func TestCachedStatesFollowEachReadersView(t *testing.T) {
	s := mustOpen(t, t.TempDir())
	move := func(state engine.State) {
		require.NoError(t, s.write(func(b *batch) error {
			s.setState(b, 7, state)
			return nil
		}))
	}
	sees := func(state engine.State) func(reader) error {
		return func(r reader) error {
			serial, err := s.states.inState(r, state)(1000)
			require.Equal(t, persistence.Serial(7), serial, state)
			return err
		}
	}
	move(engine.Created)
	require.NoError(t, s.view(func(old reader) error {
		require.NoError(t, sees(engine.Created)(old))
		move(engine.Active)
		require.NoError(t, s.view(sees(engine.Active)))
		return sees(engine.Created)(old)
	}))
	require.NoError(t, s.view(sees(engine.Active)))
}
