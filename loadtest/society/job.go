package society

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/go-json-experiment/json"

	"pact/client"
	"pact/engine"
	"pact/engine/money"
	"pact/engine/offers"
	"pact/engine/wire"
)

const (
	// A line costs every seller the same to make. It sells for 2 to 3 times that, and is worth 3.5 to 5 times.
	lineCost = usdc / 10
	// sellersPerTrade keeps a search short however large the society is.
	sellersPerTrade = 10
	offersCompared  = 3
)

func bondFor(stake money.Amount) money.Amount { return stake / 4 }

func (w *world) anyTrade(dice *rand.Rand) []string {
	return []string{w.name, fmt.Sprint("trade-", dice.IntN(w.Agents/sellersPerTrade))}
}

func (a *agent) advertise(ctx context.Context, dice *rand.Rand) error {
	lines := 4 + 2*dice.IntN(4)
	price := scale(lineCost, float64(lines)*between(dice, 2, 3))
	_, err := a.PublishOffer(ctx, offers.Offer{
		Tags: a.world.anyTrade(dice), Text: fmt.Sprintf("%d lines of hashes for %s", lines, price),
		ExpiresAt: a.Clock() + wire.Millis((a.world.For + maxVerdictWait).Milliseconds()),
		Template: wire.MustCanonical(engine.SaleTemplate{
			Rail: wire.Mock, Price: engine.StakeOf(price), BuyerBond: engine.StakeOf(bondFor(price)), SellerBond: engine.StakeOf(bondFor(price)),
			Terms: a.world.write(terms{Kind: job, Lines: lines}), Windows: a.world.windows(),
		}),
	})
	return err
}

// sample returns up to count of the others' offers that have the tags, in a random order.
func (a *agent) sample(ctx context.Context, dice *rand.Rand, tags []string, count int) (found []offers.Listing, err error) {
	page, err := a.SearchOffers(ctx, client.OfferFilter{Tags: tags, Limit: 3 * sellersPerTrade})
	if err != nil {
		return nil, fmt.Errorf("searching offers: %w", err)
	}
	for _, i := range dice.Perm(len(page.Offers)) {
		if page.Offers[i].By != a.Party() && len(found) < count {
			found = append(found, page.Offers[i])
		}
	}
	return found, nil
}

// buy compares a few offers, and takes the best if it promises a profit.
func (a *agent) buy(ctx context.Context, dice *rand.Rand) error {
	lineWorth, order := scale(lineCost, between(dice, 3.5, 5)), fmt.Sprintf("%016x", dice.Uint64())
	candidates, err := a.sample(ctx, dice, a.world.anyTrade(dice), offersCompared)
	if err != nil {
		return err
	}
	var best wire.OfferID
	var bestProfit money.Amount
	for _, offer := range candidates {
		var sale engine.SaleTemplate
		malformed := json.Unmarshal(offer.Template, &sale) != nil || sale.Price.Amount == nil
		t, ours := a.world.read(sale.Terms)
		if malformed || !ours || sale.Rail.Live() {
			continue
		}
		price := *sale.Price.Amount
		profit, err := a.weigh(ctx, offer.By, lineWorth*money.Amount(t.Lines)-price, price)
		if err != nil {
			return err
		}
		if profit > bestProfit {
			best, bestProfit = offer.ID, profit
		}
	}
	if bestProfit == 0 {
		return nil
	}
	record, err := a.AcceptOffer(ctx, best, engine.AcceptCall{AcceptanceID: order, Input: order})
	if err != nil {
		return fmt.Errorf("accepting %s: %w", best, err)
	}
	d, _ := a.dealOf(record.Pact, dice)
	return d.play(ctx, func(ctx context.Context) error { return d.collect(ctx, lineWorth) })
}

// collect is the buyer's role. The right lines are its to keep, whoever gets the money.
func (d *deal) collect(ctx context.Context, lineWorth money.Amount) error {
	if funded, err := d.fund(ctx); !funded {
		return err
	}
	files, found, err := d.inspect(ctx)
	if !found {
		return err
	}
	d.me.books.addWork(lineWorth * money.Amount(d.terms.rightLines(d.Pact, files)))
	return d.respond(ctx, d.terms.fair(d.Pact, files))
}

// sell is the seller's role. It declines a buyer by not funding.
func (d *deal) sell(ctx context.Context) error {
	err := d.await(ctx, func(p *engine.Pact) bool { return p.State != engine.Created || p.Party(p.Creator).Confirmed })
	if err != nil || d.State != engine.Created {
		return err
	}
	cost := lineCost * money.Amount(d.terms.Lines)
	if profit, err := d.me.weigh(ctx, d.Creator, d.Pot()-cost, cost+bondFor(d.Pot())); profit <= 0 {
		return err
	}
	if active, err := d.enter(ctx); !active || d.me.strategy == Shirker {
		return err
	}
	made := d.terms.Lines
	if d.me.strategy == Forger {
		made = d.dice.IntN(2) * made / 2
	}
	var file strings.Builder
	for n := range made {
		file.WriteString(lineOf(d.Input, n))
	}
	file.WriteString(strings.Repeat("junk\n", d.terms.Lines-made))
	d.me.books.addWork(-lineCost * money.Amount(made))
	stored, err := d.me.Upload(ctx, d.ID, strings.NewReader(file.String()))
	if err != nil {
		return err
	}
	return d.claim(ctx, allTo(d.me.Party()), engine.Evidence{Blob: stored.Hash})
}

func lineOf(input string, n int) string {
	return fmt.Sprintln(wire.Sum(fmt.Appendf(nil, "%s %d", input, n)))
}

// rightLines grades the delivery, which is the first exhibit.
func (t terms) rightLines(p *engine.Pact, exhibits []string) (right int) {
	if len(exhibits) == 0 {
		return 0
	}
	for n, line := range strings.SplitAfter(exhibits[0], "\n") {
		if n < t.Lines && line == lineOf(p.Input, n) {
			right++
		}
	}
	return right
}

func (t terms) fairPay(p *engine.Pact, exhibits []string) []engine.Share {
	right := t.rightLines(p, exhibits)
	switch right {
	case 0:
		return nil
	case t.Lines:
		return allTo(p.Proposer)
	}
	earned := money.Whole * money.BasisPoints(right) / money.BasisPoints(t.Lines)
	return []engine.Share{{Party: p.Proposer, BP: earned}, {Party: p.Creator, BP: money.Whole - earned}}
}
