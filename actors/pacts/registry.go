// Package pacts runs one actor for each pact that is in use.
package pacts

import (
	"context"
	"sync"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"pact/actors/supervise"
	"pact/actors/watch"
	"pact/engine"
	"pact/engine/refusal"
	"pact/engine/wire"
	"pact/persistence"
)

const (
	// WakeAhead is how long before its deadline a pact must have a live actor.
	WakeAhead = 2 * time.Second
	// idleAfter is how long an actor waits for another call.
	idleAfter = 2 * time.Second

	maxCalls        = 4096
	maxCallsPerPact = 1024

	// A pact that fails maxFailures times in a row is refused for setAsideFor, and then gets another try.
	maxFailures = 5
	setAsideFor = 10 * time.Second
)

var (
	errOverloaded = refusal.New(refusal.Overloaded, "the server has too many calls in hand; send the same bytes again later")
	errSetAside   = refusal.New(refusal.Unavailable, "this pact keeps failing and has been set aside for a moment; its money is safe")
	errStopping   = refusal.New(refusal.Unavailable, "the server is stopping; send the same bytes again later")
)

// Listener hears of each change once it is on disk. It runs on the pact's actor, so it must not block.
type Listener func(change *persistence.Change)

// Registry is the way to every pact. It keeps its own table of live actors,
// with a count of the calls on their way to each, and stops one only at zero.
type Registry struct {
	store      persistence.Store
	clock      wire.Clock
	supervisor *supervise.Supervisor
	listeners  []Listener
	watchers   watch.Board[wire.PactID]
	feeds      watch.Board[wire.PartyID]
	lateness   *metrics.PrometheusHistogram
	pulse      pulse

	mutex    sync.RWMutex
	live     map[wire.PactID]*pactActor
	calls    int
	failing  map[wire.PactID]failures
	stopping bool
	actors   sync.WaitGroup
}

type failures struct {
	inARow int
	ofOwn  int // those of them that were the server's own inputs
	last   time.Time
}

func (f failures) setAside() bool { return f.inARow >= maxFailures && time.Since(f.last) < setAsideFor }

// refuses spares the server's own inputs until they fail too, so that a client
// that repeats a failing call cannot hold up a deadline or a payout.
func (f failures) refuses(own bool) bool { return f.setAside() && (!own || f.ofOwn >= maxFailures) }

// NewRegistry returns a registry with no live actor.
func NewRegistry(system *supervise.System, store persistence.Store, clock wire.Clock) *Registry {
	r := &Registry{
		store: store, clock: clock, supervisor: system.Supervisor("pact"),
		live: map[wire.PactID]*pactActor{}, failing: map[wire.PactID]failures{},
		lateness: system.Metrics.NewPrometheusHistogramExt("pact_deadline_lateness_seconds", metrics.ExponentialBuckets(0.001, 2, 18)),
	}
	system.Metrics.NewGauge("pact_live_actors", func() float64 { return float64(r.LiveActors()) })
	system.Metrics.NewGauge("pact_set_aside_pacts", r.countSetAside)
	return r
}

// Listen adds a listener. Call it before the first input.
func (r *Registry) Listen(listener Listener) { r.listeners = append(r.listeners, listener) }

// Call is an input with the conditions that must be committed with it.
type Call struct {
	Input   engine.Input
	Binding *persistence.Binding
	Claim   *persistence.Claim

	recovers bool // see Recover
	spends   []persistence.Claim
}

// Submit hands a client's call to a pact, and returns the pact as stored after it.
func (r *Registry) Submit(id wire.PactID, call Call) (*persistence.Snapshot, error) {
	return r.ask(id, call, false)
}

// Report is Submit for the server's own inputs. Their senders are bounded, so
// no load refuses them: deadlines and payouts go on when clients are turned away.
func (r *Registry) Report(id wire.PactID, input engine.Input) (*persistence.Snapshot, error) {
	return r.ask(id, Call{Input: input}, true)
}

func (r *Registry) ask(id wire.PactID, call Call, own bool) (*persistence.Snapshot, error) {
	a, err := r.admit(id, own)
	if err != nil {
		return nil, err
	}
	// Not hollywood's Request, whose random reply ids can collide.
	req := &request{Call: call, own: own, answered: make(chan struct{})}
	a.mailbox.Send(req)
	<-req.answered
	return req.snapshot, req.err
}

