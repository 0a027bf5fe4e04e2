package badgerstore

import (
	"errors"
	"fmt"
	"runtime/debug"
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
	if s.Health() != nil {
		return persistence.ErrUnavailable
	}
	started, last := time.Now(), s.head.Load()
	next := *last
	next.stamp, next.Tally = last.stamp+1, last.Tally.Clone()
	b := &batch{reader: reader{s.db.NewTransactionAt(last.stamp, true), &next, &s.recent}}
	defer b.txn.Discard()

	b.run((*jobs)[0])
	for len(s.jobs) > 0 && len(*jobs) < maxBatchJobs && b.bytes < maxBatchBytes {
		j := <-s.jobs
		*jobs = append(*jobs, j)
		b.run(j)
	}
	if b.bytes == 0 {
		return b.fault
	}
	b.encode(keyHead, &next)
	if b.fault != nil {
		return b.fault
	}

	if err := errors.Join(b.txn.CommitAt(next.stamp, nil), s.folder.syncIfChanged()); err != nil {
		// It may be on disk or not. Any later write would build on a guess.
		s.failure.Store(&err)
		s.log.Error("a commit failed; the store takes no more writes until a restart", "error", err)
		return persistence.ErrUnavailable
	}
	s.head.Store(&next)
	for _, notify := range b.onSuccess {
		notify()
	}
	s.batchSize.Update(float64(len(*jobs)))
	s.batchSeconds.UpdateDuration(started)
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
