//go:build rails

package onchain

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
	"pact/rails"
	"pact/rails/evm/evmtest"
)

// backUp returns the function that loses the server, and starts another from this backup.
func (w *world) backUp() (restore func()) {
	file := filepath.Join(w.TempDir(), "backup")
	w.operate("backup", "--out", file, "--with-keys")
	return func() {
		w.kill()
		w.dataDir, w.restored = filepath.Join(w.TempDir(), "restored"), true
		w.operate("restore", "--from", file)
		w.start()
	}
}

// copyFiles is backUp by an operator who copies the folder of a stopped server.
func (w *world) copyFiles() (restore func()) {
	w.kill()
	copied := filepath.Join(w.TempDir(), "copy")
	require.NoError(w, os.Remove(filepath.Join(w.dataDir, "admin.sock")))
	require.NoError(w, exec.Command("cp", "-a", w.dataDir, copied).Run())
	w.start()
	return func() {
		w.kill()
		w.dataDir, w.restored = copied, true
		w.start()
	}
}

type report struct {
	Held      bool             `json:"held"`
	Waiting   string           `json:"waiting"`
	Liftable  bool             `json:"liftable"`
	Unmatched []rails.Movement `json:"unmatched"`
}

func (w *world) reconcileOnce(args ...string) report {
	w.Helper()
	var said struct {
		Rails []report `json:"rails"`
	}
	require.NoError(w, json.Unmarshal([]byte(w.operate(append([]string{"reconcile"}, args...)...)), &said))
	require.Len(w, said.Rails, 1)
	return said.Rails[0]
}

// reconcile runs the command until it waits for nothing.
func (w *world) reconcile() (last report) {
	w.Helper()
	w.until("the chain is read", func() bool {
		w.chain.Mine(1)
		last = w.reconcileOnce()
		return last.Waiting == ""
	})
	return last
}

func (w *world) refuses(cause string, args ...string) {
	w.Helper()
	output, err := exec.CommandContext(w.ctx, executable, append(append([]string{"reconcile"}, args...), "--data", w.dataDir)...).CombinedOutput()
	require.Error(w, err, "%s", output)
	require.Contains(w, string(output), cause)
}

// of returns the id of the one unmatched transfer to or from an agent.
func (r report) of(a *agent, outgoing bool) (id string) {
	a.w.Helper()
	for _, m := range r.Unmatched {
		if m.Address == a.address() && m.Outgoing == outgoing {
			require.Empty(a.w, id)
			id = m.ID
		}
	}
	require.NotEmpty(a.w, id, "%+v", r)
	return id
}

func (w *world) requireHeld(held bool) {
	w.Helper()
	require.Equal(w, held, strings.Contains(w.request(w.ctx, http.MethodGet, "/health", nil, nil).body, `"held":true`))
	require.Contains(w, w.request(w.ctx, http.MethodGet, "/metrics", nil, nil).body, fmt.Sprintf("pact_rail_held{rail=%q} %d", w.rail, map[bool]int{true: 1}[held]))
}

func (w *world) lift() {
	w.Helper()
	require.False(w, w.reconcileOnce("lift").Held)
	w.requireHeld(false)
}

// checkFolder comes last, since it restarts the server.
func (w *world) checkFolder() {
	w.kill()
	w.operate("fsck")
	w.start()
	w.requireHeld(false)
}

// forget leaves an agent out of the check of the books, since the restored server never knew its money.
func (w *world) forget(agents ...*agent) {
	for _, gone := range agents {
		for i, a := range w.agents {
			if a == gone {
				w.agents = append(w.agents[:i], w.agents[i+1:]...)
				break
			}
		}
	}
}

func (w *world) fundedSale() deal {
	d := w.newSale()
	d.signFund(d.buyer).pay()
	return d
}

