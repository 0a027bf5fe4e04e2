package evaluator

import (
	"context"
	"errors"
	"fmt"

	"pact/actors/evaluator/judge"
	"pact/engine"
	"pact/engine/refusal"
	"pact/engine/wire"
	"pact/persistence"
)

const (
	noChecks  judge.Referral = "the pact has no checks, and this server uses no model"
	liveMoney judge.Referral = "the pact holds live money, on which the stub never rules"
)

// run is one try of a job. An error asks for another; they end with the pact, at verdictBy at the latest.
func (e *Evaluator) run(ctx context.Context, id wire.PactID) error {
	e.note(id, try{state: Running})
	pact, kept, err := e.load(id)
	if pact != nil {
		err = e.decide(ctx, pact, &kept)
	}
	if why, ok := errors.AsType[judge.Referral](err); ok {
		err = e.refer(pact, kept, why)
	}
	if err != nil && !errors.Is(err, persistence.ErrCaseClosed) {
		return err
	}
	e.forget(id)
	return nil
}

func (e *Evaluator) decide(ctx context.Context, pact *engine.Pact, kept *persistence.Case) error {
	if err := e.Store.Held(pact.Rail); err != nil {
		return err
	}
	if e.nothingToGoBy(pact) {
		return e.mayRule(pact)
	}
	// Checks and a model cost money, and what they find could not be kept.
	if err := e.Store.Health(); err != nil {
		return err
	}
	if err := e.checkAllowance(pact); err != nil {
		return err
	}
	if !kept.Frozen() {
		frozen, err := e.freeze(ctx, pact)
		if err != nil {
			return err
		}
		*kept = frozen
	}
	if err := e.mayRule(pact); err != nil {
		return err
	}
	file, err := e.readDossier(kept.Dossier)
	if err != nil {
		return fmt.Errorf("read the dossier: %w", err)
	}
	if err := e.spendAllowance(pact); err != nil {
		return err
	}
	bench, _ := judge.Pinned(e.Judge, pact.Evaluator) // mayRule has vouched for it
	verdict, err := bench.Rule(ctx, file)
	if err != nil {
		return fmt.Errorf("ask the judge: %w", err)
	}
	verdict.Reasoning, verdict.Checks, verdict.Dossier = fitReasoning(verdict.Reasoning), kept.Checks, kept.Dossier
	return e.submit(pact, verdict)
}

func (e *Evaluator) isStub(pact *engine.Pact) bool {
	bench, _ := judge.Pinned(e.Judge, pact.Evaluator)
	_, is := bench.(judge.Stub)
	return is
}

// nothingToGoBy reports whether a dispute goes to the operator at once, with no dossier.
func (e *Evaluator) nothingToGoBy(pact *engine.Pact) bool {
	return e.isStub(pact) && len(pact.Checks) == 0
}

// mayRule returns a Referral if the judge that the pact pinned is out of reach, or must not decide it.
func (e *Evaluator) mayRule(pact *engine.Pact) error {
	pinned := pact.Evaluator
	switch _, reachable := judge.Pinned(e.Judge, pinned); {
	case !reachable:
		return judge.Referral(fmt.Sprintf("the pact pinned the model %s with the prompt %s, and this server has %s with %s",
			pinned.Model, pinned.PromptVersion, e.Judge.Model(), e.Judge.PromptVersion()))
	case e.nothingToGoBy(pact):
		return noChecks
	case e.isStub(pact) && pact.Rail.Live():
		return liveMoney
	}
	return nil
}

func (e *Evaluator) refer(pact *engine.Pact, kept persistence.Case, why judge.Referral) error {
	kept.Referral = string(why)
	if err := e.Store.SaveCase(pact, kept); err != nil {
		return err
	}
	if pact.Rail.Live() || why != noChecks { // which is routine, and would flood the log under load
		e.supervisor.Log.Warn("a dispute waits for the operator; see `pact disputes`", "pact", pact.ID, "reason", kept.Referral)
	}
	return nil
}

// sign makes the call that any holder of the pinned key could send.
func (e *Evaluator) sign(pact *engine.Pact, verdict engine.Verdict) (engine.Input, error) {
	key, held := e.Keys[pact.Evaluator.Pubkey]
	if !held {
		return nil, errors.New("this server no longer holds the evaluator key that the pact pinned")
	}
	call, err := wire.SignCall(key, wire.ActionVerdict, verdict, pact.ID.String(), pact.StateNonce, e.Clock())
	if err != nil {
		return nil, err
	}
	return engine.ParseCall(call, wire.Verify)
}

func (e *Evaluator) submit(pact *engine.Pact, verdict engine.Verdict) error {
	input, err := e.sign(pact, verdict)
	if err == nil {
		_, err = e.Pacts.Report(pact.ID, input)
	}
	refused, _ := errors.AsType[*refusal.Error](err)
	switch {
	case err == nil:
		e.verdicts.Inc()
		return nil
	case refused == nil || refused.Retry != refusal.No:
		return err
	case refused.Code == refusal.WrongState: // the operator or the deadline came first
		return persistence.ErrCaseClosed
	default:
		return judge.Referral("the judge's ruling is not a valid verdict: " + refused.Message)
	}
}
