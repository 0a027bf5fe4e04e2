// Package payer holds the rail actor, which works off the payouts that pacts have stored as pending.
package payer

import (
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"pact/actors/pacts"
	"pact/actors/supervise"
	"pact/engine"
	"pact/engine/wire"
	"pact/persistence"
	"pact/rails"
)

const (
	maxRunning = 512
	// Past maxHeld a pact waits in the stored queue alone, until a later sweep.
	maxHeld     = 100_000
	sweepEvery  = 10 * time.Second
	firstRetry  = 100 * time.Millisecond
	longestWait = time.Minute
	// A rail that never answers would hold its payout, and a place in the pool, until a restart.
	payTimeout = 5 * time.Minute
)

// Payer is the actor of one rail. It decides the order of payouts and never has
// two runs for one pact, so a settlement id is never with the rail twice at once.
// The waits run in a bounded pool.
type Payer struct {
	name       wire.Rail
	rail       rails.Rail
	store      persistence.Store
	registry   *pacts.Registry
	supervisor *supervise.Supervisor
	mailbox    supervise.Mailbox[message]
	sweeper    *supervise.Ticker
	failures   *metrics.Counter

	ctx  context.Context
	stop context.CancelFunc
	runs sync.WaitGroup

	held    map[wire.PactID]*task // queued, running, or waiting for a retry
	queue   []wire.PactID
	running int
}

type task struct {
	failures int
	again    bool // more became pending since the run read the pact
}

type message struct {
	event event
	pact  wire.PactID
}

type event int

const (
	owed event = iota
	succeeded
	failed
	retry
)

// New returns a rail's actor, already listening to the registry. Start it once every listener is in place.
func New(system *supervise.System, name wire.Rail, rail rails.Rail, store persistence.Store, registry *pacts.Registry) *Payer {
	p := &Payer{
		name: name, rail: rail, store: store, registry: registry, supervisor: system.Supervisor("rail"),
		failures: system.Metrics.NewCounter(fmt.Sprintf("pact_payout_failures_total{rail=%q}", name)),
		held:     map[wire.PactID]*task{},
	}
	p.ctx, p.stop = context.WithCancel(context.Background())
	p.mailbox = supervise.Spawn(p.supervisor, p.receive)
	registry.Listen(func(change *persistence.Change) {
		if pact := change.After.Pact; pact.Rail == name && pact.Agenda()[engine.QueuePayouts] != 0 {
			p.mailbox.Send(message{owed, pact.ID})
		}
	})
	return p
}

// Start picks up the payouts that an earlier run of the server left pending.
func (p *Payer) Start() { p.sweeper = p.supervisor.Every(sweepEvery, p.sweep) }

// Stop ends the runs in hand. What they leave undone is still pending in the store.
func (p *Payer) Stop() {
	p.stop()
	p.sweeper.Stop()
	<-p.mailbox.Stop()
	p.runs.Wait()
}

func (p *Payer) sweep(stopping func() bool) error {
	sent := 0
	for ticket, err := range persistence.EachDue(p.store, engine.QueuePayouts, math.MaxInt64) {
		if err != nil || stopping() || sent == maxHeld {
			return err
		}
		p.mailbox.Send(message{owed, ticket.Pact})
		sent++
	}
	return nil
}

func (p *Payer) receive(m message) {
	t := p.held[m.pact]
	switch {
	case m.event == owed && t != nil:
		t.again = true
	case m.event == owed && len(p.held) < maxHeld:
		p.held[m.pact] = &task{}
		p.queue = append(p.queue, m.pact)
	case m.event == succeeded && !t.again:
		p.running--
		delete(p.held, m.pact)
	case m.event == succeeded:
		p.running--
		t.failures = 0
		p.queue = append(p.queue, m.pact)
	case m.event == failed:
		p.running--
		time.AfterFunc(min(firstRetry<<min(t.failures, 10), longestWait), func() { p.mailbox.Send(message{retry, m.pact}) })
		t.failures++
	case m.event == retry:
		p.queue = append(p.queue, m.pact)
	}
	for ; len(p.queue) > 0 && p.running < maxRunning && p.ctx.Err() == nil; p.queue = p.queue[1:] {
		id := p.queue[0]
		p.held[id].again = false
		p.running++
		p.runs.Go(func() { p.mailbox.Send(message{p.run(id), id}) })
	}
}

func (p *Payer) run(id wire.PactID) event {
	err := p.supervisor.Guard(func() error { return p.pay(id) })
	if err == nil {
		return succeeded
	}
	if p.ctx.Err() == nil {
		p.failures.Inc()
		p.supervisor.Log.Warn("a payout failed and will be tried again", "rail", p.name, "pact", id, "error", err)
	}
	return failed
}

func (p *Payer) pay(id wire.PactID) error {
	snapshot, err := p.registry.Read(id)
	if err != nil {
		return err
	}
	pending := snapshot.Pact.PendingPayouts()
	if snapshot.Pact.Rail != p.name || len(pending) == 0 {
		return nil
	}
	// Money that is sent now could not be recorded as sent.
	if err := p.store.Health(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(p.ctx, payTimeout)
	defer cancel()
	reports, err := p.rail.Pay(ctx, id, pending)
	if err != nil {
		return err
	}
	_, err = p.registry.Report(id, reports)
	return err
}
