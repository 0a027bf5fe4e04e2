package scale

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"pact/engine"
	"pact/engine/wire"
	"pact/loadtest/bench"
)

const lotteries = 5

// glance is the little that a wait needs of a pact.
type glance struct {
	State   engine.State `json:"state"`
	Version uint64       `json:"version"`
	FundBy  wire.Millis  `json:"fundBy"`
	Payouts []payout     `json:"payouts"`
}

type payout struct {
	Status engine.PayoutStatus `json:"status"`
}

func (g glance) ended() bool { return g.State.Ended() }

func (g glance) paid() bool {
	return g.ended() && !slices.ContainsFunc(g.Payouts, func(p payout) bool { return p.Status != engine.Paid })
}

// await long-polls a pact until done is true of it.
func await(ctx context.Context, c bench.Caller, id string, done func(glance) bool) (glance, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var record struct {
		Pact glance `json:"pact"`
	}
	for ctx.Err() == nil {
		answer, err := c.Get(fmt.Sprintf("/pacts/%s?afterVersion=%d&waitMs=2000", id, record.Pact.Version))
		if err == nil {
			err = json.Unmarshal(answer, &record)
		}
		if err != nil || done(record.Pact) {
			return record.Pact, err
		}
	}
	return record.Pact, fmt.Errorf("pact %s is still %s: %w", id, record.Pact.State, ctx.Err())
}

// deadlines lets half-funded pacts lapse, and times each from its deadline until a long poll hears of it.
func (r *run) deadlines(ctx context.Context) error {
	const apart, shortest = time.Millisecond, 2 * time.Second
	first := time.Now().Add(shortest + time.Duration(r.Deadlines)*apart) // leaves time to create them all
	ids := make([]string, r.Deadlines)
	err := r.each(ctx, len(ids), func(c bench.Caller, i int) error {
		window := max(time.Until(first.Add(time.Duration(i)*apart)), shortest)
		buyer := r.keys[1+i%(parties-1)]
		pact, err := c.Create(buyer, saleOf(buyer, r.keys[0], engine.WindowsSpec{Fund: new(wire.Millis(window.Milliseconds()))}))
		if err == nil {
			ids[i] = pact.ID
			_, err = c.Act(buyer, pact, wire.ActionFund, struct{}{})
		}
		return err
	})
	if err != nil {
		return err
	}
	late, due := make([]time.Duration, len(ids)), make([]wire.Millis, len(ids))
	err = r.each(ctx, len(ids), func(c bench.Caller, i int) error {
		pact, err := await(ctx, c, ids[i], glance.ended)
		late[i], due[i] = time.Since(time.UnixMilli(int64(pact.FundBy))), pact.FundBy
		return err
	})
	if err != nil {
		return err
	}
	r.note(fmt.Sprintf("%d fell due within", len(ids)), (slices.Max(due) - slices.Min(due)).Duration().Seconds(), "s")
	r.noteTime("lateness as a long poll sees it, p50", bench.Percentile(late, 50))
	r.noteTime("lateness as a long poll sees it, p99", bench.Percentile(late, 99))
	return nil
}

func (r *run) lottery(ctx context.Context) error {
	c, err := bench.Dial(r.server.URL)
	if err != nil {
		return err
	}
	defer c.Close()
	// New keys, so that a kept store's pages do not fill up with these large pacts.
	keys := make([]wire.Key, 1+r.Entrants)
	for i := range keys {
		keys[i] = wire.NewKey()
	}
	times := make([]time.Duration, lotteries)
	for i := range times {
		start := time.Now()
		if err := r.playLottery(ctx, c, keys[0], keys[1:]); err != nil {
			return err
		}
		times[i] = time.Since(start)
	}
	r.noteTime(fmt.Sprintf("%d parties, creation to the last payout, median", r.Entrants+1), bench.Percentile(times, 50))
	return nil
}

// playLottery has every entrant fund and cosign. Each has a bond, so each is paid.
func (r *run) playLottery(ctx context.Context, c bench.Caller, operator wire.Key, entrants []wire.Key) error {
	pact, err := c.Create(operator, &engine.Spec{
		Rail: wire.Mock, Proposer: operator.Party(), Terms: newTerms(),
		Parties:   []engine.PartySpec{{Party: operator.Party(), Deposit: engine.StakeOf(0), Bond: engine.StakeOf(bond)}},
		OpenSlots: &engine.SlotsSpec{Count: len(entrants), Deposit: engine.StakeOf(price), Bond: engine.StakeOf(bond)},
	})
	if err != nil {
		return err
	}
	for _, round := range []struct {
		by      []wire.Key
		action  wire.Action
		content any
	}{
		{[]wire.Key{operator}, wire.ActionFund, struct{}{}},
		{entrants, wire.ActionFund, struct{}{}},
		{[]wire.Key{operator}, wire.ActionPropose, allTo(entrants[0])},
		{entrants, wire.ActionCosign, struct{}{}},
	} {
		if err := r.each(ctx, len(round.by), func(c bench.Caller, i int) error {
			return c.ReadAndAct(round.by[i], pact.ID, round.action, round.content)
		}); err != nil {
			return err
		}
	}
	end, err := await(ctx, c, pact.ID, glance.paid)
	if err == nil && len(end.Payouts) <= len(entrants) {
		return fmt.Errorf("pact %s made %d payouts to %d parties", pact.ID, len(end.Payouts), len(entrants)+1)
	}
	return err
}
