// Package payer holds the rail actor, which works off the payouts that pacts have stored as pending.
package payer

import (
	"context"
	"fmt"
	"math"
	"time"

	"pact/actors/pacts"
	"pact/actors/supervise"
	"pact/engine"
	"pact/engine/wire"
	"pact/persistence"
	"pact/rails"
)

const (
	maxRunning = 512
	sweepEvery = 10 * time.Second
	// A rail that never answers would hold its payout, and a place in the pool, until a restart.
	payTimeout = 5 * time.Minute
)

// Payer is the actor of one rail. Its pool never has two runs for one pact,
// so a settlement id is never with the rail twice at once.
type Payer struct {
	name       wire.Rail
	rail       rails.Outlet
	store      persistence.Store
	registry   *pacts.Registry
	supervisor *supervise.Supervisor
	pool       *supervise.Pool[wire.PactID]
	sweeper    *supervise.Ticker
}

// New returns a rail's actor, already listening to the registry. Start it once every listener is in place.
func New(system *supervise.System, name wire.Rail, rail rails.Outlet, store persistence.Store, registry *pacts.Registry) *Payer {
	p := &Payer{name: name, rail: rail, store: store, registry: registry, supervisor: system.Supervisor("rail")}
	failures := system.Metrics.NewCounter(fmt.Sprintf("pact_payout_failures_total{rail=%q}", name))
	p.pool = supervise.NewPool(p.supervisor, supervise.Work[wire.PactID]{
		Places: maxRunning, Run: p.pay,
		Failed: func(id wire.PactID, err error) {
			failures.Inc()
			system.Log.Warn("a payout failed and will be tried again", "rail", name, "pact", id, "error", err)
		},
	})
	registry.Listen(func(change *persistence.Change) {
		if pact := change.After.Pact; pact.Rail == name && pact.Agenda()[engine.QueuePayouts] != 0 {
			p.pool.Add(pact.ID)
		}
	})
	return p
}

// Start picks up the payouts that an earlier run of the server left pending.
func (p *Payer) Start() { p.sweeper = p.supervisor.Every(sweepEvery, p.sweep) }

// Stop ends the runs in hand. What they leave undone is still pending in the store.
func (p *Payer) Stop() {
	p.sweeper.Stop()
	p.pool.Stop()
}

func (p *Payer) sweep(stopping func() bool) error {
	sent := 0
	for ticket, err := range persistence.EachDue(p.store, engine.QueuePayouts, math.MaxInt64) {
		if err != nil || stopping() || sent == supervise.MaxHeld {
			return err
		}
		p.pool.Add(ticket.Pact)
		sent++
	}
	return nil
}

func (p *Payer) pay(ctx context.Context, id wire.PactID) error {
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
	ctx, cancel := context.WithTimeout(ctx, payTimeout)
	defer cancel()
	reports, err := p.rail.Pay(ctx, id, pending)
	if err != nil {
		return err
	}
	_, err = p.registry.Report(id, reports)
	return err
}
