// Package payer holds the rail actor, which works off the payouts that pacts have stored as pending.
package payer

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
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
	// A new day's fee budget is noticed this late at most.
	sweepBlockedEvery = time.Minute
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
	sweepers   []*supervise.Ticker

	mutex       sync.Mutex
	unaddressed map[wire.PartyID]map[wire.PactID]struct{} // the pacts that wait for each party's address
}

// New returns a rail's actor, already listening to the registry. Start it once every listener is in place.
func New(system *supervise.System, name wire.Rail, rail rails.Outlet, store persistence.Store, registry *pacts.Registry) *Payer {
	p := &Payer{name: name, rail: rail, store: store, registry: registry, supervisor: system.Supervisor("rail")}
	p.unaddressed = map[wire.PartyID]map[wire.PactID]struct{}{}
	failures := system.Metrics.NewCounter(fmt.Sprintf("pact_payout_failures_total{rail=%q}", name))
	p.pool = supervise.NewPool(p.supervisor, supervise.Work[wire.PactID]{
		Places: maxRunning, Run: p.pay,
		Failed: func(id wire.PactID, err error) {
			failures.Inc()
			system.Log.Warn("a payout failed and will be tried again", "rail", name, "pact", id, "error", err)
		},
	})
	rail.OnNews(p.pool.Add)
	registry.Listen(func(change *persistence.Change) {
		if pact := change.After.Pact; pact.Rail == name && pact.Agenda()[engine.QueuePayouts] != 0 {
			p.pool.Add(pact.ID)
		}
		for _, binding := range change.Bindings {
			p.Bound(binding)
		}
	})
	return p
}

// Start picks up the payouts that an earlier run of the server left pending.
func (p *Payer) Start() {
	p.sweepers = append(p.sweepers, p.sweep(engine.QueuePayouts, sweepEvery))
	if p.name.Live() {
		p.sweepers = append(p.sweepers, p.sweep(engine.QueueBlocked, sweepBlockedEvery))
	}
}

// Stop ends the runs in hand. What they leave undone is still pending in the store.
func (p *Payer) Stop() {
	for _, sweeper := range p.sweepers {
		sweeper.Stop()
	}
	p.pool.Stop()
}

// Bound wakes the payouts that wait for an address which has just been stored. It does not block.
func (p *Payer) Bound(binding persistence.Binding) {
	if binding.Rail != p.name {
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for id := range p.unaddressed[binding.Party] {
		p.pool.Add(id)
	}
	delete(p.unaddressed, binding.Party)
}

// awaitAddress looks once more after it has taken note, since the party may have bound one meanwhile.
func (p *Payer) awaitAddress(id wire.PactID, party wire.PartyID) error {
	p.mutex.Lock()
	if p.unaddressed[party] == nil && len(p.unaddressed) < supervise.MaxHeld {
		p.unaddressed[party] = map[wire.PactID]struct{}{}
	}
	if waiting := p.unaddressed[party]; waiting != nil && len(waiting) < supervise.MaxHeld {
		waiting[id] = struct{}{}
	}
	p.mutex.Unlock()
	address, err := p.store.Address(p.name, party)
	if address != "" {
		p.Bound(persistence.Binding{Party: party, Binding: wire.Binding{Rail: p.name, Address: address}})
	}
	return err
}

// sweep resumes where the last one reached the pool's bound, so that payouts which stay cannot hide those behind them.
func (p *Payer) sweep(queue engine.Queue, every time.Duration) *supervise.Ticker {
	var last persistence.Ticket
	return p.supervisor.Every(every, func(func() bool) error {
		const limit = supervise.MaxHeld / 2
		tickets, err := p.store.Due(queue, last, math.MaxInt64, limit)
		if last = (persistence.Ticket{}); len(tickets) == limit {
			last = tickets[limit-1]
		}
		for _, ticket := range tickets {
			p.pool.Add(ticket.Pact)
		}
		return err
	})
}

func (p *Payer) pay(ctx context.Context, id wire.PactID) error {
	if p.store.Held(p.name) != nil {
		return nil // the sweeps come back to it
	}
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
	var news engine.PayoutReports
	for _, report := range reports {
		i := slices.IndexFunc(pending, func(p engine.Payout) bool { return p.SettlementID == report.SettlementID })
		if i < 0 {
			return fmt.Errorf("the rail reported on %s, which it was not asked to pay", report.SettlementID)
		}
		if report.Reason == engine.AwaitsAddress {
			if err := p.awaitAddress(id, pending[i].Party); err != nil {
				return err
			}
		}
		if report.Status != pending[i].Status || report.Reason != pending[i].Reason {
			news = append(news, report)
		}
	}
	if len(news) > 0 {
		_, err = p.registry.Report(id, news)
	}
	return err
}
