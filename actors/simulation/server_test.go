package simulation_test

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"pact/actors/collector"
	"pact/actors/evaluator"
	"pact/actors/funding"
	"pact/actors/keeper"
	"pact/actors/pacts"
	"pact/actors/payer"
	"pact/actors/supervise"
	"pact/engine/wire"
	"pact/persistence"
	"pact/rails"
)

// server is one run of the real actors, from a start to a crash.
type server struct {
	world *world
	disk  persistence.Store
	store faultyStore
	pacts *pacts.Registry
	desk  funding.Desk
	stop  func()
	// dead cuts the run off: nothing that it does from then on reaches the disk, the chain, the judge or a client.
	dead atomic.Bool
}

func (w *world) startServer() {
	log := slog.New(panicWatch{slog.DiscardHandler, w})
	system, err := supervise.NewSystem(log, metrics.NewSet())
	must(err)
	s := &server{world: w, disk: w.openDisk()}
	s.store = faultyStore{s.disk, s}
	chain := &rail{server: s}
	enabled := map[wire.Rail]rails.Rail{live: {Intake: chain, Outlet: chain}}

	s.pacts = pacts.NewRegistry(system, s.store, w.clock)
	payouts := payer.New(system, live, chain, s.store, s.pacts)
	attempts := collector.New(system, enabled, s.store, s.pacts)
	court := evaluator.New(system, evaluator.Config{
		Store: s.store, Pacts: s.pacts, Blobs: w.blobs, Judge: plannedJudge{s}, Clock: w.clock,
		Keys: map[wire.PartyID]wire.Key{judgeKey.Party(): judgeKey},
	})
	s.desk = funding.Desk{Pacts: s.pacts, Store: s.store, Rails: enabled, Clock: w.clock, Log: log, Bound: payouts.Bound}

	started := make(chan struct{}) // a crash can come at once
	var stops []func()
	s.stop = func() {
		<-started
		for _, stop := range stops {
			stop()
		}
		must(s.disk.Close())
	}
	w.server.Store(s)
	payouts.Start()
	attempts.Start()
	stops = []func(){keeper.Start(system, s.store, s.pacts, w.clock).Stop, court.Start(), attempts.Stop, payouts.Stop, s.pacts.Stop}
	close(started)
}

// crash ends this run at once, and starts the next after downtime.
func (s *server) crash(downtime time.Duration) {
	if s.dead.Swap(true) {
		return
	}
	s.world.note("the server crashes, for", downtime)
	s.world.crashes.Add(1)
	from := s.world.clock()
	go func() {
		s.stop()
		time.Sleep(downtime)
		if downtime > time.Minute {
			s.world.outages = append(s.world.outages, outage{from, s.world.clock()})
		}
		s.world.note("the server starts", nil)
		s.world.startServer()
	}()
}

// panicWatch fails the test on a panic that was not injected, which the supervisors would only log.
type panicWatch struct {
	slog.Handler
	world *world
}

func (panicWatch) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelError }

func (p panicWatch) Handle(_ context.Context, record slog.Record) error {
	logged := map[string]string{}
	record.Attrs(func(attr slog.Attr) bool { logged[attr.Key] = attr.Value.String(); return true })
	switch stack := logged["stack"]; {
	case stack == "":
	case logged["error"] == fmt.Sprint("panic: ", errInjected):
		p.world.panics.Add(1)
	default:
		p.world.fail(checkNoPanic, logged["error"], stack)
	}
	return nil
}

// must is for the simulation's own set-up, also on goroutines where a test cannot be stopped.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