func TestARestoredServerDoesNotRefundWhatWasPaidSince(t *testing.T) {
	onEach(t, bothRails, func(w *world) {
		buyer, seller := w.newAgent(), w.newAgent()
		seller.bind()
		created, err := buyer.sdk().Create(w.ctx, engine.Spec{
			Rail: w.rail, Parties: []engine.PartySpec{buyer.stakes(price, 0), seller.stakes(0, 0)}, Proposer: seller.key.Party(),
			Terms: []byte(`{"spec":"soon due"}`), Windows: engine.WindowsSpec{Perform: new(engine.MinLiveWindow)},
		})
		require.NoError(w, err)
		sold, idle := deal{w, created.Pact.ID, buyer, seller}, w.fundedSale()
		sold.signFund(buyer).pay()
		restore := w.backUp()
		sold.settle()
		sold.awaitPayouts()

		restore()
		w.kill()
		w.start()
		w.requireHeld(true)
		sends, before := w.node.Count(sendMethod), sold.pact()
		_, err = idle.seller.impatientSDK().Propose(w.ctx, idle.id, engine.ProposeCall{
			Evidence: []engine.Evidence{{Note: "done"}}, Distribution: []engine.Share{{Party: idle.seller.key.Party(), BP: 10_000}},
		})
		require.ErrorContains(w, err, "this rail is held")
		spec := engine.Spec{Rail: w.rail, Parties: []engine.PartySpec{buyer.stakes(price, 0), seller.stakes(0, 0)}, Proposer: seller.key.Party(), Terms: []byte(`{"spec":"new"}`)}
		_, err = buyer.impatientSDK().Create(w.ctx, spec)
		require.ErrorContains(w, err, "this rail is held")
		spec.Rail = wire.Mock
		_, err = buyer.sdk().Create(w.ctx, spec)
		require.NoError(w, err)

		time.Sleep(time.Until(time.UnixMilli(int64(before.PerformBy))))
		w.requireStatus(http.StatusOK, w.request(w.ctx, http.MethodPost, "/pacts/"+sold.id.String()+"/poke", nil, nil))
		w.letServerLook()
		require.Equal(w, before, sold.pact())
		require.Equal(w, sends, w.node.Count(sendMethod))

		left := w.reconcile()
		require.Empty(w, left.Unmatched)
		require.True(w, left.Liftable)
		require.Equal(w, engine.ReasonRecovered, sold.pact().Settlement.Reason)
		w.requireHeld(true)
		w.lift()
		idle.settle()
		idle.awaitPayouts()
		assert.Empty(w, buyer.received())
		assert.Equal(w, []uint64{price}, seller.received())
		w.checkFolder()
	}, func(w *world) { w.settings = append(w.settings, "PACT_RAILS=mock,"+string(w.rail)) })
}

