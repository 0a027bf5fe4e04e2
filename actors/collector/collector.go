// Package collector holds the actor that sees each stored funding attempt through to its end.
package collector

import (
	"context"
	"fmt"
	"math"
	"slices"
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
	maxRunning = 1024
	sweepEvery = 10 * time.Second
)

// attempt names an engine.Attempt.
type attempt struct {
	pact wire.PactID
	seq  uint64
}

// Collector sends each credential at most once, right after its commit, and then asks the chain until it knows.
type Collector struct {
	rails      map[wire.Rail]rails.Rail
	store      persistence.Store
	registry   *pacts.Registry
	supervisor *supervise.Supervisor
	pool       *supervise.Pool[attempt]
	sweeper    *supervise.Ticker
	failures   *metrics.Counter
	// unsent is only in memory, so an attempt that a restart finds is never sent again.
	unsent sync.Map
}

// New returns a collector that is already listening to the registry. Start it once every listener is in place.
func New(system *supervise.System, enabled map[wire.Rail]rails.Rail, store persistence.Store, registry *pacts.Registry) *Collector {
	c := &Collector{
		rails: enabled, store: store, registry: registry, supervisor: system.Supervisor("collector"),
		failures: system.Metrics.NewCounter("pact_funding_failures_total"),
	}
	c.pool = supervise.NewPool(c.supervisor, supervise.Work[attempt]{Places: maxRunning, Run: c.collect, Failed: c.warn})
	registry.Listen(func(change *persistence.Change) {
		for _, claim := range change.Claims {
			if key := (attempt{claim.Pact, claim.Attempt}); claim.Credential != nil {
				c.unsent.Store(key, true)
				c.pool.Add(key)
			}
		}
	})
	return c
}

// Start picks up the attempts that an earlier run of the server left open.
func (c *Collector) Start() { c.sweeper = c.supervisor.Every(sweepEvery, c.sweep) }

// Stop ends the runs in hand. Their attempts stay open in the store.
func (c *Collector) Stop() {
	c.sweeper.Stop()
	c.pool.Stop()
}

func (c *Collector) warn(key attempt, err error) {
	c.failures.Inc()
	c.supervisor.Log.Warn("a funding attempt met a failure, and stays open", "pact", key.pact, "attempt", key.seq, "error", err)
}

func (c *Collector) sweep(stopping func() bool) error {
	for ticket, err := range persistence.EachDue(c.store, engine.QueueAttempts, math.MaxInt64) {
		if err != nil || stopping() {
			return err
		}
		snapshot, err := c.registry.Read(ticket.Pact)
		if err != nil {
			return err
		}
		for _, funder := range snapshot.Pact.Memory.Funders {
			if funder.Attempt != nil {
				c.pool.Add(attempt{ticket.Pact, funder.Attempt.Seq})
			}
		}
	}
	return nil
}

func (c *Collector) collect(ctx context.Context, key attempt) error {
	snapshot, err := c.registry.Read(key.pact)
	if err != nil {
		return err
	}
	funders := snapshot.Pact.Memory.Funders
	i := slices.IndexFunc(funders, func(f engine.Funder) bool { return f.Attempt != nil && f.Attempt.Seq == key.seq })
	if i < 0 {
		return nil
	}
	rail, enabled := c.rails[snapshot.Pact.Rail]
	if !enabled {
		return fmt.Errorf("the rail %s is switched off", snapshot.Pact.Rail)
	}
	if c.store.Held(snapshot.Pact.Rail) != nil {
		return nil // the sweeps come back to it
	}
	credential, err := c.store.Credential(key.pact, key.seq)
	if err != nil {
		return err
	}

	// The chain is watched meanwhile, since a facilitator may answer long after the payment has landed.
	ctx, cancel := context.WithCancel(ctx)
	var sending sync.WaitGroup
	defer sending.Wait()
	defer cancel()
	for party, wasShort := funders[i].Party, funders[i].Attempt.Released; ; {
		// Asked on each round, since a sweep can find an attempt before its listener has run.
		if _, unsent := c.unsent.LoadAndDelete(key); unsent {
			sending.Go(func() {
				if err := c.supervisor.Guard(func() error { return rail.Send(ctx, credential) }); err != nil && ctx.Err() == nil {
					c.warn(key, err)
				}
			})
		}
		outcome, err := rail.Look(ctx, credential)
		switch {
		case err != nil && ctx.Err() == nil:
			c.warn(key, err) // but a return would cut the sending short
			outcome.LookAgain = time.Second
		case err != nil:
			return err
		case outcome.Progress == rails.Paid:
			return c.report(key, engine.PaymentConfirmed{Party: party, Attempt: key.seq, Reference: outcome.Reference})
		case outcome.Progress == rails.Failed:
			return c.report(key, engine.PaymentFailed{Party: party, Attempt: key.seq})
		case outcome.Progress == rails.Short && wasShort: // twice, since a node may show the payer's balance fall before it shows why
			// Such attempts cost nothing to make, so each gives up its place in the pool, and only the sweeps look again.
			return c.report(key, engine.PayerShort{Party: party, Attempt: key.seq})
		}
		wasShort = outcome.Progress == rails.Short
		select {
		case <-time.After(outcome.LookAgain):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *Collector) report(key attempt, input engine.Input) error {
	_, err := c.registry.Report(key.pact, input)
	return err
}
