package evaluator

import (
	"fmt"
	"time"

	"pact/actors/evaluator/judge"
	"pact/engine"
)

// rationed reports whether a dispute would spend the operator's money on play money.
func (e *Evaluator) rationed(pact *engine.Pact) bool { return !pact.Rail.Live() && !e.isStub(pact) }

func (e *Evaluator) today() int64 { return int64(e.Clock().Duration() / (24 * time.Hour)) }

func (e *Evaluator) allowanceSpent() judge.Referral {
	return judge.Referral(fmt.Sprintf("the model has had its %d hearings of play-money disputes for today (PACT_MOCK_HEARINGS_PER_DAY)", e.MockHearingsPerDay))
}

// checkAllowance saves the cost of the checks for a dispute that the model will not hear.
func (e *Evaluator) checkAllowance(pact *engine.Pact) error {
	if !e.rationed(pact) {
		return nil
	}
	held, err := e.Store.MockHearings(e.today())
	if err == nil && held >= e.MockHearingsPerDay {
		return e.allowanceSpent()
	}
	return err
}

// spendAllowance counts every try, since one that fails may be billed too.
func (e *Evaluator) spendAllowance(pact *engine.Pact) error {
	if !e.rationed(pact) {
		return nil
	}
	counted, err := e.Store.CountMockHearing(e.today(), e.MockHearingsPerDay)
	if err == nil && !counted {
		return e.allowanceSpent()
	}
	return err
}
