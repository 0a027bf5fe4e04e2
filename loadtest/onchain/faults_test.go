//go:build rails

package onchain

import (
	"errors"
	"net/http"
	"sync"
	"testing"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/rails/evm/evmtest"
)

func testFacilitatorThatSettles(t *testing.T, conduct evmtest.Conduct) {
	onEach(t, []route{facilitated}, func(w *world) {
		w.facilitator.Behave(conduct)
		d := w.newSale()
		d.signFund(d.buyer).pay()
		d.finishSale()
	})
}

func TestFacilitatorTimesOutAndSettlesAnyway(t *testing.T) {
	testFacilitatorThatSettles(t, evmtest.SettleAndHang)
}

func TestFacilitatorReportsFailureWithNoHashAfterSettling(t *testing.T) {
	testFacilitatorThatSettles(t, evmtest.SettleAndFail)
}

func TestFacilitatorClaimsASuccessThatNeverLands(t *testing.T) {
	onEach(t, []route{facilitated}, func(w *world) {
		w.facilitator.Behave(evmtest.ClaimSuccess)
		d := w.newSale()
		f := d.signFund(d.buyer).authorize()
		answer := f.sendLater()
		w.until("the facilitator has answered", func() bool { return w.facilitator.Settles() > 0 })
		w.letServerLook()
		w.expire()
		w.requireStatus(http.StatusPaymentRequired, answer())

		w.facilitator.Behave(evmtest.Honest)
		f.pay()
		d.finishSale()
	})
}

// holdUp sends a fund whose settlement is reported as failed, and which lands only when land is called.
func (f *fund) holdUp() (answer func() answer, land func()) {
	w := f.w
	if w.facilitated {
		w.facilitator.Behave(evmtest.Fail)
		answer = f.sendLater()
		w.until("the facilitator has the payment", func() bool { return w.facilitator.Settles() > 0 })
		return answer, w.facilitator.SettleLast
	}
	held := make(chan hexutil.Bytes, 1)
	w.node.Before(sendMethod, func(call *evmtest.Call) error {
		w.node.Before(sendMethod, nil)
		held <- w.rawTransaction(call)
		return errors.New("upstream timeout at /" + rpcSecret)
	})
	answer = f.sendLater()
	w.until("the node has the payment", func() bool { return len(held) > 0 })
	return answer, func() { w.chain.Call(nil, sendMethod, <-held) }
}

func (w *world) rawTransaction(send *evmtest.Call) (raw hexutil.Bytes) {
	assert.NoError(w, json.Unmarshal(send.Params[0], &raw))
	return raw
}

func TestNoNewChallengeWhileAnAttemptIsUnresolved(t *testing.T) {
	onEach(t, []route{facilitated, tempo}, func(w *world) {
		d := w.newSale()
		f, second := d.signFund(d.buyer).authorize(), d.signFund(d.buyer).authorize()
		first, land := f.holdUp()
		w.letServerLook()

		probeAgain := (&fund{deal: d, by: d.buyer, body: f.body}).sendLater()
		for _, other := range []*fund{d.signFund(d.buyer), second} {
			assert.Contains(w, []int{http.StatusConflict, http.StatusServiceUnavailable}, other.send().status)
		}
		assert.Equal(w, 1, w.health().Pending.FundingAttempts)

		land()
		w.requireStatus(http.StatusOK, first())
		w.requireStatus(http.StatusOK, probeAgain())
		d.finishSale()
	})
}

func TestRepeatedFundReplaysItsSuccess(t *testing.T) {
	onEach(t, allRoutes, func(w *world) {
		d := w.newSale()
		f := d.signFund(d.buyer).authorize()
		answers := make([]answer, 8)
		var senders sync.WaitGroup
		for i := range answers {
			senders.Go(func() { answers[i] = f.send() })
		}
		senders.Wait()
		d.finishSale()
		w.kill()
		w.start()

		for _, said := range append(answers, f.send()) {
			w.requireStatus(http.StatusOK, said)
			require.NotEmpty(w, receiptOf(said))
			assert.Equal(w, receiptOf(answers[0]), receiptOf(said))
		}
	})
}

func TestCredentialCannotFundASecondPact(t *testing.T) {
	onEach(t, allRoutes, func(w *world) {
		d := w.newSale()
		f := d.signFund(d.buyer)
		f.pay()
		replay := d.again().signFund(d.buyer)
		replay.payment = f.payment
		w.requireStatus(http.StatusPaymentRequired, replay.send())
		assert.EqualValues(w, 1, replay.pact().Version, "nothing was stored")
	})
}

