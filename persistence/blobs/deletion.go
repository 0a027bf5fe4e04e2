package blobs

import (
	"errors"
	"sync"
	"time"

	"pact/engine/refusal"
	"pact/engine/wire"
)

// lateDeletion is how long a deletion that failed may still be on its way to a remote shelf.
const lateDeletion = 5 * time.Minute

var (
	// ErrLeaving refuses to keep bytes whose older copy is being deleted.
	ErrLeaving = refusal.New(refusal.Unavailable, "an expired copy of this blob is being deleted; send the same bytes again later")
	// ErrInUse refuses to delete a blob that is being kept.
	ErrInUse = errors.New("the blob is being uploaded again")
)

// Pin stops retention until unpin: no pact lets go of a blob, and none is deleted. A backup pins before it reads the database.
func (s *Store) Pin() (unpin func()) {
	s.pins.RLock()
	return sync.OnceFunc(s.pins.RUnlock)
}

// UnlessPinned runs one short step of retention, or skips it while a Pin lasts.
func (s *Store) UnlessPinned(step func() error) error {
	if !s.pins.TryLock() {
		return nil
	}
	defer s.pins.Unlock()
	return step()
}

// Delete removes a blob unless needed says yes. No upload of the same bytes comes between the question and the removal.
func (s *Store) Delete(hash wire.Digest, needed func() (bool, error)) error {
	if !s.traffic.startDeleting(hash) {
		return ErrInUse
	}
	end := func() { s.traffic.endDeleting(hash) }
	if keep, err := needed(); keep || err != nil {
		end()
		return err
	}
	if err := s.shelf.remove(hash); err != nil {
		time.AfterFunc(lateDeletion, end)
		return s.fault(err)
	}
	end()
	return nil
}

// traffic lets a hash be kept by many or deleted by many, but never both.
type traffic struct {
	lock  sync.Mutex
	users map[wire.Digest]int // keepers count up, deleters down
}

func (t *traffic) startKeeping(hash wire.Digest) bool  { return t.enter(hash, +1) }
func (t *traffic) endKeeping(hash wire.Digest)         { t.leave(hash, +1) }
func (t *traffic) startDeleting(hash wire.Digest) bool { return t.enter(hash, -1) }
func (t *traffic) endDeleting(hash wire.Digest)        { t.leave(hash, -1) }

func (t *traffic) enter(hash wire.Digest, side int) bool {
	t.lock.Lock()
	defer t.lock.Unlock()
	if t.users[hash]*side < 0 {
		return false
	}
	t.users[hash] += side
	return true
}

func (t *traffic) leave(hash wire.Digest, side int) {
	t.lock.Lock()
	defer t.lock.Unlock()
	if t.users[hash] -= side; t.users[hash] == 0 {
		delete(t.users, hash)
	}
}
