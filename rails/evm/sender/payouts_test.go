//go:build rails

package sender

import (
	"math/big"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/params"

	"pact/engine"
	"pact/engine/wire"
	"pact/rails/evm"
	"pact/rails/evm/evmtest"
)

func TestAPayoutCarriesItsTagAndIsPaidOnlyWhenFinal(t *testing.T) {
	onBoth(t, func(r *rig) {
		d := r.owe(5 * dollar)
		var woken []wire.PactID
		r.sender.OnNews(func(id wire.PactID) { woken = append(woken, id) })
		r.offer(d)
		for range r.config.Chain.Confirmations {
			r.round()
			r.Equal(engine.Pending, r.ask(d).Status)
			r.chain.Mine(1)
		}
		r.round()
		r.Equal([]wire.PactID{somePact}, woken)
		r.requirePaidOnce(d)

		var tx struct {
			Input hexutil.Bytes
			Calls []struct{ Input hexutil.Bytes }
		}
		if r.chain.Call(&tx, "eth_getTransactionByHash", r.ask(d).Reference); len(tx.Calls) > 0 {
			tx.Input = tx.Calls[0].Input
		}
		tag, _ := TagOfCall(tx.Input)
		r.Equal(Tag{somePact, d.SettlementID}, tag)
	})
}

func TestAHundredRecipientsTakeOneBlock(t *testing.T) {
	onBoth(t, func(r *rig) { r.EqualValues(r.config.Chain.Confirmations, r.payMany(100)) })
}

func BenchmarkAHundredRecipients(b *testing.B) {
	for _, network := range []evm.Network{evm.Base, evm.Tempo} {
		b.Run(network.Name, func(b *testing.B) {
			blocks := 0
			for b.Loop() {
				blocks = max(blocks, newRig(b, network).payMany(100))
			}
			b.ReportMetric(float64(blocks), "blocks")
		})
	}
}

// payMany runs one round for each block, and returns how many blocks it took until all were final.
func (r *rig) payMany(count int) (blocks int) {
	var debts []debt
	for range count {
		debts = append(debts, r.owe(dollar))
	}
	for r.offer(debts...); r.status().InFlight > 0; r.round() {
		r.Less(blocks, 5)
		r.chain.Mine(1)
		blocks++
	}
	for _, d := range debts {
		r.Equal(engine.Paid, r.ask(d).Status)
		r.EqualValues(dollar, r.chain.Balance(d.to))
	}
	return blocks
}

func TestADroppedTransactionLeavesNoGap(t *testing.T) {
	onBoth(t, func(r *rig) {
		first, second := r.owe(dollar), r.owe(dollar)
		r.proxy.Before(send, swallow)
		r.offer(first)
		r.proxy.Before(send, nil)
		r.offer(second)
		r.chain.DropAll()
		r.requirePaidOnce(first, second)
		r.Len(r.explain(first).Transactions, 1, "it was not the same bytes")
	})
}

func TestNothingIsSentBeforeItIsStored(t *testing.T) {
	onBoth(t, func(r *rig) {
		lost := func(func() error) error { return errBroken }
		unanswered := func(save func() error) error { r.NoError(save()); return errBroken }
		for _, killed := range []bool{false, true} {
			for _, fault := range []func(func() error) error{lost, unanswered} {
				d, sent := r.owe(dollar), r.proxy.Count(send)
				fail := func() {
					r.books.aroundSave = fault
					r.ErrorIs(r.tryRound(), errBroken)
					if r.books.aroundSave = nil; killed {
						r.restart()
					}
				}
				r.ask(d)
				fail() // to store the transaction
				r.Equal(sent, r.proxy.Count(send))
				r.offer(d)
				r.confirm()
				fail() // to store its outcome
				r.requirePaidOnce(d)
			}
		}
		r.Equal("996000000", r.status().Liabilities.String())
	})
}

func TestASendWithNoAnswerIsNotRepeatedUnderANewNonce(t *testing.T) {
	onBoth(t, func(r *rig) {
		for _, hook := range []func(string, evmtest.Hook){r.proxy.Before, r.proxy.After} {
			d := r.owe(dollar)
			hook(send, evmtest.HangUp)
			r.offer(d)
			hook(send, nil)
			r.restart()
			r.requirePaidOnce(d)
		}
	})
}

func TestNothingIsSentWhileTheStoreIsUnhealthy(t *testing.T) {
	onBoth(t, func(r *rig) {
		d := r.owe(dollar)
		r.proxy.Before(send, swallow)
		r.offer(d)
		r.proxy.Before(send, nil)
		r.books.unhealthy = errBroken
		r.ErrorIs(r.tryRound(), errBroken)
		r.Equal(1, r.proxy.Count(send))
		r.ErrorIs(r.sender.Ready(), errStore)
	})
}

