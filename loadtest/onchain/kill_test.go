//go:build rails

package onchain

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/wire"
	"pact/rails/evm/evmtest"
)

// trap kills the server with SIGKILL at one moment, and loses the message that marked it.
type trap struct {
	w        *world
	disarmed atomic.Bool
	sprung   chan struct{}
	once     sync.Once
}

func (w *world) newTrap() *trap { return &trap{w: w, sprung: make(chan struct{})} }

func (t *trap) spring() {
	t.once.Do(func() {
		t.w.kill()
		close(t.sprung)
	})
}

// on springs the trap at a call that matches.
func (t *trap) on(matches func(*evmtest.Call) bool) evmtest.Hook {
	return func(call *evmtest.Call) error {
		if t.disarmed.Load() || !matches(call) {
			return nil
		}
		t.spring()
		return evmtest.ErrHangUp
	}
}

// await returns once the server is dead.
func (t *trap) await() {
	t.w.Helper()
	select {
	case <-t.sprung:
		t.disarmed.Store(true)
	case <-time.After(patience):
		require.FailNow(t.w, "the server never came to the step at which it was to be killed")
	}
}

func always(*evmtest.Call) bool { return true }

func mentions(a *agent) func(*evmtest.Call) bool {
	return func(call *evmtest.Call) bool {
		return strings.Contains(strings.ToLower(fmt.Sprintf("%s", call.Params)), fmt.Sprintf("%x", a.wallet.Address))
	}
}

func found(call *evmtest.Call) bool { return len(call.Result) > 0 && string(call.Result) != "null" }

// moment arms a trap for one step of the transfer from or to an agent.
type moment func(*trap, *agent)

// The server asks the chain about a transfer before it stores it: it checks a payment, and simulates a payout.
func beforeStore(t *trap, a *agent) { t.w.node.After(evmtest.AnyMethod, t.on(mentions(a))) }
func beforeSend(t *trap, _ *agent)  { t.w.node.Before(sendMethod, t.on(always)) }
func afterSend(t *trap, _ *agent)   { t.w.node.After(sendMethod, t.on(always)) }
func onReceipt(t *trap, _ *agent)   { t.w.node.After(receiptMethod, t.on(found)) }

func beforeAnswer(t *trap, _ *agent) {
	t.w.onAnswer.Store(new(func() error {
		t.w.onAnswer.Store(nil)
		t.spring()
		return errors.New("lost")
	}))
}

// killFunding returns with the server dead, and the buyer's fund unanswered.
func (w *world) killFunding(at moment) *fund {
	d := w.newSale()
	f := d.signFund(d.buyer).authorize()
	trap := w.newTrap()
	at(trap, d.buyer)
	answer := f.sendLater()
	trap.await()
	w.requireStatus(http.StatusBadGateway, answer())
	return f
}

// finishSale requires that the buyer has paid once, and sees that money through to the seller.
func (d deal) finishSale() {
	d.w.Helper()
	require.Equal(d.w, engine.Active, d.pact().State)
	d.settle()
	d.awaitPayouts()
	assert.Equal(d.w, []uint64{price}, d.buyer.paid())
	assert.Equal(d.w, []uint64{price}, d.seller.received())
}

func isActive(p *engine.Pact) bool { return p.State == engine.Active }

func TestKillBeforeAFundingIsStored(t *testing.T) {
	onEach(t, allRoutes, func(w *world) {
		f := w.killFunding(beforeStore)
		w.start()
		assert.EqualValues(w, 1, f.pact().Version, "nothing was stored")
		assert.Empty(w, f.buyer.paid())
		w.requireStatus(http.StatusOK, f.send())
		f.finishSale()
	})
}

func TestKillBeforeAStoredFundingIsSent(t *testing.T) {
	onEach(t, bothRails, func(w *world) {
		f := w.killFunding(beforeSend)
		require.Empty(w, f.buyer.paid())
		w.start()
		if w.rail == wire.MPP {
			f.outliveAndPayAfresh()
		} else {
			f.await("the escrow key's stored transaction has landed", isActive)
			w.requireStatus(http.StatusOK, f.send())
		}
		f.finishSale()
	})
}

func TestKillBeforeTheEscrowKeySignsAStoredFunding(t *testing.T) {
	onEach(t, onBase, func(w *world) {
		f := w.killFunding(func(trap *trap, buyer *agent) { w.node.After("eth_estimateGas", trap.on(mentions(buyer))) })
		w.start()
		f.outliveAndPayAfresh()
		f.finishSale()
	})
}

// outliveAndPayAfresh requires that a credential which a restart has found unsent is
// only watched, and that the payer is asked for another once it has expired.
func (f *fund) outliveAndPayAfresh() {
	w, sends := f.w, f.w.node.Count(sendMethod)
	require.True(w, f.pact().Party(f.buyer.key.Party()).Reserved)
	resent := f.sendLater()
	w.letServerLook()
	w.expire()
	w.requireStatus(http.StatusPaymentRequired, resent())
	assert.Equal(w, sends, w.node.Count(sendMethod))
	assert.Empty(w, f.buyer.paid())
	f.pay()
}

