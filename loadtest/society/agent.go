package society

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"pact/client"
	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
)

// Strategy is how an agent behaves once it is in a pact.
type Strategy string

// The strategies.
const (
	Honest  Strategy = "honest"
	Shirker Strategy = "shirker"
	Forger  Strategy = "forger"
	Griefer Strategy = "griefer"
	Ghost   Strategy = "ghost"
)

var (
	strategies = []Strategy{Honest, Shirker, Forger, Griefer, Ghost}
	// population is the mix in every ten agents.
	population = []Strategy{Honest, Shirker, Honest, Forger, Honest, Griefer, Honest, Ghost, Honest, Honest}
)

// Habit says what an agent with the strategy does.
func (s Strategy) Habit() string {
	return map[Strategy]string{
		Honest:  "delivers, checks, and objects only with cause",
		Shirker: "takes on work and never delivers",
		Forger:  "delivers junk or half, and claims every pot",
		Griefer: "objects without cause, hoping for a refund",
		Ghost:   "often fails to fund, and never answers a proposal",
	}[s]
}

const (
	usdc money.Amount = 1_000_000
	// maxVentures is how many pacts of its own seeking an agent has at once.
	maxVentures = 4
)

type agent struct {
	*client.Client
	world    *world
	strategy Strategy
	dice     *rand.Rand // for trade alone
	feedDice *rand.Rand // for listen alone
	books    *books
	gifts    chan gift // received, and not passed on yet
	note     func(error)
}

// newAgent seeds all but the key: a key from an earlier run would bring its track record along.
func newAgent(w *world, index int, note func(error)) *agent {
	dice := rand.New(rand.NewPCG(w.Seed, uint64(index)))
	return &agent{
		Client: w.connect(wire.NewKey()), world: w, strategy: population[index%len(population)],
		dice: dice, feedDice: fork(dice), books: newBooks(money.Amount(50+dice.IntN(101)) * usdc),
		gifts: make(chan gift, maxVentures), note: note,
	}
}

// fork gives a goroutine dice of its own, so that its timing does not change the others' throws.
func fork(dice *rand.Rand) *rand.Rand { return rand.New(rand.NewPCG(dice.Uint64(), dice.Uint64())) }

func between(dice *rand.Rand, low, high float64) float64 { return low + (high-low)*dice.Float64() }

func scale(amount money.Amount, factor float64) money.Amount {
	return money.Amount(float64(amount) * factor)
}

// trade offers the agent's work, and starts ventures until trading ends. It returns when they have ended.
func (a *agent) trade(ctx, trading context.Context) {
	var ventures sync.WaitGroup
	defer ventures.Wait()
	think := func() bool { return pause(trading, time.Duration(between(a.dice, 0, 2)*float64(a.world.Pace))) }
	if !pause(trading, time.Duration(a.dice.Int64N(int64(a.world.Pace)))) {
		return
	}
	a.note(a.advertise(ctx, a.dice))
	busy := make(chan struct{}, maxVentures)
	for think() {
		dice := fork(a.dice)
		select {
		case <-trading.Done():
		case busy <- struct{}{}:
			ventures.Go(func() {
				a.note(a.venture(ctx, dice))
				<-busy
			})
		}
	}
}

func (a *agent) venture(ctx context.Context, dice *rand.Rand) error {
	throw := dice.IntN(100)
	switch {
	case throw < 55:
		return a.buy(ctx, dice)
	case throw < 75:
		return a.gamble(ctx, dice, game)
	case throw < 92:
		return a.gamble(ctx, dice, lottery)
	}
	return a.give(ctx, dice)
}

// listen follows the agent's feed for pacts that others make with it. When listening ends it reads what is left.
func (a *agent) listen(ctx, listening context.Context) {
	var answers sync.WaitGroup
	defer answers.Wait()
	seen := map[wire.PactID]bool{}
	for cursor := ""; ctx.Err() == nil; {
		poll, wait, last := listening, 5*time.Second, listening.Err() != nil
		if last {
			poll, wait = ctx, 0
		}
		feed, err := a.Feed(poll, a.Party(), cursor, wait)
		if err != nil && poll.Err() != nil {
			continue
		}
		if err != nil || last && len(feed.Changes) == 0 {
			a.note(err)
			return
		}
		cursor = feed.NextCursor
		for _, change := range feed.Changes {
			if !seen[change.PactID] && !a.books.has(change.PactID) {
				seen[change.PactID] = true
				dice := fork(a.feedDice)
				answers.Go(func() { a.note(a.answer(ctx, dice, change.PactID)) })
			}
		}
	}
}

func (a *agent) answer(ctx context.Context, dice *rand.Rand, id wire.PactID) error {
	record, err := a.Get(ctx, id)
	if err != nil {
		return fmt.Errorf("reading %s from the feed: %w", id, err)
	}
	d, ours := a.dealOf(record.Pact, dice)
	switch {
	case !ours || d.Creator == a.Party():
		return nil
	case d.terms.Kind == job:
		return d.play(ctx, d.sell)
	case d.terms.Kind == chain:
		return d.play(ctx, d.receive)
	}
	return nil // a table that the agent has just joined
}

// weigh returns the expected profit of a pact with other, which brings gain if other behaves and loss if not.
func (a *agent) weigh(ctx context.Context, other wire.PartyID, gain, loss money.Amount) (money.Amount, error) {
	profile, err := a.Profile(ctx, other)
	if err != nil {
		return 0, fmt.Errorf("reading a track record: %w", err)
	}
	risk := riskOf(profile.Rails[wire.Mock])
	return scale(gain, 1-risk) - scale(loss, risk), nil
}

// riskOf estimates the chance that a party misbehaves. A stranger's is a tenth. A fault
// weighs as several pacts, since a party has the chance to cheat in only some of its roles.
func riskOf(record engine.TrackRecord) float64 {
	faults := 5*(record.FailedToDeliver+record.Disputes.Lost+record.Disputes.Split) + record.Endings.Unfunded
	return min(1, (float64(faults)+0.3)/(float64(record.Pacts)+3))
}
