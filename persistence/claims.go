package persistence

import (
	"github.com/go-json-experiment/json/jsontext"

	"pact/engine/refusal"
	"pact/engine/wire"
)

// Claims is the permanent record of the payments that pacts have taken.
type Claims interface {
	// Claim returns nil for a payment that no pact has taken. Its Credential is left out.
	Claim(rail wire.Rail, payment wire.PaymentID) (*Claim, error)
	// Credential returns what was stored with a pact's funding attempt.
	Credential(pact wire.PactID, attempt uint64) (jsontext.Value, error)
}

// Claim ties a payment to one party of one pact, for good.
type Claim struct {
	Payment wire.PaymentID `json:"payment"`
	Pact    wire.PactID    `json:"pact,omitzero"` // none if a reconciliation has spent it
	Party   wire.PartyID   `json:"party,omitzero"`
	// A payment that is not final yet has a Credential, and the Seq of its attempt.
	Credential jsontext.Value `json:"-"`
	Attempt    uint64         `json:"attempt,omitzero"`
}

// ErrClaimed refuses a payment that was taken before.
var ErrClaimed = refusal.New(refusal.PaymentSpent, "this payment has been used before")
