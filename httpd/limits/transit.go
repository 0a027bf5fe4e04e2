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
	byOwner   map[any]*list.Element
}

// transfer is some bytes, and the clients that they wait for.
type transfer struct {
	owner   any
	bytes   int
	since   time.Time
	cutOffs list.List
}

// Hold counts bytes until release is called, or until a later transfer needs their room and calls cutOff.
// The bytes of one owner count once, however many hold them.
func (t *Transit) Hold(owner any, bytes int, now time.Time, cutOff func()) (release func()) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	entry := t.byOwner[owner]
	if entry == nil {
		t.makeRoom(bytes)
		if t.byOwner == nil {
			t.byOwner = map[any]*list.Element{}
		}
		entry = t.transfers.PushBack(&transfer{owner: owner, bytes: bytes})
		t.byOwner[owner], t.held = entry, t.held+bytes
	}
	t.transfers.MoveToBack(entry)
	held := entry.Value.(*transfer)
	held.since = now
	client := held.cutOffs.PushBack(cutOff)
	return func() {
		t.mutex.Lock()
		defer t.mutex.Unlock()
		if held.cutOffs.Remove(client); held.cutOffs.Len() == 0 && t.byOwner[owner] == entry {
			t.end(entry)
		}
	}
}

// makeRoom cuts off under the lock, so that it cannot hit a later request on the same connection.
func (t *Transit) makeRoom(bytes int) {
	for t.held+bytes > t.Budget && t.transfers.Len() > 0 {
		for client := t.end(t.transfers.Front()).cutOffs.Front(); client != nil; client = client.Next() {
			client.Value.(func())()
		}
	}
}

func (t *Transit) end(entry *list.Element) *transfer {
	ended := t.transfers.Remove(entry).(*transfer)
	delete(t.byOwner, ended.owner)
	t.held -= ended.bytes
	return ended
}

// Spares reports whether holding that many bytes would spare every transfer that began after a time.
func (t *Transit) Spares(owner any, bytes int, after time.Time) bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.byOwner[owner] != nil {
		return true
	}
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
