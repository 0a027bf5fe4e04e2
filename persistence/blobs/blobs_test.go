package blobs_test

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"pact/engine/wire"
	"pact/persistence/blobs"
)

func keep(s *blobs.Store, content string) error {
	staged, err := s.Stage(strings.NewReader(content))
	if err != nil {
		return err
	}
	defer staged.Discard()
	return staged.Keep()
}

func hashOf(content string) wire.Digest { return wire.Sum([]byte(content)) }

func requireHolds(t *testing.T, s *blobs.Store, content string) {
	t.Helper()
	body, size, err := s.Open(hashOf(content))
	require.NoError(t, err)
	defer body.Close()
	got, err := io.ReadAll(body)
	require.NoError(t, err)
	require.Equal(t, hashOf(content), wire.Sum(got))
	require.EqualValues(t, len(content), size)
}

func requireLacks(t *testing.T, s *blobs.Store, content string) {
	t.Helper()
	_, _, err := s.Open(hashOf(content))
	require.ErrorIs(t, err, fs.ErrNotExist)
}

func unneeded() (bool, error) { return false, nil }

// suite holds every kind of blob store to the same rules.
func suite(t *testing.T, open func(dir string) (*blobs.Store, error)) {
	dir := t.TempDir()
	reopen := func(t *testing.T) *blobs.Store {
		s, err := open(dir)
		require.NoError(t, err)
		return s
	}

	t.Run("a blob is readable from Keep to Delete", func(t *testing.T) {
		for _, content := range []string{"", "short", strings.Repeat("report", 500_000)} {
			s := reopen(t)
			staged, err := s.Stage(strings.NewReader(content))
			require.NoError(t, err)
			require.Equal(t, wire.Stored{Hash: hashOf(content), Size: int64(len(content))}, staged.Stored)
			requireLacks(t, s, content)
			require.NoError(t, staged.Keep())
			staged.Discard()
			require.NoError(t, keep(s, content), "again")
			require.NoError(t, s.Delete(hashOf(content), func() (bool, error) { return true, nil }))
			require.ErrorIs(t, s.Delete(hashOf(content), func() (bool, error) { return false, io.ErrClosedPipe }), io.ErrClosedPipe)
			requireHolds(t, reopen(t), content)
			for range 2 {
				require.NoError(t, s.Delete(hashOf(content), unneeded))
				requireLacks(t, s, content)
			}
		}
	})

	t.Run("an upload and a deletion of the same bytes never overlap", func(t *testing.T) {
		const content = "contested"
		s := reopen(t)
		staged, err := s.Stage(strings.NewReader(content))
		require.NoError(t, err)
		require.NoError(t, staged.Keep())
		require.NoError(t, keep(s, content), "a second upload, which ends first")
		require.ErrorIs(t, s.Delete(staged.Hash, unneeded), blobs.ErrInUse)
		staged.Discard()
		requireHolds(t, s, content)

		require.NoError(t, s.Delete(staged.Hash, func() (bool, error) {
			require.ErrorIs(t, keep(s, content), blobs.ErrLeaving)
			return false, keep(s, "other bytes")
		}))
		require.NoError(t, keep(s, content))
		requireHolds(t, s, content)
	})

	t.Run("unfinished uploads leave nothing", func(t *testing.T) {
		s := reopen(t)
		s.OnFault = func(err error) { t.Errorf("the sender's fault counts as the store's: %v", err) }
		requireClear := func() {
			left, err := os.ReadDir(filepath.Join(dir, "incoming"))
			require.NoError(t, err)
			require.Empty(t, left)
		}
		_, err := s.Stage(io.MultiReader(strings.NewReader("half"), iotest.ErrReader(io.ErrUnexpectedEOF)))
		require.ErrorIs(t, err, io.ErrUnexpectedEOF)
		requireClear()

		abandoned, err := s.Stage(strings.NewReader("abandoned"))
		require.NoError(t, err)
		defer abandoned.Discard()
		requireLacks(t, reopen(t), "abandoned")
		requireClear()
	})
}

func TestLocal(t *testing.T) { suite(t, blobs.OpenLocal) }

func TestRetentionWaitsForEveryPin(t *testing.T) {
	s, err := blobs.OpenLocal(t.TempDir())
	require.NoError(t, err)
	step := func() error { return io.EOF }
	for _, unpin := range []func(){s.Pin(), s.Pin()} {
		require.NoError(t, s.UnlessPinned(step))
		unpin()
		unpin()
	}
	require.Equal(t, io.EOF, s.UnlessPinned(step))
}