func TestAPayoutNeverRunsOutOfRetries(t *testing.T) {
	onBoth(t, func(r *rig) {
		d := r.owe(dollar)
		r.proxy.Before(send, refuse)
		for range 40 {
			r.offer(d)
			r.chain.Mine(1)
		}
		r.Equal(engine.Pending, r.ask(d).Status)
		r.Equal(1, r.status().InFlight)
		r.LessOrEqual(r.sender.open[0].Rate.Max, r.config.Fees.MaxRate)
		r.proxy.Before(send, nil)
		r.requirePaidOnce(d)
	})
}

func TestABlacklistedAddressBlocksItsPayoutAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t, evm.Base)
	listed, token, other := r.owe(dollar), r.owe(dollar), r.owe(dollar)
	token.Returns = &engine.Origin{Sender: evm.Spell(r.chain.Token)}
	r.chain.Blacklist(listed.to, true)
	r.chain.Mine(1)
	r.offer(listed, token, other)
	r.Equal(1, r.proxy.Count(send))
	for reason, d := range map[string]debt{"blacklisted": listed, "token's contract": token} {
		report := r.ask(d)
		r.Equal(engine.Blocked, report.Status)
		r.Contains(report.Reason, reason)
	}
	r.requirePaidOnce(other)

	r.chain.Blacklist(listed.to, false)
	r.chain.Mine(1)
	r.requirePaidOnce(listed)
}

func TestAFrozenEscrowBlocksNoRecipient(t *testing.T) {
	t.Parallel()
	r := newRig(t, evm.Base)
	d := r.owe(dollar)
	r.chain.Blacklist(r.escrow.Address, true)
	r.chain.Mine(1)
	r.offer(d)
	r.Zero(r.ask(d))
	r.ErrorIs(r.sender.Ready(), errFrozen)
	r.chain.Blacklist(r.escrow.Address, false)
	r.chain.Mine(1)
	r.requirePaidOnce(d)
}

func TestARevertTakesANewNonceOnceAndThenWaitsForTheOperator(t *testing.T) {
	t.Parallel()
	r := newRig(t, evm.Base)
	d := r.owe(dollar)
	for nonce := range uint64(maxReverts) {
		r.offer(d)
		r.chain.Blacklist(d.to, true)
		r.chain.Mine(1)
		r.offer(d)
		r.Equal(nonce, *r.explain(d).Nonce, "the revert is not final yet")
		r.chain.Blacklist(d.to, false)
		r.confirm()
		r.round()
	}
	r.Contains(r.ask(d).Reason, "keep reverting")
	r.Less(r.status().BudgetLeft, r.config.Fees.DailyBudget)
	r.requirePaidOnce(d)
}

func TestAReorgPaysNothingTwice(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.config.Chain.Confirmations = 3
		r.confirm()
		d := r.owe(dollar)
		r.offer(d)
		r.chain.Mine(2)
		r.round()
		r.chain.Reorg(2)
		r.chain.Mine(1)
		r.Empty(r.chain.Transfers(r.escrow.Address, d.to))
		r.round()
		r.Equal(engine.Pending, r.ask(d).Status)
		r.requirePaidOnce(d)
	})
}

func TestAReorgBelowTheConfirmationsIsMadeGood(t *testing.T) {
	onBoth(t, func(r *rig) {
		undone, later := r.owe(dollar), r.owe(dollar)
		before := r.chain.Head()
		r.requirePaidOnce(undone)
		r.chain.Reorg(int(r.chain.Head() - before))
		r.Zero(r.chain.Balance(undone.to))
		r.requirePaidOnce(undone, later)
	})
}

func TestAGapThatAnotherTransactionLeftIsFilled(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.chain.Transfer(r.escrow, common.Address{1}, 1)
		r.confirm()
		r.round()
		r.chain.Reorg(int(r.config.Chain.Confirmations))
		r.requirePaidOnce(r.owe(dollar))
		r.Zero(r.chain.Balance(common.Address{1}))
	})
}

func TestTheFeeIsRaisedUnderTheSameNonceAndEveryHashIsWatched(t *testing.T) {
	onBoth(t, func(r *rig) {
		d := r.owe(dollar)
		r.proxy.Before(send, swallow)
		r.offer(d)
		first := r.sender.open[0].Raw
		for range raiseBlocks {
			r.chain.Mine(1)
			r.round()
		}
		r.Len(r.explain(d).Transactions, 2)
		r.restart()
		r.chain.Call(nil, send, hexutil.Bytes(first))
		r.requirePaidOnce(d)
		r.Equal(r.explain(d).Transactions[0].Hex(), r.ask(d).Reference)
	})
}

func TestARaisedFeeReplacesATransactionThatIsTooCheap(t *testing.T) {
	t.Parallel()
	r := newRig(t, evm.Base)
	d := r.owe(dollar)
	r.offer(d)
	for range raiseBlocks {
		r.chain.Call(nil, "anvil_setNextBlockBaseFeePerGas", (*hexutil.Big)(big.NewInt(4*params.GWei)))
		r.chain.Mine(1)
		r.round()
	}
	r.requirePaidOnce(d)
	r.Equal(r.explain(d).Transactions[1].Hex(), r.ask(d).Reference)
}

