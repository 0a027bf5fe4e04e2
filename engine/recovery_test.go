package engine_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/ledger"
	"pact/engine/money"
	"pact/engine/refusal"
	"pact/engine/wire"
)

func moved(key wire.Key, amount money.Amount, reference string) engine.Recovered {
	return engine.Recovered{Party: key.Party(), Amount: amount, Reference: reference}
}

// recoverLate takes an input long after every deadline, as on a held rail.
func (p *table) recoverLate(input engine.Input) error {
	p.t.Helper()
	late := p.now + 100*window
	p.now = p.Frozen(late)
	defer func() { p.now = late }()
	return p.step(input)
}

func (p *table) requireReplays(want ledger.Book) {
	p.t.Helper()
	require.Equal(p.t, want, p.book)
	replayed, err := engine.Replay(p.entries)
	p.must(err)
	require.Equal(p.t, dump(p.t, p.Pact), dump(p.t, replayed))
}

func bookOf(owed, paidOut money.Amount) ledger.Book {
	return ledger.Book{PaidIn: money.TotalOf(owed + paidOut), Owed: money.TotalOf(owed), PaidOut: money.TotalOf(paidOut)}
}

func TestARecoveredPactNeverRefunds(t *testing.T) {
	p := active(t, liveJob())
	p.must(p.recoverLate(engine.Recovery{
		Paid: []engine.Recovered{moved(seller, 2*liveStake-1, "tx")}, Owed: []engine.Recovered{moved(buyer, 1, "")},
	}))
	p.must(p.wait(window))
	require.Equal(t, engine.ReasonRecovered, p.Settlement.Reason)
	require.Equal(t, amounts{buyer.Party(): 1}, sum(p.PendingPayouts()))
	require.NotZero(t, p.Agenda()[engine.QueuePayouts])
	require.Empty(t, p.Accountable())
	p.requireReplays(bookOf(1, 2*liveStake-1))

	outlook, err := p.Outlook(seller.Party())
	p.must(err)
	require.Equal(t, []engine.Outcome{{
		engine.Settled, engine.ReasonRecovered, "", money.Units(2*liveStake - 1), money.Units(2*liveStake - 1),
	}}, outlook.Outcomes)
}

func TestARecoveryMustAccountForEveryUnit(t *testing.T) {
	all, half := moved(seller, 2*liveStake, "tx"), moved(seller, liveStake, "tx")
	for name, recovery := range map[string]engine.Recovery{
		"too little":       {Paid: []engine.Recovered{half}},
		"too much":         {Paid: []engine.Recovered{all}, Owed: []engine.Recovered{moved(buyer, 1, "")}},
		"nothing paid":     {Owed: []engine.Recovered{all}},
		"a transfer twice": {Paid: []engine.Recovered{half, half}},
		"a creditor twice": {Paid: []engine.Recovered{half}, Owed: []engine.Recovered{moved(buyer, 1, ""), moved(buyer, liveStake-1, "")}},
		"a negative debt":  {Paid: []engine.Recovered{moved(seller, 3*liveStake, "tx")}, Owed: []engine.Recovered{moved(buyer, -liveStake, "")}},
		"a mistyped party": {Paid: []engine.Recovered{half}, Owed: []engine.Recovered{{Party: "ed25519:typo", Amount: liveStake}}},
	} {
		t.Run(name, func(t *testing.T) {
			p := active(t, liveJob())
			p.refused(refusal.Invalid, p.recoverLate(recovery))
			require.Equal(t, engine.Active, p.State)
		})
	}
}

func TestARecoveryTakesInDepositsMadeSince(t *testing.T) {
	p := create(t, liveJob())
	p.must(p.fund(buyer))
	p.must(p.recoverLate(engine.Recovery{
		Deposits: []engine.Recovered{moved(seller, liveStake, "in")}, Paid: []engine.Recovered{moved(seller, 2*liveStake, "out")},
	}))
	p.requireReplays(bookOf(0, 2*liveStake))
}

func TestARecoveryCallsBackARefundThatWasOwedByMistake(t *testing.T) {
	p := active(t, liveJob())
	p.must(p.wait(window))
	require.Len(t, p.PendingPayouts(), 2)
	recovery := engine.Recovery{Paid: []engine.Recovered{moved(seller, 2*liveStake, "tx")}}
	p.must(p.step(recovery))
	require.Equal(t, engine.Agenda{}, p.Agenda())
	p.refused(refusal.Invalid, p.step(recovery))
	p.requireReplays(bookOf(0, 2*liveStake))
}

func TestARecoveredWithdrawalClosesNothing(t *testing.T) {
	p := create(t, liveJob())
	p.must(p.fund(buyer))
	p.refused(refusal.WrongState, p.step(engine.RecoveredWithdrawal(moved(buyer, liveStake-1, "tx"))))
	withdrawal := engine.RecoveredWithdrawal(moved(buyer, liveStake, "tx"))
	p.must(p.step(withdrawal))
	p.refused(refusal.WrongState, p.step(withdrawal))
	require.Equal(t, engine.Created, p.State)

	p.must(p.fund(buyer))
	p.refused(refusal.Invalid, p.step(withdrawal))
	p.must(p.wait(window))
	require.NotEqual(t, p.Payouts[0].SettlementID, p.Payouts[1].SettlementID)
	p.requireReplays(bookOf(liveStake, liveStake))
}

func TestATagNamesItsRecipientAfterLostEntries(t *testing.T) {
	p := active(t, liveJob())
	backup := p.Pact
	p.must(p.propose(seller, share(seller, 5000), share(buyer, 5000)))
	p.must(p.cosign(buyer))
	require.Len(t, p.Payouts, 2)
	for _, payout := range p.Payouts {
		require.Equal(t, payout.Party, backup.Recipient(payout.SettlementID))
	}
	require.Empty(t, backup.Recipient(wire.SettlementID{1}))
}
