package sandbox_test

import (
	"bytes"
	"io"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"pact/sandbox"
	"pact/sandbox/sandboxtest"
)

// No entry lies outside the folder, and none gives more than the budget.
func FuzzArchive(f *testing.F) {
	members := []member{file("a/b", "text"), file("../out", "x"), file("/abs", "x"), file("a/./../c", "x")}
	plain := sandboxtest.Tar(f, append(members, link("l", "../.."))...)
	f.Add(plain)
	f.Add(sandboxtest.Gzip(f, plain))
	f.Add(zipped(f, members...))
	f.Add(zipped(f, file("bomb", string(make([]byte, 1<<17)))))
	f.Fuzz(func(t *testing.T, archive []byte) {
		budget := sandbox.Budget{Bytes: 1 << 16, Entries: 8}
		left := budget
		_, err := sandbox.WalkArchive(t.Context(), bytes.NewReader(archive), int64(len(archive)), &budget, func(entry sandbox.Entry, content io.Reader) error {
			require.True(t, filepath.IsLocal(entry.Path), entry.Path)
			require.NotContains(t, entry.Path, "\x00")
			size, err := io.Copy(io.Discard, content)
			require.LessOrEqual(t, size, entry.Size)
			left.Bytes, left.Entries = left.Bytes-size, left.Entries-1
			return err
		})
		if err != nil {
			require.ErrorIs(t, err, sandbox.ErrNotArchive)
		}
		require.True(t, left.Bytes >= 0 && left.Entries >= 0, left)
	})
}
