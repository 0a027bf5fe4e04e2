package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"pact/client"
	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
)

const budget money.Amount = 250_000 // 0.25 USDC

// buy orders text in capitals, and pays for it only if it is right.
func buy(ctx context.Context, buyer *client.Client, seller wire.PartyID, text string, out io.Writer) error {
	id, err := order(ctx, buyer, seller, text)
	if err != nil {
		return err
	}
	received, err := receive(ctx, buyer, id)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "received %q\n", received)

	// Silence would pay the seller, so bad work needs an objection.
	if received != strings.ToUpper(text) {
		if _, err := buyer.Object(ctx, id, engine.ObjectCall{Reason: "No file holds the input in capitals."}); err != nil {
			return err
		}
		fmt.Fprintln(out, "objected in", id)
		return nil
	}
	if _, err := buyer.Cosign(ctx, id); err != nil {
		return err
	}
	if _, err := buyer.WaitUntil(ctx, id, client.PaidOut); err != nil {
		return err
	}
	audited, err := buyer.Audit(ctx, id)
	if err != nil {
		return err
	}
	for _, payout := range audited.Payouts {
		fmt.Fprintln(out, payout.Status, payout.Amount, "to", payout.Party)
	}
	return nil
}

// order accepts the seller's offer, and funds the pact if its stake is within the budget.
func order(ctx context.Context, buyer *client.Client, seller wire.PartyID, text string) (id wire.PactID, err error) {
	found, err := buyer.SearchOffers(ctx, client.OfferFilter{Tags: []string{"capitals"}, By: seller})
	if err != nil {
		return id, err
	}
	if len(found.Offers) == 0 {
		return id, errors.New("the seller has no offer")
	}
	record, err := buyer.AcceptOffer(ctx, found.Offers[0].ID, engine.AcceptCall{AcceptanceID: "order-1", Input: text})
	if err != nil {
		return id, err
	}
	id = record.Pact.ID
	if stake := record.Pact.Party(buyer.Party()).Stake(); stake > budget {
		return id, fmt.Errorf("the stake of %s is over the budget", stake)
	}
	_, err = buyer.Fund(ctx, id)
	return id, err
}

// receive waits for the proposal, and returns its first file, or "" if it has none.
func receive(ctx context.Context, buyer *client.Client, id wire.PactID) (string, error) {
	record, err := buyer.Wait(ctx, id, engine.Proposed)
	if err != nil {
		return "", err
	}
	for _, item := range record.Pact.Proposal.Evidence {
		if item.Blob != (wire.Digest{}) {
			var file strings.Builder
			_, err := buyer.Download(ctx, id, item.Blob, &file)
			return file.String(), err
		}
	}
	return "", nil
}
