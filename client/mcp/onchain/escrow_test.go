//go:build rails

package onchain

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var (
	firstPact = object{"pactId": 0}
	workHash  = "0x" + strings.Repeat("5a", 32)
)

func (w *world) terms() object {
	return object{
		"recipient": w.bob.Address.Hex(), "amount": "500.000000000000000001", "deadlineHours": 48,
		"arbitrator": w.judge.Address.Hex(), "arbitratorFee": "50", "disputeWindowHours": 1.1, "arbitrationWindowHours": 30,
	}
}

func TestEachPathOfAnEscrowPaysAsPromised(t *testing.T) {
	const amount, lessFee = "500.000000000000000001", "450.000000000000000001"
	submit := func(w *world) {
		require.Equal(w.t, []string{"WorkSubmitted"}, w.send(w.bob, "pact_build_submit_work", with(firstPact, object{"workHash": workHash})))
		w.shows("pact_get_escrow", firstPact, object{"status": "WorkSubmitted", "workHash": workHash, "workSubmittedAt": iso(w.now()), "isReleaseable": false})
	}
	dispute := func(w *world) {
		submit(w)
		require.Equal(w.t, []string{"PactDisputed"}, w.send(w.alice, "pact_build_dispute_escrow", firstPact))
		w.shows("pact_get_escrow", firstPact, object{"status": "Disputed", "disputeRaisedAt": iso(w.now())})
	}
	for name, path := range map[string]struct {
		walk   func(*world) []string
		events []string
		status string
		gains  gains
	}{
		"approve": {func(w *world) []string {
			submit(w)
			return w.send(w.alice, "pact_build_approve_escrow", firstPact)
		}, []string{"PactApproved", "PactReleased"}, "Complete", gains{alice: "-" + amount, bob: amount}},
		"release": {func(w *world) []string {
			submit(w)
			w.wait(66*time.Minute + time.Second)
			w.shows("pact_get_escrow", firstPact, object{"isReleaseable": true})
			return w.send(w.other, "pact_build_release_escrow", firstPact)
		}, []string{"PactReleased"}, "Complete", gains{alice: "-" + amount, bob: amount}},
		"reclaim": {func(w *world) []string {
			w.wait(48 * time.Hour)
			return w.send(w.alice, "pact_build_reclaim_escrow", firstPact)
		}, []string{"PactRefunded"}, "Refunded", gains{}},
		"rule for the recipient": {func(w *world) []string {
			dispute(w)
			return w.send(w.judge, "pact_build_rule_escrow", with(firstPact, object{"favorRecipient": true}))
		}, []string{"ArbitrationRuled", "PactReleased"}, "Complete", gains{alice: "-" + amount, bob: lessFee, judge: "50"}},
		"rule for the creator": {func(w *world) []string {
			dispute(w)
			return w.send(w.judge, "pact_build_rule_escrow", with(firstPact, object{"favorRecipient": false}))
		}, []string{"ArbitrationRuled", "PactRefunded"}, "Refunded", gains{alice: "-50", judge: "50"}},
		"finalize": {func(w *world) []string {
			dispute(w)
			w.wait(30*time.Hour + time.Second)
			w.shows("pact_get_escrow", firstPact, object{"isArbitrationTimedOut": true})
			return w.send(w.other, "pact_build_finalize_escrow", firstPact)
		}, []string{"ArbitrationFinalized", "PactReleased"}, "Complete", gains{alice: "-" + amount, bob: amount}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			deadline := w.now().Add(48 * time.Hour)
			require.Equal(t, []string{"PactCreated"}, w.send(w.alice, "pact_build_create_escrow", w.terms()))
			w.requireGains(gains{alice: "-" + amount, escrow: amount})
			w.requireAllowance("escrow", "0")
			w.shows("pact_get_escrow", firstPact, object{
				"creator": w.alice.Address.Hex(), "recipient": w.bob.Address.Hex(), "arbitrator": w.judge.Address.Hex(),
				"amount": amount + " PACT", "amountWei": "500000000000000000001", "arbitratorFee": "50 PACT",
				"deadline": iso(deadline), "disputeWindowSeconds": "3960", "arbitrationWindowSeconds": "108000",
				"status": "Active", "workSubmittedAt": "not submitted", "disputeRaisedAt": "no dispute", "workHash": "none",
			})

			require.Equal(t, path.events, path.walk(w))
			w.shows("pact_get_escrow", firstPact, object{"status": path.status, "isReleaseable": false})
			w.requireGains(path.gains)
		})
	}
}

func (w *world) requireAllowance(spender, amount string) {
	w.t.Helper()
	w.shows("pact_get_allowance", object{"owner": w.alice.Address.Hex(), "spender": spender}, object{"allowance": amount + " PACT"})
}

func TestAnApprovalIsExactAndForOneContract(t *testing.T) {
	w := newWorld(t)
	w.send(w.alice, "pact_build_approve_token", object{"spender": "channel", "amount": "12.5"})
	w.requireAllowance("channel", "12.5")
	w.requireAllowance("escrow", "0")
	w.send(w.alice, "pact_build_approve_token", object{"spender": "channel", "amount": "0"})
	w.requireAllowance("channel", "0")
}
