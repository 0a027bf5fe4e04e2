package scale

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"pact/engine/wire"
	"pact/loadtest/bench"
)

// pages reads pages of the default size, one at a time, each about another party, group or place in the store.
func (r *run) pages(ctx context.Context) error {
	c, err := bench.Dial(r.server.URL)
	if err != nil {
		return err
	}
	defer c.Close()
	if _, err := c.Get("/offers"); err != nil { // waits until the offers are loaded
		return err
	}
	var (
		hub    = func() any { return r.keys[0].Party() }
		party  = func() any { return r.anyParty() }
		group  = func() any { return groupName(rand.IntN(groups)) }
		cursor = func() any { return 1 + rand.IntN(r.report.Pacts) }
		tag    = func() any { return rand.IntN(tags) }
		word   = func() any { return rand.IntN(words) }
	)
	type blanks []func() any
	for _, kind := range []struct {
		name, path string
		blanks     blanks
	}{
		{"newest pacts", "/pacts", nil},
		{"deep cursor", "/pacts?cursor=%d", blanks{cursor}},
		{"party", "/pacts?party=%s", blanks{party}},
		{"busy party, deep cursor", "/pacts?party=%s&cursor=%d", blanks{hub, cursor}},
		{"creator", "/pacts?creator=%s", blanks{party}},
		{"group", "/pacts?groupId=%s", blanks{group}},
		{"common state", "/pacts?state=ACTIVE&cursor=%d", blanks{cursor}},
		{"rare state", "/pacts?state=PROPOSED", nil},
		{"state that no pact has", "/pacts?state=DISPUTED", nil},
		{"party and state", "/pacts?party=%s&state=ACTIVE", blanks{party}},
		{"busy party and rare state", "/pacts?party=%s&state=PROPOSED", blanks{hub}},
		{"busy party and creator", "/pacts?party=%s&creator=%s", blanks{hub, party}},
		{"busy party and group", "/pacts?party=%s&groupId=%s", blanks{hub, group}},
		{"offers by tag", "/offers?tags=tag%d", blanks{tag}},
		{"offers by words", "/offers?q=report+word%d", blanks{word}},
		{"track record", "/parties/%s", blanks{party}},
		{"busy party's track record", "/parties/%s", blanks{hub}},
		{"statement", "/parties/%s/ledger", blanks{party}},
		{"busy party's statement", "/parties/%s/ledger", blanks{hub}},
		{"feed", "/parties/%s/feed", blanks{party}},
	} {
		times := make([]time.Duration, r.Reads)
		for i := range times {
			var values []any
			for _, blank := range kind.blanks {
				values = append(values, blank())
			}
			sent := time.Now()
			if _, err := c.Get(fmt.Sprintf(kind.path, values...)); err != nil {
				return err
			}
			if times[i] = time.Since(sent); ctx.Err() != nil {
				return ctx.Err()
			}
		}
		r.noteTime(kind.name+", p99", bench.Percentile(times, 99))
	}
	return nil
}

// anyParty picks one that has pacts, and is not the hub.
func (r *run) anyParty() wire.PartyID {
	return r.keys[1+rand.IntN(min(parties-1, r.report.Pacts))].Party()
}
