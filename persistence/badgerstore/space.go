package badgerstore

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/dgraph-io/badger/v4"

	"pact/persistence"
	"pact/persistence/disk"
)

// Badger writes through mappings of sparse files, so a block that the disk cannot give is a SIGBUS, not an error.
// The floors keep our own writes far from that. Against another program that takes all the room at once,
// the logs own their next blocks, and a ballast file holds room for Badger's flushes and compactions.
const (
	ballastFile = "BALLAST"
	// ballastShare is the part of the full floor that the ballast weighs. Dropping it must not lift a disk over that floor.
	ballastShare = 4
	logLeadBytes = 4 << 20
	// ampleLowFloors is the free space above which nothing is reserved, since a sync of reserved blocks is slower.
	ampleLowFloors = 4
	// openingBytes covers the manifest and the first pages of new logs.
	openingBytes = 1 << 20
)

// Guard makes the store keep to floors of free space. The caller must call TendBallast from time to time.
func (s *Store) Guard(floors disk.Floors) (*disk.Volume, error) {
	volume, err := disk.NewVolume(s.folder.Name(), floors)
	if err == nil {
		s.volume.Store(volume)
	}
	return volume, err
}

// TendBallast lays the ballast when there is room, and drops it when Badger has work that needs its room.
// An idle Badger leaves it in place, or whatever filled the disk would take that too.
func (s *Store) TendBallast() error {
	volume, path := s.volume.Load(), filepath.Join(s.folder.Name(), ballastFile)
	weight := volume.Full / ballastShare
	info, err := os.Stat(path)
	switch laid := err == nil; {
	case laid && volume.Free() < weight && s.hasBackgroundWork():
		return os.Remove(path)
	case laid && info.Size() == weight, volume.Free() < volume.Full+weight:
		return nil
	}
	// It gets its name only once it is whole.
	draft := path + ".draft"
	if err := errors.Join(os.WriteFile(draft, nil, 0o600), os.Truncate(draft, weight), disk.Reserve(draft, weight)); err != nil {
		return errors.Join(err, os.Remove(draft))
	}
	return os.Rename(draft, path)
}

func (s *Store) hasBackgroundWork() bool {
	memtables, err := s.folder.logs(memtableLog)
	return err != nil || len(memtables) > 1 ||
		slices.ContainsFunc(s.db.Levels(), func(level badger.LevelInfo) bool { return level.Score >= 1 })
}

// admitNewWork refuses what would add to the work that must be finished on the space that is left.
func (s *Store) admitNewWork() error {
	if volume := s.volume.Load(); volume != nil && volume.IsLow() {
		return persistence.ErrDiskLow
	}
	return nil
}

// reserve makes sure that the logs own the blocks for a commit of that size.
func (s *Store) reserve(bytes int64) error {
	f := s.folder
	if volume := s.volume.Load(); volume == nil || volume.Free()/ampleLowFloors >= volume.Low {
		f.reserved = 0
		return nil
	}
	if f.reserved < bytes {
		for _, kind := range []string{memtableLog, valueLog} {
			logs, err := f.logs(kind)
			if err == nil && len(logs) > 0 {
				err = disk.Reserve(logs[len(logs)-1], bytes+logLeadBytes)
			}
			if err != nil {
				return err
			}
		}
		f.reserved = bytes + logLeadBytes
	}
	f.reserved -= bytes
	return nil
}

// makeRoomToFlush comes before Badger opens or closes, when it writes its memtables out as tables.
func (f *folder) makeRoomToFlush() error {
	memtables, err := f.logs(memtableLog)
	if err != nil {
		return err
	}
	need := int64(openingBytes)
	for _, path := range memtables {
		var stat syscall.Stat_t
		if syscall.Stat(path, &stat) == nil { // or it has been flushed since
			need += stat.Blocks * 512
		}
	}
	volume, err := disk.NewVolume(f.Name(), disk.Floors{Full: need})
	if err == nil && volume.IsFull() && os.Remove(filepath.Join(f.Name(), ballastFile)) == nil {
		err = errors.Join(f.Sync(), volume.Measure()) // a journal frees blocks only when it commits
	}
	if err == nil && volume.IsFull() {
		return fmt.Errorf("the disk of %s is full: the store needs %d MiB free to open or close; nothing is lost", f.Name(), need>>20+1)
	}
	return err
}

// logs returns the paths of the logs of one kind, oldest first.
func (f *folder) logs(kind string) (paths []string, _ error) {
	entries, err := os.ReadDir(f.Name())
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == kind {
			paths = append(paths, filepath.Join(f.Name(), entry.Name()))
		}
	}
	slices.SortStableFunc(paths, func(a, b string) int { return cmp.Compare(len(a), len(b)) }) // numbers outgrow their padding
	return paths, err
}
