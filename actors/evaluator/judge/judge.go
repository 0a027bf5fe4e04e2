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

// Pinned returns the judge that a pact pinned, reached the way that present is. It never gives another
// in its place: ok is false for another prompt, and for a model where present can ask none.
func Pinned(present Judge, pinned engine.Evaluator) (_ Judge, ok bool) {
	found := present
	if pinned.Model == (Stub{}).Model() {
		found = Stub{}
	} else if asker, asks := present.(modelJudge); asks {
		found = modelJudge{model: pinned.Model, ask: asker.ask}
	}
	return found, found.Model() == pinned.Model && found.PromptVersion() == pinned.PromptVersion
}

// Referral leaves a dispute to the operator, and says why. It quotes no party and no secret.
type Referral string

func (r Referral) Error() string { return string(r) }
