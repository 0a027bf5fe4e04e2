package scenarios

import (
	"testing"

	"github.com/stretchr/testify/require"

	"pact/client"
	"pact/engine"
	"pact/engine/money"
)

func TestDistributionChainIsPaidAndTraceable(t *testing.T) {
	s := newStage(t)
	distribute := func(group string, payer *client.Client, amount money.Amount, recipients []*client.Client, shares ...money.BasisPoints) *deal {
		spec := specOf("The deposit goes to the recipients.", payer.Party(), place(payer, amount, 0))
		spec.GroupID = group
		var distribution []engine.Share
		for i, recipient := range recipients {
			spec.Parties = append(spec.Parties, place(recipient, 0, 0))
			distribution = append(distribution, engine.Share{Party: recipient.Party(), BP: shares[i]})
		}
		d := s.create(payer, spec)
		d.fund(payer)
		require.Equal(t, engine.Active, d.State, "recipients are confirmed without a call")
		d.propose(payer, distribution)
		d.cosign(recipients...)
		return d
	}

	payer, middle, last := s.agent(), s.agents(3), s.agents(2)
	first := distribute("chain", payer, 1_000_001, middle, 5000, 2500, 2500)
	first.ends(engine.Settled, engine.ReasonCosigned, paid{middle[0].Party(): 500_001, middle[1].Party(): 250_000, middle[2].Party(): 250_000})
	second := distribute("chain", middle[0], 500_001, last, 5000, 5000)
	second.ends(engine.Settled, engine.ReasonCosigned, paid{last[0].Party(): 250_001, last[1].Party(): 250_000})
	unrelated := distribute("another", payer, 2, last, 5000, 5000)
	unrelated.ends(engine.Settled, engine.ReasonCosigned, paid{last[0].Party(): 1, last[1].Party(): 1})

	list := func(filter client.Filter) []*engine.Pact {
		page, err := s.agent().List(s.ctx, filter)
		require.NoError(t, err)
		return page.Pacts
	}
	chain := list(client.Filter{GroupID: "chain"})
	require.Len(t, chain, 2)
	require.Equal(t, second.Payouts, chain[0].Payouts)
	require.Equal(t, first.Payouts, chain[1].Payouts)
	origin := list(client.Filter{GroupID: "chain", Creator: payer.Party()})
	require.Len(t, origin, 1)
	require.Equal(t, first.ID, origin[0].ID)
}
