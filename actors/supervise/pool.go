package supervise

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// MaxHeld bounds a pool's memory. Past it a key is turned away, and its owner must offer it again.
	MaxHeld = 100_000

	firstRetry  = 100 * time.Millisecond
	longestWait = time.Minute
)

// Work is what a Pool does with each key.
type Work[K comparable] struct {
	Places int // how many runs may be under way
	// Weighted gives every second run to the heaviest key that waits. Then light keys cannot keep
	// a heavy one waiting, however many they are, and heavy keys cannot starve the oldest.
	Weighted bool
	// Run is tried again, with backoff, until it returns nil.
	Run func(ctx context.Context, key K) error
	// Failed hears of each error or panic of a run that nobody interrupted.
	Failed func(key K, err error)
}

// Pool is an actor that works off keys in the order of their coming, and never has two runs for one key.
type Pool[K comparable] struct {
	work       Work[K]
	supervisor *Supervisor
	mailbox    Mailbox[poolMessage[K]]
	overflowed atomic.Bool

	ctx  context.Context
	stop context.CancelFunc
	runs sync.WaitGroup

	held    map[K]*task // queued, running, or waiting for a retry
	queue   []K
	running int
	begun   int
}

type task struct {
	weight    uint64
	failures  int
	again     bool               // it was added again since the run began
	interrupt context.CancelFunc // of the latest run
}

type poolMessage[K comparable] struct {
	event  poolEvent
	key    K
	weight uint64
}

type poolEvent int

const (
	added poolEvent = iota
	interrupted
	succeeded
	failed
	retry
)

// NewPool starts an empty pool.
func NewPool[K comparable](s *Supervisor, work Work[K]) *Pool[K] {
	p := &Pool[K]{work: work, supervisor: s, held: map[K]*task{}}
	p.ctx, p.stop = context.WithCancel(context.Background())
	p.mailbox = Spawn(s, p.receive)
	return p
}

// Add asks for a run that starts after this call. It does not block.
func (p *Pool[K]) Add(key K) { p.send(added, key) }

// AddWeighted is Add for a pool that is Weighted.
func (p *Pool[K]) AddWeighted(key K, weight uint64) {
	p.mailbox.Send(poolMessage[K]{added, key, weight})
}

// Interrupt ends the context of the key's run, if one is under way. It does not block.
func (p *Pool[K]) Interrupt(key K) { p.send(interrupted, key) }

// Overflowed reports whether a key was turned away since the last call.
func (p *Pool[K]) Overflowed() bool { return p.overflowed.Swap(false) }

// Stop interrupts the runs in hand, waits for them, and starts no more.
func (p *Pool[K]) Stop() {
	p.stop()
	<-p.mailbox.Stop()
	p.runs.Wait()
}

func (p *Pool[K]) send(event poolEvent, key K) { p.mailbox.Send(poolMessage[K]{event, key, 0}) }

func (p *Pool[K]) receive(m poolMessage[K]) {
	t := p.held[m.key]
	switch {
	case m.event == added && t != nil:
		t.again = true
	case m.event == added && len(p.held) < MaxHeld:
		p.held[m.key] = &task{weight: m.weight}
		p.queue = append(p.queue, m.key)
	case m.event == added:
		p.overflowed.Store(true)
	case m.event == interrupted && t != nil && t.interrupt != nil:
		t.interrupt()
	case m.event == succeeded && !t.again:
		p.running--
		delete(p.held, m.key)
	case m.event == succeeded:
		p.running--
		t.failures = 0
		p.queue = append(p.queue, m.key)
	case m.event == failed:
		p.running--
		time.AfterFunc(min(firstRetry<<min(t.failures, 10), longestWait), func() { p.send(retry, m.key) })
		t.failures++
	case m.event == retry:
		p.queue = append(p.queue, m.key)
	}
	for len(p.queue) > 0 && p.running < p.work.Places && p.ctx.Err() == nil {
		p.begin(p.takeNext())
	}
}

func (p *Pool[K]) takeNext() (key K) {
	if p.begun++; p.work.Weighted && p.begun%2 == 0 {
		key = slices.MaxFunc(p.queue, func(a, b K) int { return cmp.Compare(p.held[a].weight, p.held[b].weight) })
		p.queue = slices.DeleteFunc(p.queue, func(queued K) bool { return queued == key })
		return key
	}
	key, p.queue = p.queue[0], p.queue[1:]
	return key
}

func (p *Pool[K]) begin(key K) {
	ctx, cancel := context.WithCancel(p.ctx)
	t := p.held[key]
	t.again, t.interrupt = false, cancel
	p.running++
	p.runs.Go(func() {
		defer cancel()
		err := p.supervisor.Guard(func() error { return p.work.Run(ctx, key) })
		if err == nil {
			p.send(succeeded, key)
			return
		}
		if ctx.Err() == nil {
			p.work.Failed(key, err)
		}
		p.send(failed, key)
	})
}
