package blobs

import (
	"io"
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"pact/engine/wire"
)

func openIn(t *testing.T, dir string) *Store {
	l, err := OpenLocal(dir)
	require.NoError(t, err)
	return l
}

func TestABlobIsReadableOnlyOnceKept(t *testing.T) {
	dir := t.TempDir()
	for _, content := range []string{"", strings.Repeat("report", 50_000)} {
		l, want := openIn(t, dir), wire.Stored{Hash: wire.Sum([]byte(content)), Size: int64(len(content))}
		for repeat := range 2 {
			staged, err := l.Stage(strings.NewReader(content))
			require.NoError(t, err)
			require.Equal(t, want, staged.Stored)
			if repeat == 0 {
				_, _, err = l.Open(want.Hash)
				require.ErrorIs(t, err, fs.ErrNotExist)
			}
			require.NoError(t, staged.Keep())
			staged.Discard()
		}
		body, size, err := openIn(t, dir).Open(want.Hash)
		require.NoError(t, err)
		got, err := io.ReadAll(body)
		require.NoError(t, err)
		require.NoError(t, body.Close())
		require.Equal(t, want, wire.Stored{Hash: wire.Sum(got), Size: size})
	}
}

func TestUnfinishedUploadsLeaveNothing(t *testing.T) {
	l := openIn(t, t.TempDir())
	requireClear := func() {
		left, err := os.ReadDir(l.incoming)
		require.NoError(t, err)
		require.Empty(t, left)
	}
	_, err := l.Stage(io.MultiReader(strings.NewReader("half"), iotest.ErrReader(io.ErrUnexpectedEOF)))
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	requireClear()

	abandoned, err := l.Stage(strings.NewReader("abandoned"))
	require.NoError(t, err)
	defer abandoned.Discard()
	openIn(t, string(l.shelf.(folder)))
	requireClear()
}
