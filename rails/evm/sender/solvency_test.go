//go:build rails

package sender

import (
	"math/big"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/params"

	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
	"pact/rails/evm"
	"pact/rails/evm/evmtest"
)

func (r *rig) setBalance(units money.Amount) {
	r.chain.SetBalance(r.escrow.Address, uint64(units))
	r.confirm()
}

func TestSolvencyHoldsAtEveryBlockOfAPayout(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.offer(r.owe(owedAtStart))
		for range 4 {
			r.chain.Mine(1)
			r.round()
			r.Zero(r.sender.shortSince)
			r.NoError(r.sender.Ready())
		}
		r.Zero(r.status().Liabilities)
	})
}

func TestAnInsolventRailTakesNothingAndPaysNobody(t *testing.T) {
	onBoth(t, func(r *rig) {
		d := r.owe(dollar)
		r.setBalance(owedAtStart - 1)
		r.offer(d)
		r.NoError(r.sender.Ready(), "the node may only lag")
		r.round()
		r.ErrorIs(r.sender.Ready(), errInsolvent)
		r.False(r.status().Solvent)
		r.Zero(r.proxy.Count(send))
		r.setBalance(owedAtStart + reserveAtStart)
		r.requirePaidOnce(d)
		r.NoError(r.sender.Ready())
	})
}

func TestARailWhoseNodeStaysAwayIsNotReady(t *testing.T) {
	t.Parallel()
	r := newRig(t, evm.Base)
	r.proxy.Before(evmtest.AnyMethod, evmtest.HangUp)
	r.Error(r.tryRound())
	r.NoError(r.sender.Ready())
	r.now = r.now.Add(2 * staleAfter)
	r.ErrorIs(r.sender.Ready(), errStale)
}

func TestFeesNeverTakeWhatIsOwedOrArriving(t *testing.T) {
	t.Parallel()
	r := newRig(t, evm.Tempo)
	const reserve, payment = 50_000, 20 * dollar
	r.baseFee = 20 * params.GWei
	r.setBalance(owedAtStart + reserve)
	r.round()
	r.ErrorIs(r.sender.Ready(), errLowReserve)

	r.books.arriving = payment
	r.round()
	r.EqualValues(reserve, r.status().Reserve, "before the payment lands")
	r.setBalance(owedAtStart + reserve + payment)
	r.restart()
	r.round()
	r.EqualValues(reserve, r.status().Reserve, "after it has landed")

	var debts []debt
	for range 20 {
		debts = append(debts, r.owe(dollar))
	}
	for range 15 {
		r.offer(debts...)
		r.confirm()
	}
	r.round()
	var paid uint64
	for _, d := range debts {
		paid += r.chain.Balance(d.to)
	}
	r.True(0 < paid && paid < 20*dollar, "paid %d", paid)
	r.Equal(owedAtStart+payment-paid+uint64(r.status().Reserve), r.chain.Balance(r.escrow.Address))

	r.chain.Mint(r.escrow.Address, reserveAtStart)
	r.confirm()
	r.requirePaidOnce(debts...)
}

func TestAPayoutWaitsForEtherForItsL1Fee(t *testing.T) {
	t.Parallel()
	r := newRig(t, evm.Base)
	d := r.owe(500 * dollar)
	// An oracle that always answers 2^56 wei, which is 0.07 ether.
	r.chain.Call(nil, "anvil_setCode", gasPriceOracle, "0x600160381b60005260206000f3")
	r.chain.SetNativeBalance(r.escrow.Address, big.NewInt(params.Ether/20))
	r.confirm()
	r.offer(d)
	r.Zero(r.proxy.Count(send))
	r.Contains(r.explain(d).Detail, errLowReserve.Error())
	r.chain.SetNativeBalance(r.escrow.Address, big.NewInt(params.Ether))
	r.confirm()
	r.requirePaidOnce(d)
}

func TestNothingIsSignedAboveTheFeeCap(t *testing.T) {
	t.Parallel()
	r := newRig(t, evm.Base)
	r.chain.Call(nil, "anvil_setNextBlockBaseFeePerGas", hexutil.Uint64(2*r.config.Fees.MaxRate))
	r.chain.Mine(1)
	d := r.owe(dollar)
	r.offer(d)
	r.Zero(r.proxy.Count(send))
	r.ErrorIs(r.sender.Ready(), errDear)
	r.chain.Mine(10)
	r.requirePaidOnce(d)
}

func TestWithdrawalsAndTinyPayoutsShareADailyBudget(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.now = r.now.Truncate(24 * time.Hour).Add(25 * time.Hour)
		first, second, tiny, earned := r.owe(dollar), r.owe(dollar), r.owe(1), r.owe(dollar)
		first.Withdrawal, second.Withdrawal = true, true
		r.baseFee = params.GWei
		r.requirePaidOnce(r.owe(dollar)) // a key's first transaction costs more
		r.offer(first)
		estimate := r.sender.open[0].Fee
		r.requirePaidOnce(first)
		fee := r.config.Fees.DailyBudget - r.status().BudgetLeft
		r.Positive(fee)

		r.t.Logf("estimated %d, paid %d", estimate, fee)
		r.config.Fees.DailyBudget = estimate + fee/4
		r.restart()
		r.offer(second, tiny, earned)
		r.Equal(engine.AwaitsBudget, r.ask(second).Reason)
		r.Equal(engine.AwaitsBudget, r.ask(tiny).Reason)
		r.requirePaidOnce(earned)

		r.now = r.now.Add(24 * time.Hour)
		r.offer(second, tiny)
		r.Equal(engine.AwaitsBudget, r.ask(tiny).Reason, "the one in flight has taken the new day's")
		r.requirePaidOnce(second)
		r.now = r.now.Add(24 * time.Hour)
		r.requirePaidOnce(tiny)
	})
}

// settle stands a mint in for an authorization: the sender does not read the call.
func (r *rig) settle(payment wire.PaymentID, to common.Address) error {
	answered := make(chan error)
	authorization := Authorization{payment, evmtest.CallData("mint(address,uint256)", evm.Word(to), evm.Units(dollar)), dollar, r.now.Add(time.Hour)}
	select {
	case <-r.sender.work:
	default:
	}
	go func() { answered <- r.sender.Settle(r.t.Context(), authorization) }()
	<-r.sender.work
	r.round()
	return <-answered
}

func TestAuthorizationsShareTheNonceAndCannotDrainTheReserve(t *testing.T) {
	t.Parallel()
	r := newRig(t, evm.Base)
	r.now = r.now.Truncate(24 * time.Hour).Add(25 * time.Hour)
	r.config.Fees.DailyBudget = 30_000
	r.restart()
	d, payer := r.owe(dollar), common.Address{1}
	r.offer(d)
	r.NoError(r.settle("good", payer))
	r.NoError(r.settle("good", payer))
	r.requirePaidOnce(d)
	r.EqualValues(dollar, r.chain.Balance(payer))
	r.Equal(r.config.Fees.DailyBudget, r.status().BudgetLeft)

	r.ErrorContains(r.settle("refused", common.Address{}), "the token refuses")
	var err error
	for i := 0; err == nil; i++ {
		r.Less(i, 20)
		err = r.settle(wire.PaymentID(rune('a'+i)), payer)
		r.chain.Blacklist(payer, true) // between the simulation and the block
		r.chain.Mine(1)
		r.chain.Blacklist(payer, false)
		r.confirm()
	}
	r.ErrorContains(err, "budget")
	r.EqualValues(dollar, r.chain.Balance(payer))
}
