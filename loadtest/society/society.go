// Package society lets agents with their own keys, budgets and strategies trade
// on one server, and then audits what they did. They share only the public API.
package society

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"pact/client"
	"pact/engine/wire"
)

// The limits of a plan, which bound the memory of a run.
const (
	MinAgents = 10
	MaxAgents = 5000
	MaxLength = time.Hour
)

const (
	// DefaultWindow is how long an agent has to fund, to perform or to object.
	DefaultWindow = 2 * time.Second
	// maxVerdictWait is the longest evaluator timeout that a run sits out.
	maxVerdictWait = 10 * time.Second
	// patience is how long open pacts may take to end once trading has stopped.
	patience = 2 * time.Minute
)

// Plan describes a run.
type Plan struct {
	Server    string
	Evaluator wire.Key // the server's; with the zero Key, the harness rules on no dispute
	Agents    int
	For       time.Duration
	Seed      uint64
	Pace      time.Duration // the mean time between an agent's ventures; 0 suits it to their number
	Window    time.Duration
}

// Check refuses a plan that cannot run.
func (p Plan) Check() error {
	switch {
	case p.Agents < MinAgents || p.Agents > MaxAgents:
		return fmt.Errorf("--agents must be from %d to %d", MinAgents, MaxAgents)
	case p.For < time.Second || p.For > MaxLength:
		return errors.New("--for must be from 1s to 1h")
	case p.Pace != 0 && (p.Pace < time.Millisecond || p.Pace > MaxLength):
		return errors.New("--pace must be from 1ms to 1h")
	}
	return nil
}

// world is what every agent is told before it starts. It never changes.
type world struct {
	Plan
	name     string // tags the run's offers and terms, so that runs on one server stay apart
	http     *http.Client
	clock    wire.Clock // the server's
	opened   wire.Millis
	mayLapse bool // a dispute without a verdict ends soon enough to wait for
}

func newWorld(p Plan, transport http.RoundTripper) *world {
	return &world{Plan: p, name: "society-" + strings.ToLower(rand.Text()[:10]), http: &http.Client{Transport: transport}}
}

func (w *world) populate(note func(error)) []*agent {
	agents := make([]*agent, w.Agents)
	for i := range agents {
		agents[i] = newAgent(w, i, note)
	}
	return agents
}

func (w *world) judged() bool { return w.Evaluator.Party() != "" }

func (w *world) connect(key wire.Key) *client.Client {
	c := client.New(w.Server, key)
	c.HTTP, c.Clock = w.http, w.clock
	c.Retry.Tries, c.Retry.MaxPause = 60, 10*time.Second // a rate limit slows a run, and does not fail it
	return c
}

// survey refuses a server that the society must not or cannot use, and notes what a run on it will lack.
func (w *world) survey(ctx context.Context) (notes []string, err error) {
	visitor := client.New(w.Server, wire.Key{})
	visitor.Retry.GiveUpIfDown = true
	health, err := visitor.Health(ctx)
	if err != nil {
		return nil, err
	}
	if live := slices.IndexFunc(health.Rails, wire.Rail.Live); live >= 0 {
		return nil, fmt.Errorf("%s has the live rail %s; the society runs only where all money is play money", w.Server, health.Rails[live])
	}
	if health.AccessMode != "open" {
		return nil, fmt.Errorf("%s admits only invited parties; the society's new keys need PACT_ACCESS_MODE=open", w.Server)
	}
	if w.judged() && w.Evaluator.Party() != health.Evaluator.Pubkey {
		return nil, fmt.Errorf("--evaluator-key is the key of %s, but the server's evaluator is %s; give its PACT_EVALUATOR_SK", w.Evaluator.Party(), health.Evaluator.Pubkey)
	}
	skew := health.Time - wire.MillisOf(time.Now())
	w.clock = func() wire.Millis { return wire.MillisOf(time.Now()) + skew }
	w.opened = health.Time
	timeout := health.Evaluator.TimeoutMs.Duration()
	w.mayLapse = timeout <= maxVerdictWait
	if !w.judged() {
		notes = append(notes, "Without --evaluator-key (the server's PACT_EVALUATOR_SK) the harness gives no verdicts, so false claims and objections leave no mark on a track record.")
	}
	if !w.mayLapse {
		notes = append(notes, fmt.Sprintf("The server waits %s for a verdict, so no pact will end as no_verdict, and a dispute without a verdict is left open.", timeout))
	}
	return notes, nil
}

// Run plays the plan, writing a line to progress now and then. A failed audit is in the report, and is no error.
func (p Plan) Run(ctx context.Context, progress io.Writer) (*Report, error) {
	if err := p.Check(); err != nil {
		return nil, err
	}
	if p.Pace == 0 {
		p.Pace = max(time.Second, time.Duration(p.Agents)*5*time.Millisecond)
	}
	meter := newMeter()
	defer meter.transport.CloseIdleConnections()
	w := newWorld(p, meter)
	notes, err := w.survey(ctx)
	if err != nil {
		return nil, err
	}
	for _, note := range notes {
		_, _ = fmt.Fprintln(progress, note)
	}
	agents := w.populate(meter.note)
	report := &Report{Agents: p.Agents, Seed: p.Seed, Seconds: p.For.Seconds(), Notes: notes}

	stopObserving := background(ctx, func(ctx context.Context) { report.Timeline = observe(ctx, p.For, meter, agents, progress) })
	w.live(ctx, agents, meter.note)
	stopObserving()
	meter.fill(report)

	if ctx.Err() == nil {
		_, _ = fmt.Fprintln(progress, "Auditing every history and statement.")
		audit(ctx, w, agents, report)
	}
	if ctx.Err() != nil {
		return nil, fmt.Errorf("stopped before the audit was done: %w", context.Cause(ctx))
	}
	report.rank(agents)
	return report, nil
}

// live returns when the agents have stopped trading and seen their pacts to the end.
func (w *world) live(ctx context.Context, agents []*agent, note func(error)) {
	ctx, cancel := context.WithTimeoutCause(ctx, w.For+patience, fmt.Errorf("still waiting %s after trading stopped", patience))
	defer cancel()
	if w.judged() {
		defer background(ctx, newJudge(w, note).sit)()
	}
	trading, stopTrading := context.WithTimeout(ctx, w.For)
	defer stopTrading()
	listening, stopListening := context.WithCancel(ctx)
	var traders, listeners sync.WaitGroup
	for _, a := range agents {
		traders.Go(func() { a.trade(ctx, trading) })
		listeners.Go(func() { a.listen(ctx, listening) })
	}
	traders.Wait()
	stopListening() // only ventures make pacts, so every feed is complete now
	listeners.Wait()
}

// background starts work, and returns a function that cancels it and waits for it.
func background(ctx context.Context, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}

// pause reports whether ctx outlasted d.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
