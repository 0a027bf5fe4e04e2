package society

import (
	"context"
	"fmt"
	"math/rand/v2"

	"pact/client"
	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
)

const (
	firstGift = usdc / 2
	leastGift = usdc / 200
)

// gift is money to hand on within a chain.
type gift struct {
	group  string
	amount money.Amount
}

// give passes on a gift that the agent has received, or else starts a chain.
// It gives to sellers with a good record who have had no part in the chain.
func (a *agent) give(ctx context.Context, dice *rand.Rand) error {
	g := gift{fmt.Sprintf("%s-%016x", a.world.name, dice.Uint64()), firstGift}
	select {
	case g = <-a.gifts:
	default:
	}
	links, err := a.List(ctx, client.Filter{GroupID: g.group})
	if err != nil {
		return fmt.Errorf("tracing a chain: %w", err)
	}
	involved := map[wire.PartyID]bool{}
	for _, link := range links.Pacts {
		for _, party := range link.Parties {
			involved[party.Party] = true
		}
	}
	candidates, err := a.sample(ctx, dice, a.world.anyTrade(dice), offersCompared)
	if err != nil {
		return err
	}
	parties := []engine.PartySpec{place(a.Party(), g.amount, bondFor(g.amount))}
	for _, offer := range candidates {
		merit, err := a.weigh(ctx, offer.By, g.amount, g.amount)
		if err != nil {
			return err
		}
		if merit > 0 && !involved[offer.By] {
			parties, involved[offer.By] = append(parties, place(offer.By, 0, 0)), true
		}
	}
	if len(parties) == 1 {
		return nil
	}
	d, err := a.create(ctx, dice, terms{Kind: chain}, engine.Spec{Parties: parties, Proposer: a.Party(), GroupID: g.group})
	if err != nil {
		return err
	}
	return d.play(ctx, func(ctx context.Context) error {
		if active, err := d.enter(ctx); !active {
			return err
		}
		return d.claim(ctx, d.terms.fair(d.Pact, nil))
	})
}

// receive is a recipient's role. Only the honest pass their half on.
func (d *deal) receive(ctx context.Context) error {
	if err := d.review(ctx); err != nil || d.me.strategy != Honest || d.Proposal == nil || !proposed(d.Pact, d.terms.fair(d.Pact, nil)) {
		return err
	}
	if err := d.await(ctx, func(p *engine.Pact) bool { return client.PaidOut(p) || p.State == engine.Disputed }); err != nil {
		return err
	}
	if half := payoutTo(d.Pact, d.me.Party()) / 2; half >= leastGift {
		select {
		case d.me.gifts <- gift{d.GroupID, half}:
		default: // it has more to pass on than it gets round to
		}
	}
	return nil
}

func equalShares(recipients []engine.Party) []engine.Share {
	count := money.BasisPoints(len(recipients))
	shares := make([]engine.Share, count)
	for i, recipient := range recipients {
		shares[i] = engine.Share{Party: recipient.Party, BP: (money.Whole + money.BasisPoints(i)) / count}
	}
	return shares
}
