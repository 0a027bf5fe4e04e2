// Package judge turns a dossier into a ruling.
package judge

import (
	"context"

	"pact/actors/evaluator/dossier"
	"pact/engine"
)

// Judge rules on disputes.
type Judge interface {
	// Model and PromptVersion are what new pacts pin.
	Model() string
	PromptVersion() string
	// Rule returns a ruling that Go has checked against the dossier's parties; the caller adds
	// Checks and Dossier. The error is a Referral if a person must decide. Any other is an outage.
	Rule(ctx context.Context, file *dossier.Dossier) (engine.Verdict, error)
}

// Referral leaves a dispute to the operator, and says why. It quotes no party and no secret.
type Referral string

func (r Referral) Error() string { return string(r) }
