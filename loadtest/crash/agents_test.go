package crash

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/stretchr/testify/require"

	"pact/client"
	"pact/engine"
	"pact/engine/money"
	"pact/engine/refusal"
	"pact/engine/wire"
)

// shortWindow is the length of the phase in which a pair walks away. Every other phase lasts an hour or more.
const shortWindow wire.Millis = 700

// pair is a buyer and a seller that play one pact after another.
type pair struct {
	buyer, seller *client.Client
	random        *rand.Rand
}

type move func(ctx context.Context, id wire.PactID) (engine.Record, error)

// play returns only with an error, which the kill causes at the latest.
func (p pair) play(ctx context.Context) error {
	for {
		windows, moves := p.pickStory()
		created, err := p.buyer.Create(ctx, p.spec(windows))
		if err != nil {
			return err
		}
		for _, move := range moves {
			_, err := move(ctx, created.Pact.ID)
			if windows.Fund != nil && refusal.CodeOf(err) == refusal.WrongState {
				break // a busy machine may miss the short window
			}
			if err != nil {
				return err
			}
		}
	}
}

func (p pair) pickStory() (engine.WindowsSpec, []move) {
	buyer, seller, short := p.buyer, p.seller, new(shortWindow)
	switch p.random.IntN(6) {
	case 0:
		return engine.WindowsSpec{Fund: short}, []move{buyer.Fund}
	case 1:
		return engine.WindowsSpec{Perform: short}, []move{buyer.Fund, seller.Fund}
	case 2:
		return engine.WindowsSpec{Object: short}, []move{buyer.Fund, seller.Fund, p.propose}
	case 3:
		return engine.WindowsSpec{}, []move{buyer.Fund, buyer.Withdraw, seller.Fund, buyer.Fund, p.propose, buyer.Cosign}
	case 4:
		return engine.WindowsSpec{}, []move{buyer.Fund, seller.Fund, p.upload, p.propose, buyer.Cosign}
	default:
		return engine.WindowsSpec{}, []move{buyer.Fund, seller.Fund, p.propose, buyer.Cosign}
	}
}

func (p pair) spec(windows engine.WindowsSpec) engine.Spec {
	stake := func() engine.Stake { return engine.StakeOf(1 + money.Amount(p.random.IntN(1_000_000))) }
	padding := strings.Repeat(".", p.random.IntN(5000)) // the store keeps large values in a log of their own
	return engine.Spec{
		Rail: wire.Mock,
		Parties: []engine.PartySpec{
			{Party: p.buyer.Party(), Deposit: stake(), Bond: stake()},
			{Party: p.seller.Party(), Deposit: engine.StakeOf(0), Bond: stake()},
		},
		Proposer: p.seller.Party(),
		Terms:    fmt.Appendf(nil, `{"spec":"job %d%s"}`, p.random.Uint64(), padding),
		Windows:  windows,
	}
}

func (p pair) upload(ctx context.Context, id wire.PactID) (engine.Record, error) {
	_, err := p.seller.Upload(ctx, id, strings.NewReader(strings.Repeat(id.String(), 1+p.random.IntN(2000))))
	return engine.Record{}, err
}

func (p pair) propose(ctx context.Context, id wire.PactID) (engine.Record, error) {
	back := money.BasisPoints(1 + p.random.IntN(9_999))
	return p.seller.Propose(ctx, id, engine.ProposeCall{
		Evidence:     []engine.Evidence{{Note: "delivered"}},
		Distribution: []engine.Share{{Party: p.buyer.Party(), BP: back}, {Party: p.seller.Party(), BP: 10_000 - back}},
	})
}

func (t *trial) newPair() pair {
	return pair{t.newAgent(), t.newAgent(), rand.New(rand.NewPCG(t.random.Uint64(), 0))}
}

// openPact returns a pact that waits for its seller's stake.
func (t *trial) openPact(p pair) wire.PactID {
	created, err := p.buyer.Create(t.Context(), p.spec(engine.WindowsSpec{}))
	require.NoError(t, err)
	t.step(created.Pact.ID, p.buyer.Fund)
	return created.Pact.ID
}

// settle plays an open pact until it is paid.
func (t *trial) settle(p pair, id wire.PactID) {
	t.step(id, p.seller.Fund, p.propose, p.buyer.Cosign)
	ctx, stop := context.WithTimeout(t.Context(), patience)
	defer stop()
	record, err := p.buyer.WaitUntil(ctx, id, atRest)
	require.NoError(t, err)
	require.NotEmpty(t, record.Pact.Payouts)
}

func (t *trial) step(id wire.PactID, moves ...move) {
	for _, move := range moves {
		_, err := move(t.Context(), id)
		require.NoError(t, err)
	}
}
