package engine_test

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/refusal"
	"pact/engine/wire"
)

func TestAFundWithoutPaymentOnlyNamesThePrice(t *testing.T) {
	p := create(t, job())
	require.Equal(t, engine.PaymentDue{Amount: 1101}, p.sendAt(0, buyer, wire.ActionFund, empty, nil))
	require.EqualValues(t, 1, p.Version)
}

func TestAPactInWhichNoOneOwesActivatesAtCreation(t *testing.T) {
	p := create(t, specOf(seller.Party(), named(seller, 0, 0)))
	require.Equal(t, engine.Active, p.State)
	p.must(p.sendAt(0, seller, wire.ActionFund, empty, nil))
	p.must(p.propose(seller, share(seller, 10_000)))
	require.Equal(t, engine.Settled, p.State)
	require.Empty(t, p.Payouts)
}

func TestAPartyThatOwesNothingCanWithdrawAndReturn(t *testing.T) {
	p := create(t, specOf(seller.Party(), named(buyer, 10, 0), named(seller, 0, 0)))
	p.must(cmp.Or(p.withdraw(seller), p.fund(buyer)))
	require.Equal(t, engine.Created, p.State)
	p.must(p.sendAt(p.StateNonce, seller, wire.ActionFund, empty, nil))
	require.Equal(t, engine.Active, p.State)
}

func TestFundByActivatesWithTheConfirmedPartiesInOrder(t *testing.T) {
	spec := withSlots(specOf(seller.Party(), optional(named(buyer, 5, 0)), named(seller, 0, 0)), 3, 10, 0)
	spec.MinParties = new(3)
	p := create(t, spec)
	first, _ := p.reserve(third)
	p.must(cmp.Or(p.fund(stranger), p.step(first), p.wait(window)))
	require.Equal(t, engine.Active, p.State)
	require.Equal(t, idsOf(seller, stranger, third), p.order())

	short := create(t, spec)
	short.must(cmp.Or(short.fund(third), short.wait(window)))
	require.Equal(t, engine.ReasonUnfunded, short.Settlement.Reason)
}

func TestNonceWindows(t *testing.T) {
	p := create(t, job(named(third, 1, 0)))
	at := func(nonce uint64, key wire.Key, action wire.Action, call any) error {
		p.now++ // so that no call is a replay
		return p.sendAt(nonce, key, action, call, arrived)
	}
	p.refused(refusal.StaleNonce, at(1, buyer, wire.ActionFund, empty))
	p.must(cmp.Or(at(0, buyer, wire.ActionFund, empty), at(0, seller, wire.ActionFund, empty)))
	p.refused(refusal.StaleNonce, at(0, buyer, wire.ActionWithdraw, empty))
	p.must(at(1, buyer, wire.ActionWithdraw, empty))
	p.refused(refusal.StaleNonce, at(2, buyer, wire.ActionFund, empty))
	p.must(cmp.Or(at(3, buyer, wire.ActionFund, empty), at(0, third, wire.ActionFund, empty)))

	proposal := engine.ProposeCall{Distribution: []engine.Share{share(seller, 10_000)}}
	require.ErrorContains(t, at(4, seller, wire.ActionPropose, proposal), "stateNonce")
	p.must(cmp.Or(p.upload(seller, "work"), at(5, seller, wire.ActionPropose, proposal)))
	p.refused(refusal.StaleNonce, at(5, third, wire.ActionCosign, empty))
	p.must(cmp.Or(at(6, third, wire.ActionCosign, empty), at(6, buyer, wire.ActionObject, engine.ObjectCall{Reason: "late"})))

	verdict := engine.Verdict{Objection: engine.Rejected, Reasoning: "on time"}
	p.refused(refusal.StaleNonce, at(7, judge, wire.ActionVerdict, verdict))
	p.must(at(8, judge, wire.ActionVerdict, verdict))
}

func TestTheSameBytesAgainDoNothing(t *testing.T) {
	p := create(t, job())
	sent := []engine.Input{p.last}
	for _, call := range []func() error{
		func() error { return p.fund(buyer) },
		func() error { return p.withdraw(buyer) },
		func() error { return p.fund(buyer) },
		func() error { return p.fund(seller) },
		func() error { return p.upload(seller, "work") },
		func() error { return p.propose(seller, share(seller, 10_000)) },
		func() error { return p.object(buyer) },
		func() error { return p.rule(engine.Rejected, engine.Award{}) },
		func() error { return p.wait(2 * wire.MaxClockSkew) },
	} {
		p.must(call())
		sent = append(sent, p.last)
		for _, input := range sent {
			p.unchanged(input)
		}
	}
}

func TestAReservationHoldsASlotButDoesNotFillIt(t *testing.T) {
	p := create(t, withSlots(specOf(engine.AnyProposer), 1, 10, 1))
	_, failed := p.reserve(buyer)
	require.Equal(t, engine.Created, p.State)
	require.Zero(t, p.StateNonce)
	p.refused(refusal.PaymentPending, p.step(p.last))
	p.refused(refusal.PaymentPending, p.withdraw(buyer))
	p.refused(refusal.WrongState, p.fund(seller))
	p.must(cmp.Or(p.step(failed), p.fund(seller)))
	require.Equal(t, idsOf(seller), p.order())
	require.Equal(t, engine.Active, p.State)
}

func TestAPaymentThatLandsAfterItsPlaceIsGoneIsRefunded(t *testing.T) {
	for name, leave := range map[string]func(*table) error{
		"activated": func(p *table) error { return cmp.Or(p.fund(buyer), p.fund(seller)) },
		"cancelled": func(p *table) error { return p.wait(window) },
	} {
		t.Run(name, func(t *testing.T) {
			p := create(t, job(optional(named(third, 70, 7))))
			landed, _ := p.reserve(third)
			fund := p.last
			p.must(leave(p))
			p.refused(refusal.PaymentPending, p.step(fund))
			p.must(p.step(landed))
			p.unchanged(landed)
			p.unchanged(fund)
			require.Equal(t, amounts{third.Party(): 77}, p.released())
		})
	}
}

func TestARepeatedReportNeverDecidesTheNextAttempt(t *testing.T) {
	p := create(t, job())
	_, firstFailed := p.reserve(buyer)
	p.must(p.step(firstFailed))
	secondLanded, _ := p.reserve(buyer)
	p.unchanged(firstFailed) // or the second payment would land unseen
	p.must(cmp.Or(p.step(secondLanded), p.withdraw(buyer)))
	p.reserve(buyer)
	p.unchanged(secondLanded) // or one payment would count twice
	require.ErrorContains(t, p.step(engine.PaymentConfirmed{Party: buyer.Party()}), "must set Attempt")
}

func TestAPartyFundsAtMostThreeTimes(t *testing.T) {
	p := create(t, job())
	for range engine.MaxFundingsPerParty {
		p.must(cmp.Or(p.fund(buyer), p.withdraw(buyer)))
	}
	p.refused(refusal.OverLimit, p.fund(buyer))
	require.Equal(t, amounts{buyer.Party(): 3 * 1101}, p.released())
}

func TestStrangersCannotUseUpTheNamedPartiesFundings(t *testing.T) {
	p := create(t, withSlots(job(), 1, 0, 0))
	nearlySpent := *p.Pact
	nearlySpent.Memory.SlotFundings = engine.MaxFundings - 2*engine.MaxFundingsPerParty - 1
	q := &table{Pact: &nearlySpent, t: t, now: start}
	q.must(cmp.Or(q.fund(third), q.withdraw(third)))
	q.refused(refusal.OverLimit, q.fund(stranger))
	q.must(q.fund(buyer))
}
