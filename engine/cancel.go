package engine

import (
	"cmp"
	"fmt"

	"pact/engine/refusal"
	"pact/engine/wire"
)

// CancelCall is the call of pacts.cancel.
type CancelCall struct {
	ExpiresAt wire.Millis `json:"expiresAt"`
	Sigs      []Consent   `json:"sigs"`
}

// Consent is one party's signature over wire.CancelDigest.
type Consent struct {
	Signer wire.PartyID   `json:"signer"`
	Sig    wire.Signature `json:"sig"`
}

type mutualCancel struct {
	signed
	CancelCall
	consenting map[wire.PartyID]bool
}

func parseCancel(call signed, verify wire.Verifier) (Input, error) {
	c := &mutualCancel{signed: call, consenting: map[wire.PartyID]bool{}}
	if err := wire.Decode(call.Call, "", &c.CancelCall); err != nil {
		return nil, err
	}
	if c.ExpiresAt <= 0 {
		return nil, refusal.Field("expiresAt", "must be a time in Unix milliseconds")
	}
	if len(c.Sigs) > MaxParties {
		return nil, refusal.Count("sigs", MaxParties)
	}
	digest := wire.CancelDigest(call.Subject, call.StateNonce, c.ExpiresAt)
	for i, consent := range c.Sigs {
		if c.consenting[consent.Signer] {
			return nil, refusal.Field(fmt.Sprintf("sigs[%d].signer", i), "is named twice")
		}
		if !verify(consent.Signer, digest, consent.Sig) {
			return nil, refusal.At(refusal.BadSignature, fmt.Sprintf("sigs[%d].sig", i),
				`is not its signer's signature over {action: "cancel", pactId, stateNonce, expiresAt}; if the pact has moved on, collect new ones`)
		}
		c.consenting[consent.Signer] = true
	}
	return c, nil
}

func (c *mutualCancel) apply(s *step) error {
	if err := cmp.Or(s.needParty(c.Signer), s.needState("cancel", Active, Proposed)); err != nil {
		return err
	}
	if s.now >= c.ExpiresAt {
		return s.conflict("the signatures have passed their expiresAt; collect new ones")
	}
	if err := s.needNonce(c.signed, s.StateNonce); err != nil {
		return err
	}
	for i, consent := range c.Sigs {
		if s.position(consent.Signer) < 0 {
			return refusal.Field(fmt.Sprintf("sigs[%d].signer", i), "is not a party of this pact")
		}
	}
	for _, party := range s.Parties {
		if !c.consenting[party.Party] {
			return refusal.Field("sigs", "must hold every party's signature, and lacks that of %s", party.Party).
				With(refusal.Detail{Field: "sigs", Party: string(party.Party)})
		}
	}
	s.advance(c.signed)
	s.cancel(ReasonMutual)
	return nil
}
