//go:build rails

package httpd_test

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/VictoriaMetrics/metrics"
	"github.com/ethereum/go-ethereum/common"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/actors/reconciler"
	"pact/engine"
	"pact/engine/refusal"
	"pact/engine/wire"
	"pact/httpd"
	"pact/httpd/admin"
	"pact/persistence/badgerstore"
	"pact/rails/evm"
	"pact/rails/evm/evmtest"
	"pact/rails/x402"
)

// liveWorld runs a rail with a reserve of six dollars or more, and holds every answer to the OpenAPI document.
func liveWorld(t *testing.T, rail wire.Rail, chain *evmtest.Chain) (_ *world, escrow common.Address) {
	w, escrow := onChain(t, rail, chain)
	w.underContract(&contract{succeeded: map[string]bool{}, refused: map[string]bool{}})
	return w, escrow
}

func onChain(t *testing.T, rail wire.Rail, chain *evmtest.Chain) (_ *world, escrow common.Address) {
	account := chain.NewAccount(6_000_000)
	chain.Mine(1)
	w := newWorld(t, func(s *httpd.Settings) {
		s.Rails = []wire.Rail{rail}
		*s.Rail(rail) = httpd.RailSettings{Key: httpd.EscrowKey{PrivateKey: account.Key}, RPCURL: chain.URL, Confirmations: 1, Poll: 20 * time.Millisecond}
	})
	w.await(func() bool { return w.rail(rail).Ready })
	return w, account.Address
}

func (w *world) await(condition func() bool) {
	w.t.Helper()
	require.Eventually(w.t, condition, time.Minute, 20*time.Millisecond)
}

func TestAnMPPChallengeAndItsHealthAreAsDocumented(t *testing.T) {
	w, _ := liveWorld(t, wire.MPP, evmtest.Tempo(t))
	spec := w.liveSpec()
	spec.Rail = wire.MPP
	challenge := w.probe(w.must(w.as(w.buyer).Create(t.Context(), spec)).ID)
	require.Equal(t, http.StatusPaymentRequired, challenge.status)
	assert.Contains(t, challenge.header.Get("WWW-Authenticate"), `realm="127.0.0.1"`)
	assert.Contains(t, string(w.get("/health").body), `"ok":true,"balance":"6000000","liabilities":"0","reserve":"6000000","feeBudgetLeft":"5000000"`)
	assert.EqualValues(t, 6_000_000, w.metric(`pact_rail_reserve_units{rail="mpp"}`))
}

