package judge

import (
	"context"
	"fmt"

	"pact/actors/evaluator/dossier"
	"pact/engine"
)

// Stub rules by the exit codes of the checks alone.
type Stub struct{}

// Model implements Judge.
func (Stub) Model() string { return "stub" }

// PromptVersion implements Judge.
func (Stub) PromptVersion() string { return "none" }

// Rule implements Judge.
func (Stub) Rule(_ context.Context, file *dossier.Dossier) (engine.Verdict, error) {
	if len(file.Checks) == 0 {
		return engine.Verdict{}, Referral("the pact has no checks, and the stub evaluator has no model")
	}
	for i, check := range file.Checks {
		if check.ExitCode != 0 {
			return engine.Verdict{
				Objection:    engine.Upheld,
				Distribution: engine.Award{Refund: true},
				Reasoning: fmt.Sprintf("Agreed check %d of %d failed with exit code %d, so each deposit is refunded.",
					i+1, len(file.Checks), check.ExitCode),
			}, nil
		}
	}
	return engine.Verdict{Objection: engine.Rejected, Reasoning: "Every agreed check passed, so the proposal stands."}, nil
}
