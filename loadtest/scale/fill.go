package scale

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"pact/client"
	"pact/engine"
	"pact/engine/money"
	"pact/engine/offers"
	"pact/engine/wire"
	"pact/loadtest/bench"
)

const (
	// countFile marks a folder as ours, and says how far it is filled.
	countFile = "scale-pacts"
	fillStep  = 50_000
	callers   = 200

	// The mix. Party 0, the hub, sells in one pact of ten.
	parties       = 10_000
	groups        = 500
	hubEvery      = 10
	groupEvery    = 4
	activeEvery   = 11
	proposedEvery = 4999
	settledEvery  = 101 // beside the open ones
	offerEvery    = 50

	tags  = 20
	words = 1000

	price money.Amount = 100_000
	bond  money.Amount = 10_000
)

var longWindows = engine.WindowsSpec{Fund: new(engine.MaxWindow), Perform: new(engine.MaxWindow), Object: new(engine.MaxWindow)}

// population derives its keys, so that a later run knows who is in a kept folder.
func population() []wire.Key {
	keys := make([]wire.Key, parties)
	for i := range keys {
		keys[i] = wire.KeyFromSeed(wire.Sum(fmt.Append(nil, "pact load scale ", i)))
	}
	return keys
}

// claim returns how many pacts dir was filled with. It refuses a folder that holds anything else.
func claim(dir string) (int, error) {
	text, err := os.ReadFile(filepath.Join(dir, countFile))
	if err == nil {
		return strconv.Atoi(string(text))
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return 0, err
	}
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		return 0, errors.Join(fmt.Errorf("--data must be an empty folder or one that this command filled, and %s is neither", dir), err)
	}
	return 0, noteCount(dir, 0)
}

func noteCount(dir string, count int) error {
	return os.WriteFile(filepath.Join(dir, countFile), []byte(strconv.Itoa(count)), 0o600)
}

// fill adds open pacts until there are that many. An interrupted fill goes on from its last step.
func (r *run) fill(ctx context.Context, wanted int) error {
	for r.report.Pacts < wanted {
		from, count, start := r.report.Pacts, min(fillStep, wanted-r.report.Pacts), time.Now()
		if err := r.each(ctx, count, func(c bench.Caller, i int) error { return r.add(ctx, c, from+i) }); err != nil {
			return err
		}
		r.report.Pacts += count
		if err := noteCount(r.dir, r.report.Pacts); err != nil {
			return err
		}
		fmt.Fprintf(r.progress, "stored %d of %d pacts, %.0f a second\n", r.report.Pacts, wanted, float64(count)/time.Since(start).Seconds())
	}
	return nil
}

// each shares count jobs among many connections.
func (r *run) each(ctx context.Context, count int, job func(c bench.Caller, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for range min(callers, count) {
		group.Go(func() error {
			c, err := bench.Dial(r.server.URL)
			if err != nil {
				return err
			}
			defer c.Close()
			for i := int(taken.Add(1)) - 1; i < count && ctx.Err() == nil; i = int(taken.Add(1)) - 1 {
				if err := job(c, i); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

// add stores the nth open pact, and whatever goes with it.
func (r *run) add(ctx context.Context, c bench.Caller, n int) error {
	buyerAt := 1 + n%(parties-1)
	buyer, seller := r.keys[buyerAt], r.keys[1+(buyerAt+n/parties%(parties-2))%(parties-1)]
	if n%hubEvery == 0 {
		seller = r.keys[0]
	}
	spec, state := saleOf(buyer, seller, longWindows), engine.Created
	if n%groupEvery == 0 {
		spec.GroupID = groupName(n / groupEvery)
	}
	switch {
	case n%proposedEvery == 0:
		state = engine.Proposed
	case n%activeEvery == 0:
		state = engine.Active
	}
	if _, err := play(c, buyer, seller, spec, state); err != nil {
		return err
	}
	if n%settledEvery == 0 {
		if _, err := play(c, buyer, seller, saleOf(buyer, seller, longWindows), engine.Settled); err != nil {
			return err
		}
	}
	if n%offerEvery == 0 {
		return r.publish(ctx, buyer, n/offerEvery)
	}
	return nil
}

func groupName(n int) string { return fmt.Sprint("group", n%groups) }

func saleOf(buyer, seller wire.Key, windows engine.WindowsSpec) *engine.Spec {
	return &engine.Spec{
		Rail: wire.Mock, Proposer: seller.Party(), Terms: newTerms(), Windows: windows,
		Parties: []engine.PartySpec{
			{Party: buyer.Party(), Deposit: engine.StakeOf(price), Bond: engine.StakeOf(bond)},
			{Party: seller.Party(), Deposit: engine.StakeOf(0), Bond: engine.StakeOf(bond)},
		},
	}
}

// newTerms are as long as those of the trade benchmark, and as hard to compress.
func newTerms() []byte {
	return fmt.Appendf(nil, `{"spec":"%.117s"}`, rand.Text()+rand.Text()+rand.Text()+rand.Text()+rand.Text())
}

func allTo(party wire.Key) engine.ProposeCall {
	return engine.ProposeCall{
		Evidence:     []engine.Evidence{{Note: "delivered"}},
		Distribution: []engine.Share{{Party: party.Party(), BP: money.Whole}},
	}
}

// play creates a sale and takes it as far as state.
func play(c bench.Caller, buyer, seller wire.Key, spec *engine.Spec, state engine.State) (bench.Seen, error) {
	pact, err := c.Create(buyer, spec)
	for _, move := range []struct {
		by      wire.Key
		action  wire.Action
		content any
	}{
		{buyer, wire.ActionFund, struct{}{}},
		{seller, wire.ActionFund, struct{}{}},
		{seller, wire.ActionPropose, allTo(seller)},
		{buyer, wire.ActionCosign, struct{}{}},
	} {
		if err != nil || pact.State == state {
			break
		}
		pact, err = c.Act(move.by, pact, move.action, move.content)
	}
	return pact, err
}

func (r *run) publish(ctx context.Context, key wire.Key, n int) error {
	seller := client.New(r.server.URL, key)
	seller.HTTP = r.http
	_, err := seller.PublishOffer(ctx, offers.Offer{
		Tags:      []string{fmt.Sprint("tag", n%tags)},
		Text:      fmt.Sprintf("A report on word%d and word%d, number %d.", n%words, n/tags%words, n),
		ExpiresAt: seller.Clock() + offers.MaxLife - wire.MaxClockSkew,
		Template: wire.MustCanonical(engine.SaleTemplate{
			Rail: wire.Mock, Price: engine.StakeOf(price), BuyerBond: engine.StakeOf(bond), SellerBond: engine.StakeOf(bond), Terms: newTerms(),
		}),
	})
	return err
}
