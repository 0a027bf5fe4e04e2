// Package keeper wakes sleeping pacts shortly before their deadlines, so that their own timers can fire.
// It also keeps the heartbeat from which the registry learns of outages.
package keeper

import (
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"pact/actors/pacts"
	"pact/actors/supervise"
	"pact/engine"
	"pact/engine/wire"
	"pact/persistence"
)

const (
	interval = 200 * time.Millisecond
	maxWakes = 256 // at once; they share commits
)

// Keeper is the actor that reads the deadline queue. It needs no state, so a
// restart, a failed wake or a step of the clock needs nothing but the next round.
type Keeper struct {
	store         persistence.Store
	registry      *pacts.Registry
	clock         wire.Clock
	rounds, beats *supervise.Ticker
	// held has the rails of the overdue pacts that a hold has stopped, which would be loaded in vain in every round.
	held sync.Map
}

// Start starts the keeper.
func Start(system *supervise.System, store persistence.Store, registry *pacts.Registry, clock wire.Clock) *Keeper {
	k := &Keeper{store: store, registry: registry, clock: clock}
	supervisor := system.Supervisor("keeper")
	// Apart from the rounds, so that a long one does not look like an outage.
	k.beats = supervisor.Every(pacts.BeatEvery, func(func() bool) error { return registry.Beat() })
	k.rounds = supervisor.Every(interval, k.round)
	return k
}

// Stop ends the rounds, and stores the moment from which the server is down.
func (k *Keeper) Stop() {
	k.rounds.Stop()
	k.beats.Stop()
	_ = k.registry.Beat() // without it, the outage counts from the heartbeat before
}

func (k *Keeper) round(stopping func() bool) error {
	if k.store.Health() != nil {
		return nil // no deadline could be stored; /health says why
	}
	var wakes errgroup.Group
	wakes.SetLimit(maxWakes)
	now := k.clock()
	still := map[wire.Rail]bool{wire.X402: k.store.Held(wire.X402) != nil, wire.MPP: k.store.Held(wire.MPP) != nil}
	if !still[wire.X402] && !still[wire.MPP] {
		k.held.Clear()
	}
	for ticket, err := range persistence.EachDue(k.store, engine.QueueDeadlines, now+wire.Millis(pacts.WakeAhead.Milliseconds())) {
		if err != nil || stopping() {
			return errors.Join(err, wakes.Wait())
		}
		if rail, known := k.held.Load(ticket.Pact); known && still[rail.(wire.Rail)] {
			continue
		}
		// An overdue pact is poked even if it is live: its timer does not follow a step of the clock.
		if ticket.At < now || !k.registry.IsLive(ticket.Pact) {
			wakes.Go(func() error {
				// The pact logs its own failure, and its row stays.
				if snapshot, err := k.registry.Report(ticket.Pact, engine.Poke{}); snapshot != nil && errors.Is(err, persistence.ErrHeld) {
					k.held.Store(ticket.Pact, snapshot.Pact.Rail)
				}
				return nil
			})
		}
	}
	return wakes.Wait()
}
