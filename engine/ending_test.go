package engine_test

import (
	"cmp"
	"maps"
	"testing"

	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/money"
	"pact/engine/refusal"
	"pact/engine/wire"
)

func TestEndings(t *testing.T) {
	refund := engine.Award{Refund: true}
	divided := engine.Award{Shares: []engine.Share{share(seller, 6000), share(buyer, 4000)}}
	deliver := func(p *table) error { return p.propose(seller, share(seller, 10_000)) }
	dispute := func(p *table) error { return cmp.Or(deliver(p), p.object(buyer)) }
	verdict := func(ruling engine.Ruling, award engine.Award) func(*table) error {
		return func(p *table) error { return cmp.Or(dispute(p), p.rule(ruling, award)) }
	}
	noVerdict := func(p *table) error { return cmp.Or(dispute(p), p.wait(window)) }

	for name, c := range map[string]struct {
		play                    func(*table) error
		onFailure               engine.OnFailure
		state                   engine.State
		reason                  engine.Reason
		buyer, seller, treasury money.Amount
	}{
		"cosigned":           {func(p *table) error { return cmp.Or(deliver(p), p.cosign(buyer)) }, "", engine.Settled, engine.ReasonCosigned, 101, 1201, 0},
		"silence":            {func(p *table) error { return cmp.Or(deliver(p), p.wait(window)) }, "", engine.Settled, engine.ReasonSilence, 101, 1201, 0},
		"undelivered":        {func(p *table) error { return p.wait(window) }, "", engine.Cancelled, engine.ReasonUndelivered, 1101, 201, 0},
		"mutual":             {func(p *table) error { return p.cancel(buyer, seller) }, "", engine.Cancelled, engine.ReasonMutual, 1101, 201, 0},
		"rejected":           {verdict(engine.Rejected, engine.Award{}), "", engine.Settled, engine.ReasonVerdict, 0, 1201, 101},
		"upheld":             {verdict(engine.Upheld, divided), "", engine.Settled, engine.ReasonVerdict, 501, 600, 201},
		"upheld, refund":     {verdict(engine.Upheld, refund), "", engine.Settled, engine.ReasonVerdict, 1101, 0, 201},
		"split":              {verdict(engine.Split, divided), "", engine.Settled, engine.ReasonVerdict, 451, 701, 150},
		"no verdict, refund": {noVerdict, engine.FailToRefund, engine.Cancelled, engine.ReasonNoVerdict, 1101, 201, 0},
		"no verdict, settle": {noVerdict, engine.FailToProposal, engine.Settled, engine.ReasonNoVerdict, 101, 1201, 0},
	} {
		t.Run(name, func(t *testing.T) {
			p := active(t, job(), c.onFailure)
			p.must(c.play(p))
			want := amounts{buyer.Party(): c.buyer, seller.Party(): c.seller, treasury.Party(): c.treasury}
			maps.DeleteFunc(want, func(_ wire.PartyID, amount money.Amount) bool { return amount == 0 })
			require.Equal(t, c.state, p.State)
			require.Equal(t, c.reason, p.Settlement.Reason)
			require.Equal(t, want, p.released())
			require.Len(t, p.Payouts, len(want))
			require.Empty(t, p.Next())
		})
	}
}

func TestALateCallIsRefusedAndItsDeadlineStillFires(t *testing.T) {
	p := create(t, job())
	p.must(p.fund(buyer))
	p.must(p.wait(window - 1))
	require.Equal(t, engine.Created, p.State)
	p.now++
	p.refused(refusal.WrongState, p.fund(seller))
	require.Equal(t, engine.ReasonUnfunded, p.Settlement.Reason)
	require.Equal(t, amounts{buyer.Party(): 1101}, p.released())
}

func TestLeftoverUnitsFollowThePactsOrderNotTheProposals(t *testing.T) {
	p := active(t, specOf(seller.Party(), named(buyer, 1, 0), named(seller, 0, 0)))
	p.must(cmp.Or(p.propose(seller, share(seller, 5000), share(buyer, 5000)), p.cosign(buyer)))
	require.Equal(t, amounts{buyer.Party(): 1}, p.released())
}

func TestATreasuryThatIsAPartyGetsOnePayout(t *testing.T) {
	p := create(t, specOf(seller.Party(), named(treasury, 1000, 0), named(seller, 0, 200)))
	p.must(cmp.Or(p.fund(treasury), p.fund(seller), p.propose(seller, share(seller, 10_000)), p.object(treasury)))
	p.must(p.rule(engine.Upheld, engine.Award{Refund: true}))
	require.Len(t, p.Payouts, 1)
	require.Equal(t, amounts{treasury.Party(): 1200}, p.released())
}

