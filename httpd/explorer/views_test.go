package explorer

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
	"pact/rails/evm"
)

func TestATotalReadsLikeAnAmount(t *testing.T) {
	for _, amount := range []money.Amount{0, 1, 10_000, 1_500_000, 123_456_789, money.Max} {
		assert.Equal(t, amount.String(), total(money.TotalOf(amount)))
	}
}

func TestALivePactLinksToItsChain(t *testing.T) {
	payment, payout := "0x"+strings.Repeat("a", 64), "0x"+strings.Repeat("b", 64)
	pact := &engine.Pact{
		State: engine.Settled, Charter: &engine.Charter{Rail: wire.X402, Terms: []byte(`{"spec":"x"}`)},
		Payouts: []engine.Payout{{Party: "ed25519:a", Amount: 1, Status: engine.Paid, Reference: payout}},
		Memory:  engine.Memory{Receipts: []engine.Receipt{{Reference: payment}}},
	}
	on := func(network evm.Network) string {
		var page strings.Builder
		require.NoError(t, (&Explorer{Networks: map[wire.Rail]evm.Network{wire.X402: network}}).Pact(pact, 0).Write(&page))
		return page.String()
	}
	assert.Contains(t, on(evm.Base), `href="https://basescan.org/tx/`+payment)
	assert.Contains(t, on(evm.Base), `href="https://basescan.org/tx/`+payout)
	assert.NotContains(t, on(evm.Base), "play money")
	assert.Contains(t, on(evm.BaseSepolia), "play money")
	assert.NotContains(t, on(evm.Network{ChainID: 7}), `href="https:`)
}

func passing(amount money.Amount, from wire.PartyID, to ...wire.PartyID) summary {
	pact := summary{State: engine.Settled, Parties: []engine.Party{{Party: from, Confirmed: true, PaidPot: amount}}}
	for _, party := range to {
		pact.Payouts = append(pact.Payouts, engine.Payout{Party: party, Amount: amount / money.Amount(len(to))})
	}
	return pact
}

func TestTheGraphJoinsAChainAndSumsUpACrowd(t *testing.T) {
	var rows []string
	g := draw([]summary{passing(8e6, "a", "b", "c"), passing(4e6, "b", "d"), passing(5e6, "z", "p", "q", "r", "s", "t")})
	for _, row := range g.Rows {
		var boxes []string
		for _, b := range row {
			boxes = append(boxes, b.Title+" "+strings.TrimSuffix(b.Caption, ".00 USDC"))
		}
		rows = append(rows, strings.Join(boxes, ", "))
	}
	assert.Equal(t, []string{
		"a paid 8", "Settled 8", "b gets 4, c gets 4", "Settled 4", "d gets 4",
		"z paid 5", "Settled 5", "p gets 1, q gets 1, r gets 1, 2 others gets 2",
	}, rows)
	assert.Contains(t, g.Arrows, arrow{from: g.Rows[2][0], to: g.Rows[3][0], Label: "4.00 USDC"})
}
