package main

import (
	"context"
	"strings"
	"time"

	"pact/client"
	"pact/engine"
	"pact/engine/offers"
	"pact/engine/wire"
)

func advertise(ctx context.Context, seller *client.Client) (offers.Listing, error) {
	return seller.PublishOffer(ctx, offers.Offer{
		Tags:      []string{"capitals"},
		Text:      "Your text in capitals",
		ExpiresAt: wire.MillisOf(time.Now().Add(10 * time.Minute)),
		Inventory: new(1),
		Template: wire.MustCanonical(engine.SaleTemplate{
			Rail:       wire.Mock,
			Price:      engine.StakeOf(100_000), // 0.10 USDC
			BuyerBond:  engine.StakeOf(10_000),
			SellerBond: engine.StakeOf(10_000),
			Terms:      wire.MustCanonical(map[string]string{"spec": "A text file that holds the input in capitals."}),
		}),
	})
}

// sellOnce follows the seller's feed until it has delivered one sale of its offer.
func sellOnce(ctx context.Context, seller *client.Client, offer wire.OfferID, work func(string) string) error {
	for cursor := ""; ; {
		feed, err := seller.Feed(ctx, seller.Party(), cursor, 25*time.Second)
		if err != nil {
			return err
		}
		for _, change := range feed.Changes {
			// The feed says where to look; the pact may have moved on since.
			record, err := seller.Get(ctx, change.PactID)
			if err != nil {
				return err
			}
			switch p := record.Pact; {
			case p.SourceOffer == nil || p.SourceOffer.ID != offer:
				// Anyone can create a pact that names the seller, on any terms.
			case p.State == engine.Created && p.Party(p.Creator).Confirmed:
				if _, err := seller.Fund(ctx, p.ID); err != nil {
					return err
				}
			case p.State == engine.Active:
				return deliver(ctx, seller, p.ID, work(p.Input))
			}
		}
		cursor = feed.NextCursor
	}
}

func deliver(ctx context.Context, seller *client.Client, id wire.PactID, text string) error {
	file, err := seller.Upload(ctx, id, strings.NewReader(text))
	if err != nil {
		return err
	}
	_, err = seller.Propose(ctx, id, engine.ProposeCall{
		Evidence:     []engine.Evidence{{Blob: file.Hash}},
		Distribution: []engine.Share{{Party: seller.Party(), BP: 10_000}},
	})
	return err
}