func TestReconcileBooksWhatTheOperatorDecides(t *testing.T) {
	onEach(t, bothRails, func(w *world) {
		// Paid in part: the seller has no address, so only the buyer's share leaves.
		partial := deal{w: w, buyer: w.newAgent(), seller: w.newAgent()}
		partial = w.newDeal(partial.buyer, partial.seller, partial.buyer.stakes(price, 0), partial.seller.stakes(0, 0))
		partial.signFund(partial.buyer).pay()
		withdrawn := deal{w: w, buyer: w.newAgent(), seller: w.newAgent()}
		withdrawn = w.newDeal(withdrawn.buyer, withdrawn.seller, withdrawn.buyer.stakes(price, 0), withdrawn.seller.stakes(0, bond))
		withdrawn.signFund(withdrawn.buyer).pay()
		fundedSince, tradedSince := w.newSale(), w.newSale()
		restore := w.backUp()

		partial.settle(engine.Share{Party: partial.buyer.key.Party(), BP: 2000}, engine.Share{Party: partial.seller.key.Party(), BP: 8000})
		w.until("the buyer has its share", func() bool { return len(partial.buyer.received()) == 1 })
		_, err := withdrawn.buyer.sdk().Withdraw(w.ctx, withdrawn.id)
		require.NoError(w, err)
		withdrawn.awaitPayouts()
		deposit := fundedSince.signFund(fundedSince.buyer)
		deposit.pay()
		tradedSince.signFund(tradedSince.buyer).pay()
		unknown := w.fundedSale()
		for _, d := range []deal{tradedSince, unknown} {
			d.settle()
			d.awaitPayouts()
		}
		w.forget(unknown.buyer, unknown.seller)
		restore()

		left := w.reconcile()
		require.Len(w, left.Unmatched, 6)
		require.Equal(w, engine.Created, withdrawn.pact().State)
		require.False(w, withdrawn.pact().Party(withdrawn.buyer.key.Party()).Confirmed)
		w.refuses("6 transfers are unmatched", "lift")
		w.refuses("would pay again", "ack", left.of(partial.buyer, true))
		w.refuses("but what was paid", "close", partial.id.String())
		w.reconcileOnce("close", partial.id.String(), "--owe", fmt.Sprintf("%s=%d", partial.seller.key.Party(), price*8/10))
		w.reconcileOnce("close", tradedSince.id.String(), "--deposit", left.of(tradedSince.buyer, false)+"="+string(tradedSince.buyer.key.Party()))

		giveBack := func(d deal) []string {
			return []string{"return", left.of(d.buyer, false), "--via", fundedSince.id.String(), "--party", string(d.buyer.key.Party())}
		}
		w.refuses("outgoing transfers first", giveBack(fundedSince)...)
		w.reconcileOnce("ack", left.of(unknown.seller, true))
		w.reconcileOnce(giveBack(fundedSince)...)
		w.refuses("no unmatched transfer", giveBack(fundedSince)...)
		w.refuses("cannot go back", giveBack(unknown)...)
		w.kill()
		w.start()
		require.Len(w, w.reconcile().Unmatched, 1)
		require.True(w, w.reconcileOnce("ack", left.of(unknown.buyer, false)).Liftable)
		require.Empty(w, fundedSince.buyer.received())
		w.lift()
		w.checkFolder()

		again := deposit.send()
		require.Equal(w, 4, again.status/100, again.body)
		require.Equal(w, engine.Created, fundedSince.pact().State)
		partial.seller.bind()
		partial.awaitPayouts()
		fundedSince.awaitPayouts()
		assert.Equal(w, []uint64{price * 8 / 10}, partial.seller.received())
		for _, a := range []*agent{fundedSince.buyer, withdrawn.buyer, tradedSince.seller} {
			assert.Equal(w, []uint64{price}, a.received())
		}
	})
}

func TestReconcileWaitsForWhatTheLostServerSigned(t *testing.T) {
	onEach(t, bothRails, func(w *world) {
		// One payout is owed at the backup, and signed only afterwards.
		d := deal{w: w, buyer: w.newAgent(), seller: w.newAgent()}
		d = w.newDeal(d.buyer, d.seller, d.buyer.stakes(price, 0), d.seller.stakes(0, 0))
		d.signFund(d.buyer).pay()
		d.settle()
		restore := w.backUp()
		w.chain.Automine(false)
		d.seller.bind()
		w.until("the payout is sent", func() bool { return w.chain.Pending() == 1 })
		restore()

		require.Contains(w, w.reconcileOnce().Waiting, "not final yet")
		w.refuses("not final yet", "lift")
		w.chain.Automine(true)
		w.chain.Mine(1)
		w.node.Before("eth_getLogs", evmtest.HangUp)
		w.refuses("what was read is kept")
		w.node.Before("eth_getLogs", nil)
		require.Empty(w, w.reconcile().Unmatched)
		require.Equal(w, engine.Paid, d.pact().Payouts[0].Status)
		w.lift()
		d.seller.bind()
		assert.Equal(w, []uint64{price}, d.seller.received())
	})
}

func TestReconcileConfirmsAPaymentThatWasUnderWay(t *testing.T) {
	onEach(t, bothRails, func(w *world) {
		d := w.newSale()
		f := d.signFund(d.buyer).authorize()
		w.chain.Automine(false)
		answered := f.sendLater()
		w.until("the payment is sent", func() bool { return w.chain.Pending() == 1 })
		restore := w.backUp()
		w.chain.Automine(true)
		w.chain.Mine(1)
		w.requireStatus(http.StatusOK, answered())
		d.settle()
		d.awaitPayouts()
		restore()

		require.Empty(w, w.reconcile().Unmatched)
		w.lift()
		require.Equal(w, engine.ReasonRecovered, d.pact().Settlement.Reason)
	})
}

