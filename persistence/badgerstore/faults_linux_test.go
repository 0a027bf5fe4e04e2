package badgerstore

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"pact/engine/wire"
	"pact/persistence"
	"pact/persistence/storetest"
)

// The sync really fails, so this also notices if Badger rewords the line that badgerLog looks for.
func TestAFailedSyncOfTheValueLogEndsAllWrites(t *testing.T) {
	s := mustOpen(t, t.TempDir())
	mend := unmapAPageOfTheValueLog(t, s.folder.Name())
	err := s.Bind(storetest.Binding(storetest.Buyer, "unsure"))
	mend()
	require.ErrorIs(t, err, persistence.ErrUnavailable)
	require.ErrorContains(t, s.Health(), "cannot sync the value log")
	require.ErrorIs(t, s.Bind(storetest.Binding(storetest.Seller, "later")), persistence.ErrUnavailable)
	address, err := s.Address(wire.Mock, storetest.Buyer.Party())
	require.NoError(t, err)
	require.Empty(t, address)
}

// unmapAPageOfTheValueLog makes msync fail for the log. The page lies far behind its data.
func unmapAPageOfTheValueLog(t *testing.T, dir string) (mend func()) {
	dir, err := filepath.EvalSymlinks(dir)
	require.NoError(t, err)
	self, err := procfs.Self()
	require.NoError(t, err)
	mappings, err := self.ProcMaps()
	require.NoError(t, err)
	size := uintptr(os.Getpagesize())
	for _, m := range mappings {
		if page := m.EndAddr - 2*size; strings.HasPrefix(m.Pathname, dir) && filepath.Ext(m.Pathname) == valueLog {
			_, _, errno := syscall.Syscall(syscall.SYS_MUNMAP, page, size, 0)
			require.Zero(t, errno)
			return func() {
				const flags = unix.MAP_PRIVATE | unix.MAP_ANONYMOUS | unix.MAP_FIXED_NOREPLACE
				_, _, errno := syscall.Syscall6(syscall.SYS_MMAP, page, size, unix.PROT_NONE, flags, ^uintptr(0), 0)
				require.Zero(t, errno)
			}
		}
	}
	require.FailNow(t, "no value log is mapped")
	return nil
}