func TestKillAfterAFundingIsSent(t *testing.T) { testKillOfLandedFunding(t, bothRails, afterSend) }

func TestKillBeforeAFundingIsCredited(t *testing.T) { testKillOfLandedFunding(t, allRoutes, onReceipt) }

func TestKillBeforeAFundingIsAnswered(t *testing.T) {
	testKillOfLandedFunding(t, allRoutes, beforeAnswer)
}

func testKillOfLandedFunding(t *testing.T, routes []route, at moment) {
	onEach(t, routes, func(w *world) {
		f := w.killFunding(at)
		w.start()
		f.await("the server has found the payment, unasked", isActive)
		said := f.send()
		w.requireStatus(http.StatusOK, said)
		assert.NotEmpty(w, receiptOf(said))
		if w.rail == wire.MPP {
			assert.Equal(w, 1, w.node.Count(sendMethod), "a credential is never broadcast again")
		}
		f.finishSale()
	})
}

func receiptOf(said answer) string {
	return said.header.Get("Payment-Response") + said.header.Get("Payment-Receipt")
}

func TestKillWhileTheFacilitatorSettles(t *testing.T) {
	onEach(t, []route{facilitated}, func(w *world) {
		w.facilitator.Behave(evmtest.Fail)
		d := w.newSale()
		f := d.signFund(d.buyer).authorize()
		f.sendLater()
		w.until("the facilitator has the payment", func() bool { return w.facilitator.Settles() == 1 })
		w.kill()
		w.facilitator.SettleLast()
		w.chain.AdvanceTime(time.Hour) // a long outage

		w.start()
		w.requireStatus(http.StatusOK, f.send())
		d.finishSale()
	})
}

// testKillOfPayout runs outage while the server is dead.
func testKillOfPayout(t *testing.T, at moment, outage func(deal)) {
	onEach(t, bothRails, func(w *world) {
		d := w.newBondedDeal()
		d.propose()
		trap := w.newTrap()
		at(trap, d.seller)
		_, _ = d.buyer.impatientSDK().Cosign(w.ctx, d.id) // the kill may take its answer
		trap.await()
		outage(d)

		w.start()
		d.awaitPayouts()
		w.kill() // once more, after the result is stored
		w.start()
		next := w.newSale()
		next.signFund(next.buyer).pay()
		next.finishSale() // whose payout would queue behind a duplicate
		assert.Equal(w, []uint64{price + bond}, d.seller.received())
		assert.Equal(w, []uint64{bond}, d.buyer.received())
	})
}

func sellerIsUnpaid(d deal) { require.Empty(d.w, d.seller.received()) }

func someoneIsPaid(d deal) {
	d.w.chain.Mine(1)
	require.NotEmpty(d.w, append(d.buyer.received(), d.seller.received()...))
}

func TestKillBeforeAPayoutIsStored(t *testing.T) { testKillOfPayout(t, beforeStore, sellerIsUnpaid) }

func TestKillBeforeAStoredPayoutIsSent(t *testing.T) { testKillOfPayout(t, beforeSend, sellerIsUnpaid) }

func TestKillAfterAPayoutIsSent(t *testing.T) {
	// The two payouts leave at once, and the later nonce cannot be mined without the earlier.
	afterBoth := func(trap *trap, _ *agent) {
		var sent atomic.Int32
		trap.w.node.After(sendMethod, trap.on(func(*evmtest.Call) bool { return sent.Add(1) >= 2 }))
	}
	testKillOfPayout(t, afterBoth, someoneIsPaid)
}

func TestKillBeforeAPayoutIsMarkedPaid(t *testing.T) {
	// The server may still be reading the receipts of the deposits, whose logs name the two the other way round.
	onItsReceipt := func(trap *trap, seller *agent) {
		topics := fmt.Sprintf(`"%s","%s"`, evmtest.AddressWord(trap.w.escrow.Address), evmtest.AddressWord(seller.wallet.Address))
		trap.w.node.After(receiptMethod, trap.on(func(call *evmtest.Call) bool { return strings.Contains(string(call.Result), topics) }))
	}
	testKillOfPayout(t, onItsReceipt, someoneIsPaid)
}

func TestKillAfterSendingAPayoutThatTheNodeForgets(t *testing.T) {
	whilePending := func(trap *trap, seller *agent) {
		trap.w.chain.Automine(false)
		afterSend(trap, seller)
	}
	testKillOfPayout(t, whilePending, func(d deal) {
		d.w.chain.DropAll()
		d.w.chain.Automine(true)
		sellerIsUnpaid(d)
	})
}
