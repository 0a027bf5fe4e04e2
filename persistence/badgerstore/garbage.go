package badgerstore

import (
	"errors"
	"time"

	"github.com/dgraph-io/badger/v4"
)

const (
	// largeValue is the size from which a value lies in the value log.
	largeValue       = 4 << 10
	valueLogFileSize = 256 << 20
	maxRewrites      = 64 // files in one round
)

var keyCompact = key("#compact")

// dropOldVersions lets Badger drop the versions that no reader can see any more.
func (s *Store) dropOldVersions() {
	s.every(time.Second, func() { s.passReaders() })
}

// passReaders succeeds if no read is under way. Waiting for the lock would hold new reads up behind a slow one.
func (s *Store) passReaders() bool {
	if !s.readers.TryLock() {
		return false
	}
	defer s.readers.Unlock()
	s.db.SetDiscardTs(s.head.Load().stamp)
	return true
}

func (s *Store) collectValuesOften() {
	s.every(5*time.Minute, func() {
		if err := s.collectValues(valueLogFileSize); err != nil && !s.isStopping() {
			s.log.Warn("cannot collect the value log", "error", err)
		}
	})
}

func (s *Store) every(interval time.Duration, work func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-s.stopping:
			return
		case <-ticker.C:
			work()
		}
	}
}

func (s *Store) isStopping() bool {
	select {
	case <-s.stopping:
		return true
	default:
		return false
	}
}

// deleteLarge is delete for a row that may lie in the value log.
func (b *batch) deleteLarge(k key) {
	if item, err := b.txn.Get(k); err == nil && item.ValueSize() >= largeValue {
		b.DeletedBytes += item.ValueSize()
	}
	b.delete(k)
}

// collectValues rewrites each file of the value log that is half garbage.
func (s *Store) collectValues(compactFrom int64) error {
	if s.Health() != nil {
		return nil //nolint:nilerr // reported elsewhere, and a collection writes before it frees
	}
	if s.head.Load().DeletedBytes >= compactFrom {
		if err := s.compact(); err != nil {
			return err
		}
	}
	for range maxRewrites {
		if err := s.rewriteFile(); errors.Is(err, badger.ErrNoRewrite) {
			break
		} else if err != nil || s.isStopping() {
			return err
		}
	}
	return nil
}

// compact makes Badger see its garbage, which it does only in a compaction. Large values hardly fill its tables, so
// on a quiet server none would come. DropPrefix is its one call that flushes and compacts, if it has a row to drop.
func (s *Store) compact() error {
	err := s.write(func(b *batch) error {
		b.DeletedBytes = 0
		b.set(keyCompact, nil)
		return nil
	})
	if err != nil {
		return err
	}
	s.awaitReaders()
	s.writers.Lock() // Badger would refuse writes meanwhile
	defer s.writers.Unlock()
	if s.closed {
		return nil
	}
	if err = s.db.DropPrefix(keyCompact); err != nil {
		s.failure.Store(&err)
		s.log.Error("a compaction failed; the store takes no more writes until a restart", "error", err)
	}
	return err
}

// rewriteFile keeps the old file until each read that may point into it has ended: Badger would hand
// such a read an empty value. It deletes no file while an iterator is open.
func (s *Store) rewriteFile() error {
	txn := s.db.NewTransactionAt(s.head.Load().stamp, false)
	defer txn.Discard()
	defer txn.NewIterator(badger.IteratorOptions{Prefix: keyHead}).Close()
	if err := s.db.RunValueLogGC(0.5); err != nil {
		return err
	}
	s.awaitReaders()
	return s.write(func(*batch) error { return nil }) // the committer reads too
}

func (s *Store) awaitReaders() {
	for !s.passReaders() {
		time.Sleep(10 * time.Millisecond)
	}
}