func TestLatePaymentIsRefunded(t *testing.T) {
	onEach(t, []route{facilitated, tempo}, func(w *world) {
		buyer, seller, latecomer := w.newAgent(), w.newAgent(), w.newAgent()
		optional := latecomer.stakes(price, bond)
		optional.Required = new(false)
		d := w.newDeal(buyer, seller, buyer.stakes(price, 0), seller.stakes(0, 0), optional)
		_, land := d.signFund(latecomer).authorize().holdUp()
		w.fundAroundTheFacilitator(d)
		require.Equal(w, engine.Active, d.pact().State)

		land()
		d.awaitPayouts()
		assert.Equal(w, []uint64{price + bond}, latecomer.received())
	})
}

// fundAroundTheFacilitator pays the buyer's stake, and leaves the facilitator's last request as it is.
func (w *world) fundAroundTheFacilitator(d deal) {
	if f := d.signFund(d.buyer); w.facilitated {
		w.requireStatus(http.StatusOK, f.prove(d.buyer, d.buyer.transfer(price)).send())
	} else {
		f.pay()
	}
}

func TestBlockedPayoutStaysOwedAndVisible(t *testing.T) {
	onEach(t, onBase, func(w *world) {
		d := w.newBondedDeal()
		w.chain.Blacklist(d.seller.wallet.Address, true)
		w.chain.Mine(1)
		d.settle()
		d.awaitStatuses(map[*agent]engine.PayoutStatus{d.buyer: engine.Paid, d.seller: engine.Blocked})
		w.kill()
		w.start()

		assert.Equal(w, 1, w.health().Pending.Payouts)
		assert.Contains(w, w.operate("payouts", "list"), d.id.String())

		w.chain.Blacklist(d.seller.wallet.Address, false)
		w.chain.Mine(1)
		for _, payout := range d.pact().Payouts {
			if payout.Status == engine.Blocked {
				assert.NotEmpty(w, payout.Reason)
				w.operate("payouts", "retry", d.id.String(), payout.SettlementID.String())
			}
		}
		d.awaitPayouts()
		assert.Equal(w, []uint64{price + bond}, d.seller.received())
	})
}

func TestReorgedPaymentIsCreditedOnceAndOnlyAtDepth(t *testing.T) {
	onEach(t, bothRails, func(w *world) {
		d := w.newSale()
		w.chain.Mine(3)
		sent := make(chan hexutil.Bytes, 1)
		w.node.Before(sendMethod, func(call *evmtest.Call) error {
			w.node.Before(sendMethod, nil)
			sent <- w.rawTransaction(call)
			return nil
		})
		answer := d.signFund(d.buyer).authorize().sendLater()
		w.until("the payment is in a block", func() bool { return len(d.buyer.paid()) > 0 })
		w.chain.Mine(1)
		w.letServerLook()
		require.Equal(w, engine.Created, d.pact().State, "two blocks deep")

		w.node.Before(sendMethod, evmtest.HangUp)
		w.chain.Reorg(2)
		w.chain.Mine(3)
		w.letServerLook()
		require.Empty(w, d.buyer.paid())
		require.True(w, d.pact().Party(d.buyer.key.Party()).Reserved, "it may still land")

		w.chain.Call(nil, sendMethod, <-sent)
		w.node.Before(sendMethod, nil)
		defer w.chain.MineEvery(blockTime)()
		w.requireStatus(http.StatusOK, answer())
		d.finishSale()
	}, confirmations(3))
}

func TestReorgedPayoutIsPaidOnce(t *testing.T) {
	onEach(t, bothRails, func(w *world) {
		d := w.newSale()
		stopMining := w.chain.MineEvery(blockTime)
		d.signFund(d.buyer).pay()
		stopMining()
		w.chain.Mine(3)
		d.settle()
		w.until("the payout is in a block", func() bool { return len(d.seller.received()) > 0 })
		w.chain.Mine(1)
		w.letServerLook()
		require.Equal(w, engine.Pending, d.pact().Payouts[0].Status, "two blocks deep")

		w.chain.Reorg(2)
		defer w.chain.MineEvery(blockTime)()
		d.awaitPayouts()
		assert.Equal(w, []uint64{price}, d.seller.received())
	}, confirmations(3))
}
