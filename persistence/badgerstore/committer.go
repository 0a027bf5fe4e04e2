package badgerstore

import (
	"errors"
	"fmt"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"

	"pact/persistence"
	"pact/persistence/crowd"
)

// A batch stops taking jobs well below what a Badger transaction can hold.
const (
	maxBatchJobs  = 1024
	maxBatchBytes = 1 << 20
	rowOverhead   = 100
)

// job is one atomic write. It checks all its conditions before it sets its
// first row, so that a refusal leaves the rest of the batch as it was.
// It runs a second time, on the same state, if a later job spoils the batch.
type job struct {
	apply  func(*batch) error
	result error
	done   chan struct{}
}

// batch is one transaction and one fsync, shared by every job that was waiting.
// Its reads see the jobs before it.
type batch struct {
	reader
	bytes     int
	fault     error // set if the transaction cannot be trusted to be whole
	onSuccess []func()
}

func (b *batch) set(key key, value []byte) {
	b.bytes += len(key) + len(value) + rowOverhead
	b.fail(b.txn.Set(key, value))
	if isReread(key) {
		b.recent.put(key, value)
	}
}

func (b *batch) encode(key key, value any) {
	encoded, err := json.Marshal(value)
	b.fail(err)
	b.set(key, encoded)
}

func (b *batch) delete(key key) {
	b.bytes += len(key) + rowOverhead
	b.fail(b.txn.Delete(key))
}

func (b *batch) fail(err error) {
	if b.fault == nil {
		b.fault = err
	}
}

// write runs apply in the next batch, and returns once that is on disk.
func (s *Store) write(apply func(*batch) error) error {
	s.writers.RLock()
	defer s.writers.RUnlock()
	if s.closed {
		return persistence.ErrUnavailable
	}
	j := &job{apply: apply, done: make(chan struct{})}
	s.jobs <- j
	<-j.done
	return j.result
}

func (s *Store) commitBatches() {
	jobs := make([]*job, 0, maxBatchJobs)
	for first := range s.jobs {
		crowd.Gather(func() int { return len(s.jobs) })
		jobs = append(jobs[:0], first)
		err := s.commitBatch(&jobs)
		if err != nil {
			s.recent.forget() // it holds rows that were never stored
		}
		for _, j := range jobs {
			if err != nil {
				j.result = err // a refusal too may have rested on an earlier job of this batch
			}
			close(j.done)
		}
		clear(jobs)
	}
}

// commitBatch applies the first of jobs and all that wait behind it, which it adds to the list.
func (s *Store) commitBatch(jobs *[]*job) error {
	if volume := s.volume.Load(); volume != nil {
		_ = volume.Measure() // the last figure stands, and the commit will tell of a broken disk
	}
	if err := s.Health(); errors.Is(err, persistence.ErrDiskFull) {
		return err
	} else if err != nil {
		return persistence.ErrUnavailable
	}
	started, b := time.Now(), s.newBatch()
	defer func() { b.txn.Discard() }()

	b.run((*jobs)[0])
	for b.fault == nil && len(s.jobs) > 0 && len(*jobs) < maxBatchJobs && b.bytes < maxBatchBytes {
		j := <-s.jobs
		*jobs = append(*jobs, j)
		b.run(j)
	}
	if b.fault != nil { // the last job spoilt the transaction, so those before it get a new one
		sound := len(*jobs) - 1
		(*jobs)[sound].result = b.fault
		b.txn.Discard()
		s.recent.forget()
		b = s.newBatch()
		for _, j := range (*jobs)[:sound] {
			b.run(j)
		}
	}
	if b.bytes == 0 {
		return b.fault
	}
	if err := s.commit(b); err != nil {
		return err
	}
	s.batchSize.Update(float64(len(*jobs)))
	s.batchSeconds.UpdateDuration(started)
	return nil
}

func (s *Store) newBatch() *batch {
	last := s.head.Load()
	next := *last
	next.stamp, next.Tally = last.stamp+1, last.Tally.Clone()
	return &batch{reader: reader{txn: s.db.NewTransactionAt(last.stamp, true), head: &next, recent: &s.recent}}
}

// commit puts a batch on disk, and then shows it to readers.
func (s *Store) commit(b *batch) error {
	if b.encode(keyHead, b.head); b.fault != nil {
		return b.fault
	}
	if err := s.reserve(int64(b.bytes)); errors.Is(err, syscall.ENOSPC) {
		return persistence.ErrDiskFull
	} else if err != nil { // such as a lack of file descriptors, which need not stop a commit
		s.log.Warn("cannot reserve room for the store's logs", "error", err)
	}
	if err := errors.Join(b.txn.CommitAt(b.stamp, nil), s.folder.syncIfChanged()); err != nil {
		s.failure.Store(&err)
	}
	if failure := s.failure.Load(); failure != nil { // badgerLog sets it too
		// It may be on disk or not. Any later write would build on a guess.
		s.log.Error("a commit failed; the store takes no more writes until a restart", "error", *failure)
		return persistence.ErrUnavailable
	}
	s.head.Store(b.head)
	for _, notify := range b.onSuccess {
		notify()
	}
	return nil
}

func (b *batch) run(j *job) {
	bytesBefore := b.bytes
	defer func() {
		if cause := recover(); cause != nil {
			b.fail(fmt.Errorf("panic in a commit: %v\n%s", cause, debug.Stack()))
		}
	}()
	if j.result = j.apply(b); j.result != nil && b.bytes != bytesBefore {
		b.fail(fmt.Errorf("a write failed half way: %w", j.result))
	}
}
