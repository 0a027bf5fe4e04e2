package badgerstore

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"pact/persistence/disk"
)

// folder covers what Badger leaves undone about its directory.
type folder struct {
	*os.File
	changedAt time.Time // its time of change at the last sync
	seenAt    time.Time // when that time was first seen
	settled   bool      // the last sync covers every change that bears that time
	reserved  int64     // the bytes that the logs can still take without a new block
}

func openFolder(dir string) (*folder, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	f := &folder{File: file}
	if err := errors.Join(f.prepare(), disk.SyncDirs(filepath.Dir(dir))); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// prepare makes room, and clears files that a crash left before their first byte, on
// which Badger would refuse to open. It takes Badger's own lock while it does.
func (f *folder) prepare() error {
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return fmt.Errorf("another pact process is using %s; stop it, or choose another folder with --data: %w", f.Name(), err)
	}
	entries, err := f.ReadDir(0)
	for _, entry := range entries {
		if !isLog(entry.Name()) {
			continue
		}
		if info, infoErr := entry.Info(); infoErr == nil && info.Size() == 0 {
			err = errors.Join(err, os.Remove(filepath.Join(f.Name(), entry.Name())))
		}
	}
	return errors.Join(err, f.makeRoomToFlush(), syscall.Flock(int(f.Fd()), syscall.LOCK_UN))
}

const memtableLog, valueLog = ".mem", ".vlog"

func isLog(path string) bool {
	return filepath.Ext(path) == memtableLog || filepath.Ext(path) == valueLog
}

// syncIfChanged makes new log files durable: Badger syncs their bytes but not their names.
func (f *folder) syncIfChanged() error {
	// File times are coarse, so a change just after a sync can bear the same time as one before it.
	// They are never compared with the clock, which may be set back.
	const fileTimeGrain = 20 * time.Millisecond
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if !info.ModTime().Equal(f.changedAt) {
		f.changedAt, f.seenAt = info.ModTime(), time.Now()
		f.reserved = 0          // there may be a new log
		_ = keepLogPagesSmall() // only speed depends on it
	} else if f.settled {
		return nil
	}
	f.settled = time.Since(f.seenAt) > fileTimeGrain
	return f.Sync()
}
