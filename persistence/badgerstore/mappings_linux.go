package badgerstore

import (
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/dgraph-io/badger/v4"
	badgertable "github.com/dgraph-io/badger/v4/table"
	"github.com/prometheus/procfs"
)

// releaseTables takes the pages of Badger's mapped tables out of the process.
// They stay in the kernel's cache, so the next read of one costs no disk access.
//
// The same advice on an address that had been unmapped and reused would erase memory. So it is given
// only for tables that an open iterator keeps mapped: those that were live both before and after it was made.
func (s *Store) releaseTables() error {
	dir, err := os.Readlink(filepath.Join("/proc/self/fd", strconv.Itoa(int(s.folder.Fd()))))
	if err != nil {
		return err
	}
	before := s.tableFiles(dir)
	txn := s.db.NewTransactionAt(s.head.Load().stamp, false)
	defer txn.Discard()
	pin := txn.NewIterator(badger.IteratorOptions{AllVersions: true})
	defer pin.Close()
	after := s.tableFiles(dir)

	return advise(syscall.MADV_DONTNEED, func(path string) bool { return before[path] && after[path] })
}

// keepLogPagesSmall switches read-ahead off for Badger's logs. With it the kernel caches
// them in blocks of up to 2 MiB, and writes a whole block again at each sync that touched it.
func keepLogPagesSmall() error { return advise(syscall.MADV_RANDOM, isLog) }

func advise(advice uintptr, wanted func(path string) bool) error {
	self, err := procfs.Self()
	if err != nil {
		return err
	}
	mappings, err := self.ProcMaps()
	if err != nil {
		return err
	}
	for _, m := range mappings {
		if m.Perms.Shared && wanted(m.Pathname) {
			if _, _, errno := syscall.Syscall(syscall.SYS_MADVISE, m.StartAddr, m.EndAddr-m.StartAddr, advice); errno != 0 {
				return errno
			}
		}
	}
	return nil
}

func (s *Store) tableFiles(dir string) map[string]bool {
	files := map[string]bool{}
	for _, info := range s.db.Tables() {
		files[badgertable.NewFilename(info.ID, dir)] = true
	}
	return files
}
