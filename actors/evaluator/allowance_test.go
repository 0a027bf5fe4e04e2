package evaluator_test

import (
	"testing"
	"time"

	"pact/actors/evaluator"
	"pact/actors/evaluator/judge"
	"pact/engine/wire"
)

func TestPlayMoneyGetsOnlySoManyHearingsADay(t *testing.T) {
	run(t, func(c *court) {
		c.allowance = 2
		c.restart(c.model, c.runner)
		c.verdict(c.dispute(wire.Mock))
		c.verdict(c.dispute(live))
		c.verdict(c.dispute(wire.Mock))

		c.restart(c.model, c.runner)
		c.waiting(c.dispute(wire.Mock, "true"), evaluator.Referred, "PACT_MOCK_HEARINGS_PER_DAY")
		c.Zero(c.runner.calls.Load(), "checks may cost money too")
		c.verdict(c.dispute(live))
		c.EqualValues(4, c.model.calls.Load())

		c.restart(judge.Stub{}, c.runner)
		c.verdict(c.dispute(wire.Mock, "true"))

		c.stop()
		pass(24 * time.Hour)
		c.restart(c.model, c.runner)
		c.verdict(c.dispute(wire.Mock))
	})
}

func TestFailedHearingsCountAgainstTheAllowance(t *testing.T) {
	run(t, func(c *court) {
		c.allowance = 2
		c.restart(c.model, c.runner)
		c.model.down.Store(true)
		id := c.dispute(wire.Mock)
		pass(timeToRule / 2)
		c.waiting(id, evaluator.Referred, "PACT_MOCK_HEARINGS_PER_DAY")
		c.EqualValues(2, c.model.calls.Load())
	})
}
