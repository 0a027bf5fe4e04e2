package pacts

import (
	"errors"
	"sync/atomic"
	"time"

	"pact/actors/supervise"
	"pact/engine"
	"pact/engine/refusal"
	"pact/engine/wire"
	"pact/persistence"
)

// message is a *request, a flush or an alarm.
type message interface{ isMessage() }

type request struct {
	Call
	own      bool // from the server, not from a client
	snapshot *persistence.Snapshot
	err      error
	answered chan struct{}
}

// flush is what an actor sends itself on its first request. It lands behind
// every request that is already queued, and so all of those share one commit.
type flush struct{}

// alarm is the actor's timer: a deadline may be due, or the actor idle.
type alarm struct{}

func (*request) isMessage() {}
func (flush) isMessage()    {}
func (alarm) isMessage()    {}

// pactActor owns one pact. Its order of work is: step, store, publish, answer.
type pactActor struct {
	registry  *Registry
	id        wire.PactID
	mailbox   supervise.Mailbox[message]
	calls     int // guarded by the registry's mutex
	published atomic.Pointer[persistence.Snapshot]

	waiting []*request
	timer   *time.Timer
	retired bool
}

func (a *pactActor) receive(m message) {
	if a.retired {
		return
	}
	switch m := m.(type) {
	case *request:
		if a.waiting = append(a.waiting, m); len(a.waiting) == 1 {
			a.mailbox.Send(flush{})
		}
	case flush:
		growStack(0)
		requests := a.waiting
		a.waiting = nil
		a.serve(requests)
		a.rest(len(requests), false)
		for _, req := range requests {
			close(req.answered)
		}
	case alarm:
		if left, ok := a.untilDeadline(); ok && left <= 0 {
			a.serve([]*request{{Call: Call{Input: engine.Poke{}}, own: true}})
		}
		a.rest(0, true)
	}
}

// growStack makes the goroutine's stack large enough for a step at once. Hollywood starts
// a new goroutine for each burst of messages, whose stack would be copied at every doubling.
//
//go:noinline
func growStack(i int) byte {
	var frame [9 << 10]byte
	return frame[i]
}

// serve fills in the answer of each request.
func (a *pactActor) serve(requests []*request) {
	err := a.registry.supervisor.Guard(func() error { return a.advance(requests) })
	if err == nil {
		return
	}
	// The next try starts from what is on disk. It is safe even if this one was
	// stored, since an input that took effect does nothing the second time.
	a.published.Store(nil)
	if len(requests) > 1 {
		// One by one, so that only the call at fault fails.
		for i := range requests {
			a.serve(requests[i : i+1])
		}
		return
	}
	requests[0].snapshot, requests[0].err = nil, err
	if isFault(err) {
		a.registry.noteFailure(a.id, requests[0].own)
		a.registry.supervisor.Log.Error("a pact failed", "pact", a.id, "error", err)
	}
}

// isFault tells a failure of the server from an answer that means "no".
func isFault(err error) bool {
	_, owes := errors.AsType[engine.PaymentDue](err)
	return err != nil && !owes && refusal.CodeOf(err) == ""
}

// advance steps the pact through requests and commits the result as one change.
func (a *pactActor) advance(requests []*request) error {
	before, err := a.current()
	if err != nil {
		return err
	}
	change := &persistence.Change{Before: before, After: before}
	outages, now, err := a.registry.outagesOf(before.State())
	if err != nil {
		return err
	}
	total := engine.Transition{Pact: before.State()}
	for _, req := range requests {
		var step engine.Transition
		if step, req.err = a.registry.step(total.Pact, req.Call, now, outages); isFault(req.err) {
			return req.err
		}
		if step.Took {
			req.addConditions(change, step.Pact)
		}
		total = total.Then(step)
	}
	if len(total.Entries) > 0 {
		change.Entries, change.Postings, change.Notices = total.Entries, total.Postings, total.Notices
		if change.After, err = persistence.NewSnapshot(before, total.Pact); err != nil {
			return err
		}
		if err := a.registry.store.Commit(change); err != nil {
			return err
		}
		a.publish(change, now)
	}
	for _, req := range requests {
		req.snapshot = change.After
	}
	return nil
}

// addConditions adds what must be committed with a call that took effect.
func (c *request) addConditions(change *persistence.Change, after *engine.Pact) {
	// A returned transfer takes effect although it is refused, and binds nothing.
	if c.Binding != nil && c.err == nil {
		change.Bindings = append(change.Bindings, *c.Binding)
	}
	change.Claims = append(change.Claims, c.spends...)
	if c.Claim != nil {
		claim := *c.Claim
		if claim.Credential != nil {
			claim.Attempt = after.Attempt(claim.Party).Seq
		}
		change.Claims = append(change.Claims, claim)
	}
}

// current returns the pact as stored, or nil if there is none.
func (a *pactActor) current() (*persistence.Snapshot, error) {
	if snapshot := a.published.Load(); snapshot != nil {
		return snapshot, nil
	}
	snapshot, err := a.registry.store.Load(a.id)
	if errors.Is(err, engine.ErrNoPact) {
		return nil, nil
	}
	if err == nil {
		a.published.Store(snapshot)
	}
	return snapshot, err
}

func (a *pactActor) publish(change *persistence.Change, now wire.Millis) {
	r := a.registry
	a.published.Store(change.After)
	r.noteSuccess(a.id)
	r.watchers.Notify(a.id)
	for _, notice := range change.Notices {
		r.feeds.Notify(notice.Party)
	}
	for _, listener := range r.listeners {
		listener(change)
	}
	if deadline := change.Before.State().Agenda()[engine.QueueDeadlines]; deadline != 0 && deadline <= now {
		r.lateness.Update((r.clock() - deadline).Duration().Seconds())
	}
}

func (a *pactActor) untilDeadline() (left time.Duration, exists bool) {
	pact := a.published.Load().State()
	deadline := pact.Agenda()[engine.QueueDeadlines]
	left = (deadline - a.registry.clock()).Duration()
	return left, deadline != 0 && (left > 0 || a.registry.held(pact) == nil)
}

// rest stops the actor if it has nothing to wait for, and otherwise sets its timer.
// Stopping is always safe: the keeper wakes any pact whose deadline is near.
func (a *pactActor) rest(answered int, quiet bool) {
	left, hasDeadline := a.untilDeadline()
	idle := quiet && (!hasDeadline || left > WakeAhead) || a.published.Load().State().Agenda() == engine.Agenda{}
	if a.retired = a.registry.release(a, answered, idle); a.retired {
		if a.timer != nil {
			a.timer.Stop()
		}
		a.mailbox.Stop()
		return
	}
	wait := idleAfter
	if hasDeadline {
		wait = min(wait, left)
	}
	if a.timer == nil {
		a.timer = time.AfterFunc(wait, func() { a.mailbox.Send(alarm{}) })
	} else {
		a.timer.Reset(wait)
	}
}
