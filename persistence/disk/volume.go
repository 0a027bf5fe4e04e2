package disk

import (
	"fmt"
	"sync/atomic"
	"syscall"
)

// Floors are amounts of free space, in bytes.
type Floors struct {
	Low  int64 // below it, no new work is taken on
	Full int64 // below it, nothing is written
}

// Volume remembers how much room the file system of a folder had when it was last measured.
type Volume struct {
	Floors
	dir  string
	free atomic.Int64
}

// NewVolume measures the file system that holds dir.
func NewVolume(dir string, floors Floors) (*Volume, error) {
	v := &Volume{Floors: floors, dir: dir}
	return v, v.Measure()
}

// Measure asks the kernel again. If that fails, the last figure stands.
func (v *Volume) Measure() error {
	var stat syscall.Statfs_t
	if err := syscall.Statfs(v.dir, &stat); err != nil {
		return fmt.Errorf("measure the free space of %s: %w", v.dir, err)
	}
	v.free.Store(int64(stat.Bavail * uint64(stat.Bsize)))
	return nil
}

// Free is the bytes that a user other than root may still write.
func (v *Volume) Free() int64 { return v.free.Load() }

// IsLow reports whether new work must wait.
func (v *Volume) IsLow() bool { return v.Free() < v.Low }

// IsFull reports whether every write must wait.
func (v *Volume) IsFull() bool { return v.Free() < v.Full }
