package httpd

import (
	"errors"
	"sync"
	"time"

	"pact/httpd/api"
	"pact/persistence/badgerstore"
	"pact/persistence/disk"
)

const (
	diskPoll     = 200 * time.Millisecond
	minDiskFloor = 16 << 20
)

// watchDisks keeps the figures of free space fresh, so that the server sees space return while it writes nothing.
func (s *Server) watchDisks(store *badgerstore.Store) (disks api.Disks, err error) {
	floors := disk.Floors{Low: s.settings.DiskLowBytes, Full: s.settings.DiskFullBytes}
	if disks.Store, err = store.Guard(floors); err != nil {
		return disks, err
	}
	if disks.Blobs, err = disk.NewVolume(s.settings.blobDir(), floors); err != nil {
		return disks, err
	}
	s.metrics.RegisterMetricsWriter(disks.WriteMetrics)

	// The blobs may be on a network, which must not hold up the store's figure.
	s.pollDisk("store", disks.Store, store.TendBallast)
	s.pollDisk("blobs", disks.Blobs, func() error { return nil })
	return disks, nil
}

// pollDisk measures a volume and then calls tend, now and until the server stops. It logs only changes.
func (s *Server) pollDisk(name string, volume *disk.Volume, tend func() error) {
	log := s.settings.Log.With("dir", name)
	wasLow, wasFull, lastFault := false, false, ""
	poll := func() {
		if err := errors.Join(volume.Measure(), tend()); err != nil && err.Error() != lastFault {
			lastFault = err.Error()
			log.Warn("cannot guard the disk's free space", "error", err)
		}
		low, full := volume.IsLow(), volume.IsFull()
		switch {
		case low == wasLow && full == wasFull:
		case full:
			log.Error("the disk is full: free space is under PACT_DISK_FULL_BYTES", "freeBytes", volume.Free())
		case low:
			log.Warn("the disk is low: free space is under PACT_DISK_LOW_BYTES", "freeBytes", volume.Free())
		default:
			log.Info("the disk has room again", "freeBytes", volume.Free())
		}
		wasLow, wasFull = low, full
	}
	poll()
	var polling sync.WaitGroup
	stopping := make(chan struct{})
	polling.Go(func() {
		for ticks := time.Tick(diskPoll); ; poll() {
			select {
			case <-stopping:
				return
			case <-ticks:
			}
		}
	})
	s.onStop(func() { close(stopping); polling.Wait() })
}