func TestALaggingNodeDoesNotMakeAMinedPayoutLookLost(t *testing.T) {
	onBoth(t, func(r *rig) {
		d := r.owe(5 * dollar)
		r.offer(d)
		r.chain.Mine(12)
		r.proxy.Before("eth_getTransactionReceipt", answer("null"))
		r.proxy.Before("eth_getLogs", answer("[]"))
		for range 4 {
			r.offer(d)
			r.confirm()
			r.Equal(engine.Pending, r.ask(d).Status)
			r.Equal("995000000", r.status().Liabilities.String())
		}
		r.proxy.Before("eth_getTransactionReceipt", nil)
		r.requirePaidOnce(d)
	})
}

// While it builds a block, a node may answer for the one before with the state of the new one.
func TestANonceThatOnlySeemsSpentIsNotReplaced(t *testing.T) {
	onBoth(t, func(r *rig) {
		d, bystander := r.owe(dollar), r.chain.NewAccount(dollar)
		r.proxy.Before(send, swallow)
		r.offer(d)
		r.chain.Transfer(bystander, common.Address{1}, 1)
		r.confirm()
		r.proxy.Before("eth_getTransactionCount", answer(`"0x1"`))
		r.round()
		r.offer(d)
		r.EqualValues(0, *r.explain(d).Nonce)

		r.proxy.Before("eth_getTransactionCount", nil)
		r.proxy.Before(send, nil)
		r.requirePaidOnce(d)
	})
}

func TestANonceSpentByAnotherTransactionIsReplaced(t *testing.T) {
	onBoth(t, func(r *rig) {
		d := r.owe(dollar)
		r.proxy.Before(send, swallow)
		r.offer(d)
		r.chain.Mine(2)
		r.chain.Transfer(r.escrow, common.Address{1}, 1)
		r.chain.Mine(9)
		r.proxy.Before(send, nil)
		r.requirePaidOnce(d)
		r.EqualValues(1, *r.explain(d).Nonce)
	})
}

func TestAPayoutThatAnotherCopyOfTheServerMadeIsNotRepeated(t *testing.T) {
	onBoth(t, func(r *rig) {
		d := r.owe(dollar)
		r.proxy.Before(send, swallow)
		r.offer(d)
		r.proxy.Before(send, nil)

		twin := *r
		twin.emptyStore()
		twin.bind(d)
		r.proxy.Before("eth_maxPriorityFeePerGas", answer(`"0x7"`))
		twin.offer(d)
		r.NotEqual(r.explain(d).Transactions, twin.explain(d).Transactions)
		r.confirm()
		r.requirePaidOnce(d)
	})
}

func TestASignedPayoutKeepsItsDestination(t *testing.T) {
	onBoth(t, func(r *rig) {
		d := r.owe(dollar)
		d.to = evmtest.NewAccount(r.t).Address
		d.Returns = &engine.Origin{Sender: evm.Spell(d.to)}
		r.proxy.Before(send, swallow)
		r.offer(d)
		r.proxy.Before(send, nil)
		r.restart()
		d.Returns = nil // which leads to the party's bound address
		r.requirePaidOnce(d)
	})
}

func TestASuccessWithoutTheMatchingLogIsNeitherPaidNorSentAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, evm.Tempo)
	for topic, status := range map[common.Hash]engine.PayoutStatus{topicTransferBlocked: engine.Diverted, {1}: engine.Blocked} {
		r.proxy.After("eth_getTransactionReceipt", func(call *evmtest.Call) error {
			call.Result = []byte(strings.ReplaceAll(string(call.Result), evm.TopicTransferWithMemo.Hex(), topic.Hex()))
			return nil
		})
		d := r.owe(dollar)
		for range 3 {
			r.offer(d)
			r.confirm()
		}
		r.Equal(status, r.ask(d).Status)
		r.Len(r.chain.Transfers(r.escrow.Address, d.to), 1)
	}
}

func TestNothingIsSignedForTheWrongChain(t *testing.T) {
	t.Parallel()
	r := newRig(t, evm.Base)
	d := r.owe(dollar)
	r.proxy.Before("eth_chainId", answer(`"0x1"`))
	r.ask(d)
	r.ErrorIs(r.tryRound(), errWrongChain)
	r.ErrorIs(r.sender.Ready(), errWrongChain)
	r.Empty(r.explain(d).Transactions)
	_, err := Start(t.Context(), r.config)
	r.ErrorContains(err, "chain 1, not 8453")
}

func TestTheKeyCannotChangeWhileATransferIsInFlight(t *testing.T) {
	t.Parallel()
	r := newRig(t, evm.Base)
	r.offer(r.owe(dollar))
	r.config.Key = evmtest.NewAccount(t).Key
	_, err := Start(t.Context(), r.config)
	r.ErrorContains(err, "1 transfers in flight from "+r.escrow.Address.Hex())
}
