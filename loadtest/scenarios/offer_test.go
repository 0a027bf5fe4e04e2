package scenarios

import (
	"testing"

	"github.com/stretchr/testify/require"

	"pact/client"
	"pact/engine"
	"pact/engine/offers"
	"pact/engine/wire"
)

func TestFileJobFromAnOffer(t *testing.T) {
	s := newStage(t)
	buyer, provider := s.agent(), s.agent()
	_, err := provider.PublishOffer(s.ctx, offers.Offer{
		Tags: []string{"research"}, Text: "A report on any market.", ExpiresAt: provider.Clock() + wire.MaxClockSkew, Inventory: new(5),
		Template: wire.MustCanonical(engine.SaleTemplate{
			Rail: wire.Mock, Price: engine.StakeOf(price), BuyerBond: engine.StakeOf(buyerBond), SellerBond: engine.StakeOf(providerBond),
			Terms: wire.MustCanonical(engine.Terms{Spec: "A report on the market in the input, and its rivals."}),
		}),
	})
	require.NoError(t, err)

	found, err := buyer.SearchOffers(s.ctx, client.OfferFilter{Tags: []string{"research"}, Words: "market report"})
	require.NoError(t, err)
	require.Len(t, found.Offers, 1)
	order := s.must(buyer.AcceptOffer(s.ctx, found.Offers[0].ID, engine.AcceptCall{AcceptanceID: "order-1", Input: "Electric bicycles"}))
	job := fileJob{&deal{s, order}, buyer, provider}
	job.fund(buyer)

	orders, err := provider.List(s.ctx, client.Filter{Party: provider.Party(), State: engine.Created})
	require.NoError(t, err)
	require.Len(t, orders.Pacts, 1)
	require.Equal(t, "Electric bicycles", orders.Pacts[0].Input)
	job.deliver()
	require.Equal(t, report, job.download(buyer, job.Proposal.Evidence[0]))
	job.cosign(buyer)
	job.ends(engine.Settled, engine.ReasonCosigned, job.providerPaid())

	listing, err := buyer.Offer(s.ctx, order.SourceOffer.ID)
	require.NoError(t, err)
	require.Equal(t, 4, *listing.Remaining)
}
