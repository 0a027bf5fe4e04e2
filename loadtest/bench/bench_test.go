package bench

import (
	"context"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/client"
	"pact/engine"
	"pact/engine/wire"
	"pact/httpd/httpdtest"
)

func TestEveryTradeSettlesAndIsPaid(t *testing.T) {
	for name, load := range map[string]Load{
		"closed loop": {Pairs: 3, For: 200 * time.Millisecond, TermsBytes: minTermsBytes},
		"fixed rate":  {Pairs: 3, For: 200 * time.Millisecond, TermsBytes: 8192, FreshKeys: true, Rate: 50},
	} {
		t.Run(name, func(t *testing.T) {
			server := httpdtest.Start(t)
			report, err := Plan{Load: load, Runs: 1, Pact: Running(server.URL)}.Run(t.Context(), io.Discard)
			require.NoError(t, err)
			figures := report.Pact.Median
			assert.Positive(t, figures.WriteP50Millis)
			assert.GreaterOrEqual(t, figures.WriteP99Millis, figures.WriteP50Millis)

			page, err := client.New(server.URL, wire.Key{}).List(t.Context(), client.Filter{Limit: 1000})
			require.NoError(t, err)
			require.GreaterOrEqual(t, len(page.Pacts), min(figures.Trades, 1000))
			creators := map[wire.PartyID]bool{}
			for _, p := range page.Pacts {
				creators[p.Creator] = true
				assert.Equal(t, engine.ReasonCosigned, p.Settlement.Reason)
				assert.Len(t, p.Terms, load.TermsBytes)
				assert.Len(t, p.Payouts, payoutsPerTrade)
				assert.Empty(t, p.PendingPayouts())
			}
			if load.FreshKeys {
				assert.Equal(t, 10, figures.Trades, "50 a second for 200 ms")
				assert.Len(t, creators, len(page.Pacts))
			} else {
				assert.LessOrEqual(t, len(creators), load.Pairs)
			}
		})
	}
}

func TestUnexpectedStatusFailsTheRun(t *testing.T) {
	server := httpdtest.Start(t)
	server.Advance(time.Hour) // every signature now looks stale
	load := Load{Pairs: 1, For: time.Second, TermsBytes: 100, Rate: 10}
	_, err := Plan{Load: load, Runs: 1, Pact: Running(server.URL)}.Run(t.Context(), io.Discard)
	assert.ErrorContains(t, err, "POST /pacts answered 401, not 200")
}

func TestBadPlansAreRefusedByName(t *testing.T) {
	for message, spoil := range map[string]func(*Plan){
		"--pairs":           func(p *Plan) { p.Load.Pairs = 0 },
		"--for":             func(p *Plan) { p.Load.For = 0 },
		"--terms-bytes":     func(p *Plan) { p.Load.TermsBytes = engine.MaxTermsBytes + 1 },
		"--rate":            func(p *Plan) { p.Load.Rate = -1 },
		"--runs":            func(p *Plan) { p.Runs = 0 },
		"http://":           func(*Plan) {},
		"hold the baseline": func(p *Plan) { p.Pact = Baseline(t.TempDir()) },
	} {
		plan := Plan{Load: Load{Pairs: 1, For: time.Second, TermsBytes: 100}, Runs: 1, Pact: Running("not a URL")}
		spoil(&plan)
		_, err := plan.Run(t.Context(), io.Discard)
		assert.ErrorContains(t, err, message)
	}
}

func TestServersAlternateAndMediansAreCompared(t *testing.T) {
	var order []string
	scripted := func(name string, rates ...float64) Target {
		return Target{name, func(context.Context, Load) (Figures, error) {
			order = append(order, name)
			return Figures{TradesPerSecond: rates[(len(order)-1)/2]}, nil
		}}
	}
	report, err := Plan{
		Load: Load{Pairs: 1, For: time.Second, TermsBytes: 100}, Runs: 3,
		Pact: scripted("pact", 900, 100, 600), Baseline: new(scripted("baseline", 200, 900, 100)),
	}.Run(t.Context(), io.Discard)
	require.NoError(t, err)
	assert.Equal(t, []string{"pact", "baseline", "pact", "baseline", "pact", "baseline"}, order)
	assert.Regexp(t, `pact +600 .*\nbaseline +200 .*\nratio +3\.00×`, report.String())
}

func TestFixedRateCountsTheWaitForAPair(t *testing.T) {
	s := schedule{start: time.Now().Add(-time.Hour), length: 2 * time.Second, rate: 1}
	for _, waited := range []time.Duration{time.Hour, time.Hour - time.Second} {
		queued, more := s.next(t.Context())
		assert.True(t, more, "a late trade is still made")
		assert.GreaterOrEqual(t, queued, waited)
	}
	_, more := s.next(t.Context())
	assert.False(t, more)
}