func TestAShamObjectionSilencesNoOne(t *testing.T) {
	p := proposed(t, job(named(third, 0, 51)))
	p.must(p.object(third))
	p.refused(refusal.WrongState, p.rule(engine.Rejected, engine.Award{}))
	p.refused(refusal.WrongState, p.cancel(buyer, seller, third))
	p.must(cmp.Or(p.wait(10), p.upload(buyer, "proof"), p.object(buyer)))
	require.Equal(t, p.now+window, p.VerdictBy)
	p.refused(refusal.WrongState, p.upload(buyer, "more proof"))
	p.must(p.rule(engine.Rejected, engine.Award{}))
	require.Equal(t, amounts{seller.Party(): 1201, treasury.Party(): 152}, p.released())
}

func TestJudgingStartsAtObjectByWhenAPartyStaysSilent(t *testing.T) {
	p := proposed(t, job(named(third, 0, 0)))
	p.must(cmp.Or(p.object(buyer), p.wait(window+5)))
	require.Equal(t, p.ObjectBy+window, p.VerdictBy)
	p.refused(refusal.WrongState, p.object(third))
}

func TestWhoMayDoWhat(t *testing.T) {
	p := active(t, job(named(third, 0, 0)))
	p.refused(refusal.Forbidden, p.fund(stranger))
	p.refused(refusal.AlreadyFunded, p.fund(buyer))
	p.refused(refusal.WrongState, p.withdraw(buyer))
	p.refused(refusal.WrongState, p.cosign(buyer))
	p.refused(refusal.Forbidden, p.propose(buyer, share(buyer, 10_000)))
	p.must(p.propose(seller, share(seller, 10_000)))
	p.refused(refusal.WrongState, p.propose(seller, share(seller, 10_000)))
	p.refused(refusal.Forbidden, p.cosign(seller))
	p.refused(refusal.Forbidden, p.object(seller))
	p.refused(refusal.Forbidden, p.object(stranger))
	p.must(p.cosign(third))
	p.refused(refusal.WrongState, p.object(third))
	p.must(p.object(buyer))
	p.refused(refusal.Forbidden, p.send(seller, wire.ActionVerdict, engine.Verdict{Objection: engine.Rejected, Reasoning: "mine"}))
}

func TestCancelNeedsEveryPartysFreshConsent(t *testing.T) {
	p := active(t, job())
	p.refused(refusal.Invalid, p.cancel(buyer))
	p.refused(refusal.Invalid, p.cancel(buyer, buyer))
	p.refused(refusal.Invalid, p.cancel(buyer, seller, stranger))
	p.refused(refusal.Forbidden, p.send(stranger, wire.ActionCancel, p.consents(buyer, seller)))

	early, nonce := p.consents(buyer, seller), p.StateNonce
	p.must(p.propose(seller, share(seller, 10_000)))
	p.refused(refusal.StaleNonce, p.sendAt(nonce, buyer, wire.ActionCancel, early, nil))
	p.refused(refusal.BadSignature, p.send(buyer, wire.ActionCancel, early))

	expiring := p.consents(buyer, seller)
	p.now = expiring.ExpiresAt
	p.refused(refusal.WrongState, p.send(buyer, wire.ActionCancel, expiring))
	require.ErrorContains(t, create(t, job()).cancel(buyer, seller), "must be ACTIVE or PROPOSED")
	p.must(p.cancel(seller, buyer))
}

func TestAPayoutLeavesOnce(t *testing.T) {
	p := create(t, job())
	p.must(cmp.Or(p.fund(buyer), p.withdraw(buyer)))
	report := func(status engine.PayoutStatus, reason string) engine.PayoutReports {
		return engine.PayoutReports{{SettlementID: p.Payouts[0].SettlementID, Status: status, Reason: reason}}
	}
	p.must(p.step(report(engine.Blocked, "the node said \xff")))
	require.Equal(t, "the node said \uFFFD", p.Payouts[0].Reason)
	require.Equal(t, money.TotalOf(1101), p.book.Owed)
	p.must(p.step(report(engine.Paid, "")))
	p.unchanged(report(engine.Paid, ""))
	p.unchanged(report(engine.Pending, ""))
	require.Equal(t, money.TotalOf(1101), p.book.PaidOut)
	require.ErrorContains(t, p.step(engine.PayoutReports{{Status: engine.Paid}}), "has no payout")
}
