package society

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"pact/client"
	"pact/engine"
	"pact/engine/wire"
)

const (
	docketInterval = 200 * time.Millisecond
	// lapseEvery is how often the judge lets a dispute time out, as an evaluator in an outage would.
	lapseEvery = 6
)

// judge rules from terms and evidence alone. It does not know who plays which strategy.
type judge struct {
	*client.Client
	world *world
	note  func(error)
}

func newJudge(w *world, note func(error)) judge { return judge{w.connect(w.Evaluator), w, note} }

// sit hears the society's disputes until ctx ends.
func (j judge) sit(ctx context.Context) {
	var hearings sync.WaitGroup
	defer hearings.Wait()
	note := func(err error) {
		if ctx.Err() == nil {
			j.note(err)
		}
	}
	heard := map[wire.PactID]bool{}
	for pause(ctx, docketInterval) {
		docket, err := j.docket(ctx)
		note(err)
		for _, p := range docket {
			t, ours := j.world.read(p.Terms)
			if !ours || !p.Judging() || heard[p.ID] {
				continue
			}
			heard[p.ID] = true
			if !j.world.mayLapse || len(heard)%lapseEvery != 2 {
				hearings.Go(func() { note(j.hear(ctx, p, t)) })
			}
		}
	}
}

// docket lists the disputes back to the society's start.
func (j judge) docket(ctx context.Context) (disputes []*engine.Pact, err error) {
	for filter := (client.Filter{State: engine.Disputed}); ; {
		page, err := j.List(ctx, filter)
		if err != nil {
			return nil, fmt.Errorf("listing disputes: %w", err)
		}
		disputes = append(disputes, page.Pacts...)
		older := slices.ContainsFunc(page.Pacts, func(p *engine.Pact) bool { return p.CreatedAt < j.world.opened })
		if filter.Cursor = page.NextCursor; older || filter.Cursor == "" {
			return disputes, nil
		}
	}
}

func (j judge) hear(ctx context.Context, p *engine.Pact, t terms) error {
	evidence := p.Proposal.Evidence
	for _, objection := range p.Objections {
		evidence = slices.Concat(evidence, objection.Evidence)
	}
	exhibits, err := exhibitsOf(ctx, j.Client, p.ID, evidence)
	if err == nil {
		_, err = j.Verdict(ctx, p.ID, t.verdict(p, exhibits))
	}
	if err != nil {
		return fmt.Errorf("judging %s: %w", p.ID, err)
	}
	return nil
}

func (t terms) verdict(p *engine.Pact, exhibits []string) engine.Verdict {
	fair := t.fair(p, exhibits)
	award := engine.Award{Shares: fair, Refund: fair == nil}
	switch {
	case proposed(p, fair):
		return engine.Verdict{Objection: engine.Rejected, Reasoning: "The evidence bears the proposal out."}
	case t.Kind == job && len(fair) > 1:
		return engine.Verdict{Objection: engine.Split, Distribution: award, Reasoning: "Only some of the lines are right."}
	}
	return engine.Verdict{Objection: engine.Upheld, Distribution: award, Reasoning: "On this evidence the terms do not give what was proposed."}
}
