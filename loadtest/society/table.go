package society

import (
	"context"
	"fmt"
	"math/rand/v2"

	"pact/client"
	"pact/engine"
	"pact/engine/money"
	"pact/engine/offers"
	"pact/engine/wire"
)

// A table is a game or a lottery: a pact with open slots, and an offer that points to it.

const (
	lotterySlots                   = 4
	lotteryRake  money.BasisPoints = 500
	tableWatch   wire.Millis       = 200
)

// gamble joins a table that is open or soon opens, and otherwise hosts one.
func (a *agent) gamble(ctx context.Context, dice *rand.Rand, k kind) error {
	tags := []string{a.world.name, string(k)}
	// A bet wins nothing on average. Agents make it for a thrill, which sways the choice and is no part of wealth.
	thrill := between(dice, 0.1, 0.6)
	tables, err := a.sample(ctx, dice, tags, offersCompared)
	if err != nil {
		return err
	}
	if len(tables) == 0 {
		page, err := a.WatchOffers(ctx, client.OfferFilter{Tags: tags, Limit: offersCompared}, tableWatch)
		if err != nil {
			return fmt.Errorf("watching offers: %w", err)
		}
		tables = page.Offers
	}
	for _, table := range tables {
		record, err := a.Get(ctx, table.PactID)
		if err != nil {
			return fmt.Errorf("reading the pact of %s: %w", table.ID, err)
		}
		d, ours := a.dealOf(record.Pact, dice)
		if !ours || d.Rail.Live() || d.State != engine.Created || d.Creator == a.Party() {
			continue
		}
		bet := d.OpenSlots.Deposit.Amount
		profit, err := a.weigh(ctx, d.Creator, scale(bet, thrill), bet)
		if err != nil {
			return err
		}
		if profit > 0 && a.books.open(d.ID) {
			return d.play(ctx, d.join)
		}
	}
	return a.host(ctx, dice, k, tags)
}

func (d *deal) join(ctx context.Context) error {
	if active, err := d.enter(ctx); !active {
		return err
	}
	if d.terms.Kind == game {
		return d.playGuest(ctx)
	}
	return d.review(ctx)
}

func (a *agent) host(ctx context.Context, dice *rand.Rand, k kind, tags []string) error {
	bet, secret := scale(usdc, between(dice, 0.2, 1)), fmt.Sprintf("%016x%016x", dice.Uint64(), dice.Uint64())
	spec := engine.Spec{
		Parties: []engine.PartySpec{place(a.Party(), bet, bondFor(bet))}, Proposer: engine.AnyProposer, MinParties: new(2),
		OpenSlots: &engine.SlotsSpec{Count: 1, Deposit: engine.StakeOf(bet), Bond: engine.StakeOf(bondFor(bet))},
	}
	if k == lottery {
		spec.Parties[0] = place(a.Party(), 0, bondFor(lotterySlots*bet))
		spec.Proposer, spec.MinParties, spec.OpenSlots.Count = a.Party(), new(3), lotterySlots
	}
	d, err := a.create(ctx, dice, terms{Kind: k, Commitment: wire.Sum([]byte(secret))}, spec)
	if err != nil {
		return err
	}
	return d.play(ctx, func(ctx context.Context) error {
		if active, err := d.fill(ctx, offers.Offer{Tags: tags, Text: fmt.Sprintf("A %s for %s", k, bet)}); !active {
			return err
		}
		if k == game {
			return d.playHost(ctx, secret)
		}
		return d.claim(ctx, d.terms.fair(d.Pact, []string{secret}), engine.Evidence{Note: secret})
	})
}

// fill funds a table and advertises it for as long as it is open. It reports whether the table became active.
func (d *deal) fill(ctx context.Context, offer offers.Offer) (active bool, err error) {
	if funded, err := d.fund(ctx); !funded {
		return false, err
	}
	offer.PactID, offer.ExpiresAt = d.ID, d.me.Clock()+wire.Millis(patience.Milliseconds())
	listing, err := d.me.PublishOffer(ctx, offer)
	if err != nil {
		return false, err
	}
	if err := d.awaitActivation(ctx); err != nil {
		return false, err
	}
	_, err = d.me.RetractOffer(ctx, listing.ID)
	return err == nil && d.State == engine.Active, err
}

func (t terms) opens(secret string) bool { return wire.Sum([]byte(secret)) == t.Commitment }

func (t terms) fairDraw(p *engine.Pact, exhibits []string) []engine.Share {
	if len(exhibits) == 0 || !t.opens(exhibits[0]) {
		return nil
	}
	players, seed := p.Parties[1:], []byte(exhibits[0])
	for _, player := range players {
		seed = append(seed, player.Party...)
	}
	winner := players[rand.New(rand.NewChaCha8(wire.Sum(seed))).IntN(len(players))]
	return []engine.Share{{Party: winner.Party, BP: money.Whole - lotteryRake}, {Party: p.Creator, BP: lotteryRake}}
}