func TestHealthFollowsAReturnedTransfer(t *testing.T) {
	chain := evmtest.Base(t)
	w, escrow := liveWorld(t, wire.X402, chain)
	ctx, sender := t.Context(), chain.NewAccount(1_000_000)
	create := func() wire.PactID {
		w.Advance(time.Millisecond)
		return w.must(w.as(w.buyer).Create(ctx, w.liveSpec())).ID
	}
	id, other := create(), create()
	require.Equal(t, http.StatusPaymentRequired, w.probe(id).status)

	wrongAmount := chain.Transfer(sender, escrow, 70_000)
	chain.Blacklist(sender.Address, true)
	chain.Mine(1)
	claim := func(id wire.PactID) reply {
		public := w.openAPI().Servers[0].URL
		proof, err := x402.TransferClaim{Server: public, Pact: id, Party: w.buyer.Party(), Transaction: wrongAmount}.Prove(sender.Key)
		require.NoError(t, err)
		fund := w.sign(w.buyer, wire.ActionFund, engine.FundCall{RailAddress: evm.Spell(sender.Address)}, id.String(), 0)
		return w.post("/pacts/"+id.String()+"/fund", fund, x402.HeaderProof, proof)
	}
	claim(id).refused(http.StatusConflict, refusal.PaymentReturned, "")
	claim(other).refused(http.StatusConflict, refusal.PaymentSpent, "")
	w.await(func() bool { return w.metric("pact_blocked_payouts") == 1 })
	assert.Contains(t, string(w.get("/health").body), `"payouts":1,"blockedPayouts":1`)
	assert.Contains(t, string(w.get("/pacts/"+id.String()).body), `"returns":{"sender":"`+sender.Address.Hex())
	assert.Contains(t, string(w.get("/pacts/"+id.String()+"/history").body), "transferReturned")

	chain.SetBalance(escrow, 69_999)
	chain.Mine(1)
	w.await(func() bool { return w.metric(`pact_rail_solvent{rail="x402"}`) == 0 })
	assert.Equal(t, railReport{Live: true, Reason: "the escrow holds less than it owes"}, w.rail(wire.X402))

	chain.SetBalance(escrow, 70_000)
	chain.Blacklist(sender.Address, false)
	chain.Mine(1)
	chain.Automine(false)
	debt, err := admin.Payouts.AskOne(ctx, w.Settings.DataDir, struct{}{})
	require.NoError(t, err)
	assert.Equal(t, evm.Spell(sender.Address), debt.To)
	w.did(admin.RetryPayout.AskOne(ctx, w.Settings.DataDir, admin.PayoutID{Pact: id, Settlement: debt.SettlementID}))
	w.await(func() bool { return chain.Pending() == 1 })
	w.Advance(time.Minute)
	assert.Regexp(t, `"oldestMs":{"payout":([6-9]\d{4}|\d{6}),"fundingAttempt":0}`, string(w.get("/health").body))
	assert.Zero(t, w.metric("pact_blocked_payouts"))

	w.await(func() bool {
		chain.Mine(1)
		return w.metric(`pact_pending{kind="payouts"}`) == 0 && w.rail(wire.X402).Ready
	})
	assert.EqualValues(t, 1_000_000, chain.Balance(sender.Address))
}

func TestAnOldTransferThatWasReturnedAfterTheBackupIsNotReturnedAgain(t *testing.T) {
	chain := evmtest.Base(t)
	w, escrow := onChain(t, wire.X402, chain)
	ctx, sender := t.Context(), chain.NewAccount(1_000_000)
	id := w.must(w.as(w.buyer).Create(ctx, w.liveSpec())).ID
	transfer := chain.Transfer(sender, escrow, 70_000)
	chain.Mine(3)
	chain.AdvanceTime(3 * time.Hour)
	w.Advance(3 * time.Hour)
	show := func() reply {
		w.await(func() bool { return w.rail(wire.X402).Ready })
		proof, err := x402.TransferClaim{Server: w.URL, Pact: id, Party: w.buyer.Party(), Transaction: transfer}.Prove(sender.Key)
		require.NoError(t, err)
		fund := w.sign(w.buyer, wire.ActionFund, engine.FundCall{RailAddress: evm.Spell(sender.Address)}, id.String(), 0)
		return w.post("/pacts/"+id.String()+"/fund", fund, x402.HeaderProof, proof)
	}

	w.Stop()
	backup := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(backup, "store"), os.DirFS(filepath.Join(w.Settings.DataDir, "store"))))
	store, err := badgerstore.Open(filepath.Join(backup, "store"), w.Settings.Log, metrics.NewSet())
	require.NoError(t, err)
	require.NoError(t, errors.Join(store.MarkRestored(w.Now()), store.Close()))
	w.Restart()
	show().refused(http.StatusConflict, refusal.PaymentReturned, "")
	w.await(func() bool { return chain.Balance(sender.Address) == 1_000_000 })

	w.Settings.DataDir = backup
	w.Restart()
	report, err := admin.Reconcile.AskOne(ctx, backup, admin.Reconciliation{})
	require.NoError(t, err)
	var ids []string
	for _, item := range report.Unmatched {
		ids = append(ids, item.ID)
	}
	w.did(admin.Reconcile.AskOne(ctx, backup, admin.Reconciliation{Acknowledge: &reconciler.Acknowledge{IDs: ids}}))
	w.did(admin.Reconcile.AskOne(ctx, backup, admin.Reconciliation{Lift: true}))
	show().refused(http.StatusConflict, refusal.PaymentSpent, "")
}
