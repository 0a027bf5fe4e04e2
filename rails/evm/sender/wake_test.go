//go:build rails

package sender

import (
	"testing"

	"pact/engine"
	"pact/engine/wire"
	"pact/rails/evm"
)

// Each wake offers all of a pact's payouts again, so two that wait could wake each other without end.
func TestAPayoutThatStillWaitsForTheBudgetWakesNobody(t *testing.T) {
	t.Parallel()
	r := newRig(t, evm.Base)
	r.config.Fees.DailyBudget = 1
	r.restart()
	wakes := 0
	r.sender.OnNews(func(wire.PactID) { wakes++ })
	d := r.owe(dollar)
	d.Withdrawal = true
	r.offer(d)
	report := r.ask(d)
	r.Equal(engine.AwaitsBudget, report.Reason)
	r.Equal(1, wakes)

	d.Status, d.Reason = report.Status, report.Reason
	r.offer(d)
	r.Equal(1, wakes)

	r.config.Fees.DailyBudget = dollar
	r.sender.Fees = r.config.Fees
	r.offer(d)
	r.Equal(engine.Pending, r.ask(d).Status)
	r.requirePaidOnce(d)
}
