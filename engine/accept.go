package engine

import (
	"strings"

	"pact/engine/offers"
	"pact/engine/refusal"
	"pact/engine/wire"
)

// MaxAcceptanceIDBytes bounds a buyer's name for a purchase.
const MaxAcceptanceIDBytes = 256

// AcceptCall is the call of offers.accept.
type AcceptCall struct {
	// AcceptanceID names the purchase. A buyer gets one pact for each, however often it asks.
	AcceptanceID string `json:"acceptanceId"`
	Input        string `json:"input,omitzero"` // what the buyer wants done
}

// purchase is the part of a Create that comes from an offer.
type purchase struct {
	source    SourceOffer
	input     string
	expiresAt wire.Millis
}

// ParseAccept turns a verified offers.accept envelope and its offer into the input that makes their pact.
func ParseAccept(envelope *wire.SignedCall, offer *offers.Signed, policy *Policy) (*Create, error) {
	return policy.complete(parseAccept(envelope, offer, policy.pinned()))
}

func parseAccept(envelope *wire.SignedCall, offer *offers.Signed, pinned Pinned) (*Create, error) {
	var call AcceptCall
	switch err := wire.Decode(envelope.Call, "", &call); {
	case err != nil:
		return nil, err
	case envelope.StateNonce != 0:
		return nil, ErrNonceWithoutPact
	case strings.TrimSpace(call.AcceptanceID) == "":
		return nil, refusal.Field("acceptanceId", "is missing; choose a name for this purchase, and use it again if you retry")
	case len(call.AcceptanceID) > MaxAcceptanceIDBytes:
		return nil, refusal.Bytes("acceptanceId", MaxAcceptanceIDBytes)
	case len(call.Input) > MaxTextBytes:
		return nil, refusal.Bytes("input", MaxTextBytes)
	case !offer.ForSale():
		return nil, refusal.New(refusal.Invalid,
			"this offer has no sale template, so it cannot be accepted; fund its pactId, or fill in its draft and send that to POST /pacts")
	case envelope.Signer == offer.By:
		return nil, forbidden(offer.By, "a seller cannot accept its own offer")
	}
	spec, err := saleSpec(&offer.Offer, envelope.Signer)
	if err != nil {
		return nil, err
	}
	pinned.Offer = offer.JSON
	identity := wire.Sum(wire.MustCanonical([]string{offer.ID.String(), string(envelope.Signer), call.AcceptanceID}))
	return &Create{
		signed: signed{envelope}, ID: pinned.pactID(identity), spec: spec, pinned: pinned,
		purchase: &purchase{SourceOffer{offer.ID, offer.By, call.AcceptanceID}, call.Input, offer.ExpiresAt},
	}, nil
}

// repeat lets a purchase that was signed afresh find its pact.
func (p *purchase) repeat(made *Pact) error {
	if made.Input != p.input {
		return refusal.At(refusal.WrongState, "input",
			"differs from that of the earlier purchase with this acceptanceId; send the same input to get that pact, or choose a new acceptanceId")
	}
	return nil
}

// Claim is what a pact holds of the offer that it came from.
type Claim struct {
	Units    int // until the pact ends unfunded
	Unfunded int // while it awaits funding and holds none of the buyer's money
}

// Claim returns the zero Claim for a nil pact and for one without an offer.
func (p *Pact) Claim() Claim {
	if p == nil || p.SourceOffer == nil || p.Settlement.Reason == ReasonUnfunded {
		return Claim{}
	}
	if buyer := p.Party(p.Creator); p.State == Created && buyer.PaidPot+buyer.PaidBond == 0 {
		return Claim{Units: 1, Unfunded: 1}
	}
	return Claim{Units: 1}
}
