package badgerstore

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"

	"github.com/dgraph-io/badger/v4"

	"pact/engine"
)

// ErrInUse refuses to open the store of a server that runs.
var ErrInUse = errors.New("another pact process is using this store")

// Stopped is the store of a stopped server. It changes no byte of it, and no server can start on it meanwhile.
type Stopped struct {
	reader
	db     *badger.DB
	lock   *os.File
	shadow string
}

// OpenStopped opens a store for reading, however its server ended.
func OpenStopped(dir string, log *slog.Logger) (_ *Stopped, err error) {
	s := new(Stopped)
	defer func() {
		if err != nil {
			err = errors.Join(fmt.Errorf("the store in %s: %w", dir, err), s.Close())
		}
	}()
	if s.lock, err = os.Open(dir); err != nil {
		return nil, err
	}
	if syscall.Flock(int(s.lock.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) != nil {
		return nil, ErrInUse
	}
	if s.shadow, err = os.MkdirTemp("", "pact-store"); err != nil {
		return nil, err
	}
	options := badgerOptions(s.shadow, badgerLog{log, new(atomic.Pointer[error])}).WithNumCompactors(0).WithNumLevelZeroTablesStall(1 << 20)
	if err := castShadow(dir, options); err != nil {
		return nil, err
	}
	if s.db, err = badger.OpenManaged(options.WithReadOnly(true)); err != nil {
		return nil, briefly(err)
	}
	if err := verifyTables(s.db); err != nil {
		return nil, err
	}
	s.txn = s.db.NewTransactionAt(s.db.MaxVersion(), false)
	return s, s.readHead()
}

func (s *Stopped) readHead() error {
	var id identity
	switch found, err := s.decode(keyIdentity, &id); {
	case err != nil || !found:
		return errors.Join(errors.New("its identity is missing or damaged"), err)
	case id.Format > formatVersion:
		return errNewer(id.Format)
	}
	s.head = &head{Tally: engine.NewTally()}
	if _, err := s.decode(keyHead, s.head); err != nil {
		return fmt.Errorf("its head is damaged: %w", err)
	}
	return nil
}

func errNewer(format int) error {
	return fmt.Errorf("has format %d, and this program reads up to %d; use a newer pact", format, formatVersion)
}

// castShadow fills the folder of options with links to a store's files. Badger reads the
// write-ahead logs of a killed server only if it may change them, so it gets copies of those.
func castShadow(dir string, options badger.Options) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var valueLogs []string
	killed := false
	for _, entry := range entries {
		name := entry.Name()
		from, to := filepath.Join(dir, name), filepath.Join(options.Dir, name)
		info, err := os.Stat(from)
		switch kind := filepath.Ext(name); {
		case err != nil, isLog(name) && info.Size() == 0:
		case kind == valueLog:
			valueLogs = append(valueLogs, name)
		case kind == ".sst":
			err = os.Symlink(from, to)
		case kind == memtableLog, name == badger.ManifestFilename, name == badger.KeyRegistryFileName:
			killed = killed || kind == memtableLog
			err = copyFile(from, to)
		}
		if err != nil {
			return err
		}
	}
	if killed {
		// The value logs are linked only afterwards, since this would cut the last one short.
		db, err := badger.OpenManaged(options.WithSyncWrites(false))
		if err != nil {
			return briefly(err)
		}
		if err := db.Close(); err != nil {
			return err
		}
	}
	for _, name := range valueLogs {
		to := filepath.Join(options.Dir, name)
		if err := errors.Join(os.RemoveAll(to), os.Symlink(filepath.Join(dir, name), to)); err != nil {
			return err
		}
	}
	return nil
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

// verifyTables comes before a scan, which would take a damaged block for the end of its table.
func verifyTables(db *badger.DB) error {
	if err := db.VerifyChecksum(); err != nil {
		return fmt.Errorf("a table file is damaged: %w", briefly(err))
	}
	return nil
}

// briefly leaves out the dump that Badger adds to an error.
func briefly(err error) error { return fmt.Errorf("%.300s", err.Error()) }

// Close lets go of the store.
func (s *Stopped) Close() (err error) {
	if s.txn != nil {
		s.txn.Discard()
	}
	if s.db != nil {
		err = s.db.Close()
	}
	if s.lock != nil {
		err = errors.Join(err, s.lock.Close())
	}
	return errors.Join(err, os.RemoveAll(s.shadow))
}