func TestATransferMadeSinceTheBackupFundsNothingAfterwards(t *testing.T) {
	onEach(t, onBase, func(w *world) {
		open, d := w.fundedSale(), w.newSale()
		restore := w.backUp()
		// The seller's transfer goes back, and so looks just like the payout of the pact.
		returned := open.seller.transfer(price)
		require.Contains(w, open.signFund(open.seller).prove(open.seller, returned).send().body, "payment_returned")
		open.awaitPayouts()
		w.forget(open.seller)
		tx := d.buyer.transfer(price)
		w.requireStatus(http.StatusOK, d.signFund(d.buyer).prove(d.buyer, tx).send())
		restore()

		left := w.reconcile()
		require.Equal(w, engine.Active, open.pact().State)
		w.reconcileOnce("ack", left.of(open.seller, true), left.of(open.seller, false))
		w.reconcileOnce("return", left.of(d.buyer, false), "--via", d.id.String(), "--party", string(d.buyer.key.Party()))
		w.lift()
		w.checkFolder()
		d.awaitPayouts()
		d.signFund(d.buyer).prove(d.buyer, tx).requireRefused()
		open.signFund(open.seller).prove(open.seller, returned).requireRefused()
		require.Equal(w, money.Amount(price), open.pact().Pot())
	})
}

func TestAServerOnCopiedFilesHoldsItself(t *testing.T) {
	onEach(t, allRoutes, func(w *world) {
		d := w.fundedSale()
		restore := w.copyFiles()
		w.requireHeld(false)
		d.settle()
		d.awaitPayouts()
		restore()

		w.requireHeld(true)
		require.Empty(w, w.reconcile().Unmatched)
		w.lift()
		w.kill()
		w.start()
		w.requireHeld(false)
		require.Equal(w, engine.ReasonRecovered, d.pact().Settlement.Reason)
	})
}

func TestReconcileReadsManyPagesAndResumes(t *testing.T) {
	const page = 2000
	onEach(t, onBase, func(w *world) {
		first, last := w.fundedSale(), w.fundedSale()
		restore := w.backUp()
		first.settle()
		first.awaitPayouts()
		w.chain.Call(nil, "anvil_mine", page+300, 0)
		last.settle()
		last.awaitPayouts()
		restore()

		var firstPages atomic.Int64
		var broken atomic.Bool
		broken.Store(true)
		w.node.Before("eth_getLogs", func(call *evmtest.Call) error {
			if strings.Contains(string(call.Params[0]), `"fromBlock":"0x0"`) {
				firstPages.Add(1)
			} else if broken.Load() {
				return evmtest.HangUp(call)
			}
			return nil
		})
		w.refuses("what was read is kept")
		require.Positive(w, firstPages.Swap(0))
		broken.Store(false)
		left := w.reconcile()
		require.Zero(w, firstPages.Load())
		require.Empty(w, left.Unmatched)
		w.lift()
		for _, d := range []deal{first, last} {
			require.Equal(w, engine.ReasonRecovered, d.pact().Settlement.Reason)
		}
	})
}

func TestAnAuditSaysThatTheOperatorDecided(t *testing.T) {
	onEach(t, onBase, func(w *world) {
		d := w.fundedSale()
		restore := w.backUp()
		d.settle()
		d.awaitPayouts()
		restore()
		w.reconcile()
		w.lift()

		audit := exec.CommandContext(w.ctx, executable, "audit", d.id.String())
		audit.Env = []string{"PACT_HOME=" + w.TempDir(), "PACT_SERVER=" + w.url}
		printed, err := audit.Output()
		var exit *exec.ExitError
		require.ErrorAs(w, err, &exit)
		require.Contains(w, string(exit.Stderr), "the operator, not the rules, decided")
		var said struct {
			OK      *bool    `json:"ok"`
			Decided []uint64 `json:"operatorDecided"`
		}
		require.NoError(w, json.Unmarshal(printed, &said))
		require.Equal(w, new(false), said.OK)
		require.Equal(w, []uint64{d.pact().Version - 1}, said.Decided)
	})
}
