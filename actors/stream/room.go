package stream

import (
	"context"
	"sync"
	"sync/atomic"

	"pact/engine/stream"
)

// waitingRoom parks pulls under the labels that they wait for. Unlike a
// watch.Board it wakes only those that an event matches, and it tells each how
// much of the stream it need not read, so that a parked pull costs no scan.
type waitingRoom struct {
	mutex     sync.Mutex
	announced stream.Position // every event up to it has been offered to those who waited
	byLabel   map[stream.Label]map[*waiter]struct{}
	parked    atomic.Int64
}

type waiter struct {
	matcher  *stream.Matcher
	triggers []stream.Label
	after    stream.Position
	matched  chan stream.Position // receives at most one
}

// wait returns when there may be a match behind after, or ctx ends. There is none up to the position that it returns.
func (r *waitingRoom) wait(ctx context.Context, matcher *stream.Matcher, after stream.Position) stream.Position {
	w := &waiter{matcher, matcher.Triggers(), after, make(chan stream.Position, 1)}
	if !r.enter(w) {
		return after
	}
	select {
	case at := <-w.matched:
		return at - 1
	case <-ctx.Done():
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if len(w.matched) > 0 {
		return <-w.matched - 1
	}
	r.remove(w)
	return max(after, r.announced)
}

// enter fails if the waiter has missed an announcement.
func (r *waitingRoom) enter(w *waiter) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.announced > w.after {
		return false
	}
	for _, label := range w.triggers {
		if r.byLabel[label] == nil {
			r.byLabel[label] = map[*waiter]struct{}{}
		}
		r.byLabel[label][w] = struct{}{}
	}
	r.parked.Add(1)
	return true
}

func (r *waitingRoom) remove(w *waiter) {
	for _, label := range w.triggers {
		if delete(r.byLabel[label], w); len(r.byLabel[label]) == 0 {
			delete(r.byLabel, label)
		}
	}
	r.parked.Add(-1)
}

// announce must be called in the order of the stream.
func (r *waitingRoom) announce(at stream.Position, labels stream.Labels) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for label := range labels.All {
		for w := range r.byLabel[label] {
			if at > w.after && w.matcher.Matches(labels) {
				r.remove(w)
				w.matched <- at
			}
		}
	}
	r.announced = at
}
