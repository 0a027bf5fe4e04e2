package limits

import (
	"container/list"
	"sync"
	"time"
)

// Transit bounds the memory of transfers that go at a client's pace. It makes
// room by cutting off the oldest, so a client that stalls keeps nobody else out.
type Transit struct {
	Budget int // in bytes

	mutex     sync.Mutex
	held      int
	transfers list.List // oldest first
}

type transfer struct {
	bytes  int
	since  time.Time
	cutOff func()
	ended  bool
}

// Hold counts a transfer until release is called, or until a later one needs its room and calls cutOff.
func (t *Transit) Hold(bytes int, now time.Time, cutOff func()) (release func()) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for t.held+bytes > t.Budget && t.transfers.Len() > 0 {
		// Under the lock, so that it cannot hit a later request on the same connection.
		t.end(t.transfers.Front()).cutOff()
	}
	t.held += bytes
	entry := t.transfers.PushBack(&transfer{bytes: bytes, since: now, cutOff: cutOff})
	return func() {
		t.mutex.Lock()
		defer t.mutex.Unlock()
		t.end(entry)
	}
}

func (t *Transit) end(entry *list.Element) *transfer {
	ending := t.transfers.Remove(entry).(*transfer)
	if !ending.ended {
		ending.ended, t.held = true, t.held-ending.bytes
	}
	return ending
}

// Spares reports whether holding that many bytes would spare every transfer that began after a time.
func (t *Transit) Spares(bytes int, after time.Time) bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	excess := t.held + bytes - t.Budget
	for entry := t.transfers.Front(); entry != nil && excess > 0; entry = entry.Next() {
		oldest := entry.Value.(*transfer)
		if oldest.since.After(after) {
			return false
		}
		excess -= oldest.bytes
	}
	return true
}

// Held returns the bytes that are under way.
func (t *Transit) Held() int {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.held
}