func (r *Registry) admit(id wire.PactID, own bool) (*pactActor, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	a := r.live[id]
	switch {
	case r.stopping:
		return nil, errStopping
	case r.failing[id].refuses(own):
		return nil, errSetAside
	case !own && (r.calls >= maxCalls || a != nil && a.calls >= maxCallsPerPact):
		return nil, errOverloaded
	case a == nil:
		a = &pactActor{registry: r, id: id}
		a.mailbox = supervise.Spawn(r.supervisor, a.receive)
		r.live[id] = a
		r.actors.Add(1)
	}
	a.calls++
	r.calls++
	return a, nil
}

// release counts off the calls that an actor has answered. It reports whether
// the actor has left the table, which an idle one does once no call is on its way.
func (r *Registry) release(a *pactActor, answered int, idle bool) (retired bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	a.calls -= answered
	r.calls -= answered
	if a.calls > 0 || !idle && !r.stopping {
		return false
	}
	delete(r.live, a.id)
	r.actors.Done()
	return true
}

func (r *Registry) noteFailure(id wire.PactID, own bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	f := r.failing[id]
	f.inARow, f.last = f.inARow+1, time.Now()
	if own {
		f.ofOwn++
	}
	r.failing[id] = f
}

func (r *Registry) noteSuccess(id wire.PactID) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	delete(r.failing, id)
}

func (r *Registry) countSetAside() (count float64) {
	r.mutex.RLock()
	defer r.mutex.RUnlock()
	for _, f := range r.failing {
		if f.setAside() {
			count++
		}
	}
	return count
}

func (r *Registry) actor(id wire.PactID) *pactActor {
	r.mutex.RLock()
	defer r.mutex.RUnlock()
	return r.live[id]
}

// IsLive reports whether the pact has an actor now.
func (r *Registry) IsLive(id wire.PactID) bool { return r.actor(id) != nil }

// LiveActors counts the pacts that have an actor now.
func (r *Registry) LiveActors() int {
	r.mutex.RLock()
	defer r.mutex.RUnlock()
	return len(r.live)
}

// Read returns the last stored version of a pact. It starts no actor.
func (r *Registry) Read(id wire.PactID) (*persistence.Snapshot, error) {
	if a := r.actor(id); a != nil {
		if snapshot := a.published.Load(); snapshot != nil {
			return snapshot, nil
		}
	}
	return r.store.Load(id)
}

// Current is Read after any deadline that is due, unless the rail is held.
func (r *Registry) Current(id wire.PactID) (*persistence.Snapshot, error) {
	snapshot, err := r.Read(id)
	if err != nil {
		return nil, err
	}
	if name, at := snapshot.Pact.Deadline(); name != "" && at <= r.clock() && r.held(snapshot.Pact) == nil {
		return r.Submit(id, Call{Input: engine.Poke{}})
	}
	return snapshot, nil
}

// Await is Read once the pact's version is above afterVersion, or ctx has ended.
func (r *Registry) Await(ctx context.Context, id wire.PactID, afterVersion uint64) (snapshot *persistence.Snapshot, err error) {
	err = r.watchers.Until(ctx, id, func() (bool, error) {
		snapshot, err = r.Read(id)
		return err == nil && snapshot.Pact.Version > afterVersion, err
	})
	return snapshot, err
}

// AwaitFeed reads a party's feed once it has a change after the cursor, or ctx has ended.
func (r *Registry) AwaitFeed(ctx context.Context, party wire.PartyID, after persistence.Cursor, limit int) (feed engine.Feed, err error) {
	err = r.feeds.Until(ctx, party, func() (bool, error) {
		feed, err = r.store.Feed(party, after, limit)
		return len(feed.Changes) > 0, err
	})
	return feed, err
}

// Stop refuses new inputs, answers those in hand, and stops every actor.
func (r *Registry) Stop() {
	r.mutex.Lock()
	r.stopping = true
	for _, a := range r.live {
		a.mailbox.Send(alarm{})
	}
	r.mutex.Unlock()
	r.actors.Wait()
}
