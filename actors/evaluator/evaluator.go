// Package evaluator holds the actor that takes each dispute to a verdict, or to the operator.
package evaluator

import (
	"errors"
	"math"
	"sync"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"pact/actors/evaluator/fetch"
	"pact/actors/evaluator/judge"
	"pact/actors/pacts"
	"pact/actors/supervise"
	"pact/engine"
	"pact/engine/wire"
	"pact/persistence"
	"pact/persistence/blobs"
	"pact/sandbox"
)

// How many jobs may run at once. Live money has places of its own, so no mock dispute is ever ahead of it.
const (
	LivePlaces = 4
	MockPlaces = 2
	// A job that only stores a referral waits for nothing but a commit, which many can share.
	referralPlaces = 64
)

const (
	sweepEvery = 10 * time.Second
	// No listener hears of a commit that was stored but reported as failed. Its dispute waits this long at most.
	rereadEvery = 5 * time.Minute
)

// Config is what an Evaluator works with.
type Config struct {
	Store   persistence.Store
	Pacts   *pacts.Registry
	Blobs   *blobs.Store
	Runner  sandbox.Runner // nil without a sandbox
	Judge   judge.Judge
	Fetcher *fetch.Fetcher
	Keys    map[wire.PartyID]wire.Key // every key that an open pact has pinned
	Clock   wire.Clock

	MockBlobBudget int64 // shared with the uploads to mock pacts
	// MockHearingsPerDay bounds what strangers can make a paid judge cost. Further disputes go to the operator.
	MockHearingsPerDay int
}

type lane = supervise.Pool[wire.PactID]

// Evaluator works off engine.QueueVerdicts.
type Evaluator struct {
	Config
	supervisor            *supervise.Supervisor
	live, mock, referrals *lane
	sweptAt               time.Time // when the lanes were last offered every stored job

	mutex sync.Mutex
	tries map[wire.PactID]try // of the jobs that are running, or waiting for a retry

	verdicts, outages *metrics.Counter
}

// New returns an evaluator that listens to the registry. Start it once every listener is in place.
func New(system *supervise.System, config Config) *Evaluator {
	e := &Evaluator{
		Config: config, supervisor: system.Supervisor("evaluator"), tries: map[wire.PactID]try{},
		verdicts: system.Metrics.NewCounter("pact_evaluator_verdicts_total"),
		outages:  system.Metrics.NewCounter("pact_evaluator_failures_total"),
	}
	newLane := func(places int, byPot bool) *lane {
		return supervise.NewPool(e.supervisor, supervise.Work[wire.PactID]{Places: places, Weighted: byPot, Run: e.run, Failed: e.failed})
	}
	// In the order of coming alone, slow disputes over a cent each could hold any other up until its verdictBy.
	e.live, e.mock, e.referrals = newLane(LivePlaces, true), newLane(MockPlaces, false), newLane(referralPlaces, false)
	e.Pacts.Listen(e.hear)
	return e
}

// Start picks up the jobs that an earlier run of the server left. What stop interrupts stays in the store.
func (e *Evaluator) Start() (stop func()) {
	sweeper := e.supervisor.Every(sweepEvery, e.sweep)
	return func() {
		sweeper.Stop()
		var stops sync.WaitGroup
		for _, l := range e.lanes() {
			stops.Go(l.Stop)
		}
		stops.Wait()
	}
}

func (e *Evaluator) lanes() []*lane { return []*lane{e.live, e.mock, e.referrals} }

func (e *Evaluator) laneOf(pact *engine.Pact) *lane {
	switch {
	case e.nothingToGoBy(pact):
		return e.referrals
	case pact.Rail.Live():
		return e.live
	default:
		return e.mock
	}
}

func (e *Evaluator) enqueue(pact *engine.Pact) {
	e.laneOf(pact).AddWeighted(pact.ID, uint64(pact.Pot()))
}

func (e *Evaluator) hear(change *persistence.Change) {
	pact := change.After.Pact
	switch was := change.Before != nil && change.Before.Pact.Judging(); {
	case !was && pact.Judging():
		e.enqueue(pact)
	case was && !pact.Judging():
		e.laneOf(pact).Interrupt(pact.ID)
	}
}

// sweep reads the stored queue seldom, unless the lanes have turned a job away, since referrals lie in it for hours.
func (e *Evaluator) sweep(stopping func() bool) error {
	for _, l := range e.lanes() {
		if l.Overflowed() {
			e.sweptAt = time.Time{}
		}
	}
	if time.Since(e.sweptAt) < rereadEvery {
		return nil
	}
	for ticket, err := range persistence.EachDue(e.Store, engine.QueueVerdicts, math.MaxInt64) {
		if err != nil || stopping() {
			return err
		}
		// A pact that cannot be read must not hide those behind it. Its job reports the fault.
		if pact, _, err := e.load(ticket.Pact); err != nil {
			e.mock.Add(ticket.Pact)
		} else if pact != nil {
			e.enqueue(pact)
		}
	}
	e.sweptAt = time.Now()
	return nil
}

// load returns a pact and its case, or no pact if there is nothing left for a job to do.
func (e *Evaluator) load(id wire.PactID) (*engine.Pact, persistence.Case, error) {
	kept, err := e.Store.Case(id)
	if err != nil || kept.Referred() {
		return nil, kept, err
	}
	snapshot, err := e.Pacts.Read(id)
	if err != nil || !snapshot.Pact.Judging() {
		return nil, kept, err
	}
	return snapshot.Pact, kept, nil
}

func (e *Evaluator) failed(id wire.PactID, err error) {
	if errors.Is(err, persistence.ErrHeld) { // the hold has an alert of its own
		e.note(id, try{Queued, err.Error()})
		return
	}
	e.outages.Inc()
	e.note(id, try{Retrying, err.Error()})
	e.supervisor.Log.Warn("judging failed and will be tried again", "pact", id, "error", err)
}
