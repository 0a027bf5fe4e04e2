package client

import (
	"context"
	"encoding/base64"
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"pact/engine"
	"pact/engine/wire"
)

const mockProof = `{"scheme":"mock"}`

// Funding says how to pay a stake.
type Funding struct {
	RailAddress wire.Address   // the payer's; a live rail needs it unless the party has bound one
	Proof       jsontext.Value // of a payment; it goes with the first request
}

// Fund pays this party's stake in a pact on the mock rail. On a live rail,
// which Pay pays, it returns an *Error whose Requirement says what is due.
func (c *Client) Fund(ctx context.Context, id wire.PactID) (engine.Record, error) {
	return c.FundWith(ctx, id, Funding{})
}

// FundWith is Fund with a payer's address or a proof of payment.
func (c *Client) FundWith(ctx context.Context, id wire.PactID, funding Funding) (engine.Record, error) {
	call := engine.FundCall{RailAddress: funding.RailAddress}
	return c.act(ctx, id, wire.ActionFund, call, func(ctx context.Context, r request) (engine.Record, error) {
		proof := funding.Proof
		if proof == nil {
			record, err := c.record(ctx, r)
			if due, ok := errors.AsType[*Error](err); !ok || due.Requirement == nil || due.Requirement.Rail != wire.Mock {
				return record, err
			}
			proof = jsontext.Value(mockProof)
		}
		r.header.Set(wire.HeaderPayment, base64.StdEncoding.EncodeToString(proof))
		return c.record(ctx, r)
	})
}
