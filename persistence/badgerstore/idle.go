package badgerstore

import (
	"runtime/debug"
	"time"
)

const (
	// Fewer reads and commits than this in a second are the server's own rounds, or near enough.
	busyPerSecond = 100
	// An idle store shrinks every few seconds at first, while compactions end and Badger frees its buffers, and then rarely.
	shrinkOftenSeconds, settledSeconds, shrinkRarelySeconds = 3, 21, 300
)

// shrinkWhenIdle gives back the memory that a load has left behind.
func (s *Store) shrinkWhenIdle() {
	seconds := time.NewTicker(time.Second)
	defer seconds.Stop()
	var lastWork uint64
	for idle := 0; ; {
		select {
		case <-s.stopping:
			return
		case <-seconds.C:
		}
		work := s.views.Load() + s.head.Load().stamp
		if idle++; work-lastWork >= busyPerSecond {
			idle = 0
		} else if idle <= settledSeconds && idle%shrinkOftenSeconds == 0 || idle%shrinkRarelySeconds == 0 {
			debug.FreeOSMemory()
			if err := s.releaseTables(); err != nil {
				s.log.Warn("cannot release the pages of the store's tables", "error", err)
			}
		}
		lastWork = work
	}
}
