package actors_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"pact/actors/pacts"
	"pact/actors/payer"
	"pact/engine"
	"pact/engine/wire"
	"pact/persistence/storetest"
)

// blockedRefund returns a pact whose one payout the rail has blocked.
func (s *server) blockedRefund(reason string) *engine.Pact {
	s.rail.faults = []fault{func(context.Context) (engine.PayoutReports, error) {
		return engine.PayoutReports{{SettlementID: s.rail.asked()[0], Status: engine.Blocked, Reason: reason}}, nil
	}}
	p := s.refund()
	var debts []payer.Debt
	for debt, err := range payer.Debts(s.store) {
		s.NoError(err)
		debts = append(debts, debt)
	}
	s.Len(debts, 1)
	s.Equal(reason, debts[0].Reason)
	s.True(debts[0].Withdrawal)
	return p
}

func TestAnAddressBoundInAnotherPactWakesItsPayout(t *testing.T) {
	run(t, func(s *server) {
		p, other := s.blockedRefund(engine.AwaitsAddress), s.create("other")
		_, err := s.Submit(other.ID, pacts.Call{Input: s.call(other, buyer, wire.ActionFund).Input, Binding: new(storetest.Binding(buyer, "wallet"))})
		s.NoError(err)
		synctest.Wait()
		s.Equal(engine.Paid, s.read(p).Payouts[0].Status)
	})
}

func TestAPayoutThatTheTokenRefusesWaitsForTheOperator(t *testing.T) {
	run(t, func(s *server) {
		p := s.blockedRefund("blacklisted")
		pass(2 * time.Minute)
		s.Empty(s.read(p).PendingPayouts())
		s.Len(s.rail.asked(), 1)
	})
}
