//go:build rails

package x402

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/go-json-experiment/json/jsontext"

	"pact/engine/money"
	"pact/engine/wire"
	"pact/rails"
	"pact/rails/evm"
	"pact/rails/evm/evmtest"
	"pact/rails/evm/sender"
)

// live is a fixture on anvil, with Base's three confirmations.
type live struct {
	*fixture
	base     *evmtest.Chain
	stranger evmtest.Account
}

func newLive(t *testing.T, base *evmtest.Chain, config Config) *live {
	payer, stranger := base.NewAccount(2*stake), base.NewAccount(0)
	base.Mine(4)
	return &live{newFixture(t, base.URL, payer, base.Now(), config), base, stranger}
}

func alone(t *testing.T) *live { return newLive(t, evmtest.Base(t), Config{}) }

func (l *live) admit(payment paymentPayload) rails.Credential {
	admission, err := l.tryAdmit(payment)
	l.NoError(err)
	return admission.Credential
}

// submit lands an authorization from an account that is neither ours nor the facilitator's.
func (l *live) submit(payment paymentPayload) common.Hash {
	return l.mined(l.base.Send(l.stranger, &l.base.Token, payment.Payload.callData()))
}

func (l *live) mined(transaction common.Hash) common.Hash {
	l.base.Receipt(transaction)
	return transaction
}

func (l *live) confirm() { l.base.Mine(int(l.intake.Confirmations) - 1) }

func (l *live) looks(credential rails.Credential, want rails.Progress) rails.Outcome {
	l.t.Helper()
	outcome, err := l.intake.Look(l.t.Context(), credential)
	l.NoError(err)
	l.Equal(want, outcome.Progress, outcome.Detail)
	return outcome
}

func (l *live) await(proof *rails.Proof) (money.Amount, error) {
	return l.intake.AwaitTransfer(l.t.Context(), l.bill, proof)
}

func (l *live) eventually(condition func() bool) {
	l.t.Helper()
	l.Eventually(condition, time.Minute, 5*time.Millisecond)
}

// sending runs Send beside the test, as the collector does.
func (l *live) sending(credential rails.Credential) (stop func()) {
	ctx, cancel := context.WithCancel(l.t.Context())
	var send sync.WaitGroup
	send.Go(func() { _ = l.intake.Send(ctx, credential) })
	l.t.Cleanup(send.Wait)
	return func() { cancel(); send.Wait() }
}

func (l *live) paidOnce(credential rails.Credential) {
	l.t.Helper()
	l.eventually(func() bool { return l.base.Balance(l.intake.Account) > 0 })
	l.confirm()
	transfers := l.base.Transfers(l.payer.Address, l.intake.Account)
	l.Len(transfers, 1)
	l.EqualValues(stake, transfers[0].Units)
	l.Equal(transfers[0].Tx.Hex(), l.looks(credential, rails.Paid).Reference)
}

func answerWith(result string) evmtest.Hook {
	return func(call *evmtest.Call) error {
		call.Result = jsontext.Value(result)
		return nil
	}
}

func TestThroughTheRealFacilitator(t *testing.T) {
	base := evmtest.Base(t)
	facilitator := evmtest.StartFacilitator(t, base)
	run := func(name string, conduct evmtest.Conduct, test func(*live, rails.Credential)) {
		t.Run(name, func(t *testing.T) {
			facilitator.Behave(conduct)
			l := newLive(t, base, Config{FacilitatorURL: facilitator.URL})
			l.intake.Poll = 20 * time.Millisecond
			test(l, l.admit(l.routeBound()))
		})
	}

	run("an honest one is asked once", evmtest.Honest, func(l *live, credential rails.Credential) {
		before := facilitator.Settles()
		defer base.MineEvery(20 * time.Millisecond)()
		l.NoError(l.intake.Send(l.t.Context(), credential))
		l.paidOnce(credential)
		l.Equal(before+1, facilitator.Settles())
	})
	run("a timeout does not mean unpaid", evmtest.SettleAndHang, func(l *live, credential rails.Credential) {
		l.sending(credential)
		l.paidOnce(credential)
	})
	run("a failure with no hash does not mean unpaid", evmtest.SettleAndFail, func(l *live, credential rails.Credential) {
		l.sending(credential)
		l.paidOnce(credential)
	})
	run("a repeated settle that is called a failure changes nothing", evmtest.Honest, func(l *live, credential rails.Credential) {
		l.sending(credential)
		l.paidOnce(credential)
		var s stored
		l.NoError(wire.Decode(credential, "", &s))
		l.ErrorContains(l.intake.facilitator.settle(l.t.Context(), s.Signed), "did not settle: invalid_exact_evm")
		l.paidOnce(credential)
	})
	run("a claimed success pays nothing, and it is asked again", evmtest.ClaimSuccess, func(l *live, credential rails.Credential) {
		before := facilitator.Settles()
		l.sending(credential)
		l.eventually(func() bool { return facilitator.Settles() > before })
		l.confirm()
		l.looks(credential, rails.Unknown)
		facilitator.Behave(evmtest.Honest)
		l.paidOnce(credential)
	})
	run("one that gives up may settle later", evmtest.Fail, func(l *live, credential rails.Credential) {
		before, stop := facilitator.Settles(), l.sending(credential)
		l.eventually(func() bool { return facilitator.Settles() > before })
		stop()
		l.confirm()
		l.looks(credential, rails.Unknown)
		facilitator.SettleLast()
		l.paidOnce(credential)
	})
}

func TestAPaymentThatAReorgDropsIsSettledAgain(t *testing.T) {
	asked, settled := make(chan struct{}), make(chan struct{})
	facilitator := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		asked <- struct{}{}
		<-settled
		fmt.Fprint(w, `{"success":true}`)
	}))
	t.Cleanup(facilitator.Close)
	l := newLive(t, evmtest.Base(t), Config{FacilitatorURL: facilitator.URL})
	payment := l.routeBound()
	credential := l.admit(payment)
	l.sending(credential)

	<-asked
	l.submit(payment)
	l.looks(credential, rails.Unknown)
	l.base.Reorg(1)
	l.confirm()
	l.looks(credential, rails.Unknown)
	settled <- struct{}{}

	<-asked
	l.submit(payment)
	close(settled)
	l.paidOnce(credential)
}

func TestOurOwnKeyIsGivenACallThatTheTokenTakes(t *testing.T) {
	var relayed sender.Authorization
	l := newLive(t, evmtest.Base(t), Config{Relay: func(_ context.Context, a sender.Authorization) error {
		relayed = a
		return nil
	}})
	admission, err := l.tryAdmit(l.stock())
	l.NoError(err)
	l.NoError(l.intake.Send(t.Context(), admission.Credential))
	l.Equal(sender.Authorization{Payment: admission.Payment, Data: relayed.Data, Amount: stake, ValidBefore: l.now.Add(lifetime * time.Second).UTC()}, relayed)
	l.base.Send(l.stranger, &l.base.Token, relayed.Data)
	l.paidOnce(admission.Credential)
}

func TestAPaymentCountsOnlyAtTheSetDepthWhoeverSubmitsIt(t *testing.T) {
	l := alone(t)
	l.base.SetBalance(l.payer.Address, stake)
	payment := l.stock()
	credential := l.admit(payment)
	transaction := l.submit(payment)
	for range l.intake.Confirmations - 1 {
		l.looks(credential, rails.Unknown) // and not Short, though it has emptied the account
		l.base.Mine(1)
	}
	l.Equal(transaction.Hex(), l.looks(credential, rails.Paid).Reference)
}

func TestSeveralPaymentsInOneTransactionAreToldApart(t *testing.T) {
	l := alone(t)
	first, second, unsent := l.stock(), l.stock(), l.stock()
	ids, credentials := map[wire.PaymentID]bool{}, []rails.Credential{}
	for _, payment := range []paymentPayload{first, second, unsent} {
		admission, err := l.tryAdmit(payment)
		l.NoError(err)
		ids[admission.Payment], credentials = true, append(credentials, admission.Credential)
	}
	l.Len(ids, 3)

	// A contract that passes each half of its call data on to the token.
	size, batcher := len(first.Payload.callData()), common.Address{0xba}
	forward := func(offset int) string {
		return fmt.Sprintf("5f5f61%04x61%04x5f73%x5af150", size, offset, l.base.Token)
	}
	l.base.Call(nil, "anvil_setCode", batcher, "0x365f5f37"+forward(0)+forward(size))
	batch := l.mined(l.base.Send(l.stranger, &batcher, append(first.Payload.callData(), second.Payload.callData()...)))
	l.confirm()

	l.Equal(batch.Hex(), l.looks(credentials[0], rails.Paid).Reference)
	l.Equal(batch.Hex(), l.looks(credentials[1], rails.Paid).Reference)
	l.looks(credentials[2], rails.Short)
	_, err := l.await(l.prove(l.payer.Key, batch))
	l.rejected(err, rails.Unverified, "no direct transfer")
}

func TestOneNonceSignedTwiceIsOnePaymentAndPaysOnlyWithTheRightTransfer(t *testing.T) {
	base := evmtest.Base(t)
	for name, c := range map[string]struct {
		change func(*authorization)
		want   rails.Progress
	}{
		"less":          {func(a *authorization) { a.Value-- }, rails.Failed},
		"another payee": {func(a *authorization) { a.To = common.Address{9} }, rails.Failed},
		"a longer life": {func(a *authorization) { a.ValidBefore++ }, rails.Paid},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLive(t, base, Config{})
			payment := l.stock()
			credential := l.admit(payment)
			twin := l.stock(func(a *authorization) { a.Nonce = payment.Payload.Authorization.Nonce }, c.change)
			l.Equal(l.intake.paymentID(payment.Payload.Authorization), l.intake.paymentID(twin.Payload.Authorization))
			l.submit(twin)
			l.looks(credential, rails.Unknown)
			l.confirm()
			l.looks(credential, c.want)
		})
	}
}

func TestAUsedAuthorizationIsAdmittedOnlyForTheRequestThatItIsBoundTo(t *testing.T) {
	l := alone(t)
	stock, bound := l.stock(), l.routeBound()
	l.submit(stock)
	transaction := l.submit(bound)
	_, err := l.tryAdmit(stock)
	l.rejected(err, rails.Unverified, "already used")

	credential := l.admit(bound)
	l.confirm()
	l.Equal(transaction.Hex(), l.looks(credential, rails.Paid).Reference)

	bound.Extensions.Binding.Route.Salt = ""
	_, err = l.tryAdmit(bound)
	l.rejected(err, rails.Unverified, "already used")
}

func TestAPayerThatCannotPayHoldsNoPlace(t *testing.T) {
	l := alone(t)
	l.base.Blacklist(l.payer.Address, true)
	_, err := l.tryAdmit(l.routeBound())
	l.rejected(err, rails.Unverified, "blacklisted")
	l.base.Blacklist(l.payer.Address, false)

	payment := l.routeBound()
	credential := l.admit(payment)
	l.mined(l.base.Transfer(l.payer, l.stranger.Address, stake+1))
	l.looks(credential, rails.Short)
	_, err = l.tryAdmit(l.routeBound())
	l.rejected(err, rails.Insufficient, "holds less")

	l.base.Mint(l.payer.Address, 1)
	l.submit(payment)
	l.paidOnce(credential)
}

func TestExpiryIsJudgedByBlockTimeWhateverTheClocks(t *testing.T) {
	l := alone(t)
	for _, skew := range []int64{-30, 200} {
		l.admit(l.stock(func(a *authorization) { a.ValidAfter, a.ValidBefore = 0, uint64(l.now.Unix()+lifetime+skew) }))
	}
	_, err := l.tryAdmit(l.stock(func(a *authorization) { a.ValidBefore += 365 * 24 * 3600 }))
	l.rejected(err, rails.Unverified, "at most")

	payment, signedAt := l.routeBound(), l.now
	credential := l.admit(payment)
	l.now = l.now.Add(time.Hour)
	l.confirm()
	l.looks(credential, rails.Unknown)

	l.now = signedAt
	l.base.AdvanceTime(lifetime * time.Second)
	l.looks(credential, rails.Unknown)
	l.confirm()
	l.looks(credential, rails.Failed)
	_, err = l.tryAdmit(l.routeBound())
	l.rejected(err, rails.Expired, "validBefore")
}

func TestALaggingNodeNeverFailsAPaidAttempt(t *testing.T) {
	l := alone(t)
	var stale jsontext.Value
	l.base.Call(&stale, "eth_getBlockByNumber", "latest", false)
	payment := l.stock()
	transaction := l.submit(payment)

	// It is mined, but the node does not show that yet.
	l.node.Before("eth_getBlockByNumber", answerWith(string(stale)))
	credential := l.admit(payment)
	l.base.AdvanceTime(time.Hour)
	l.confirm()
	l.looks(credential, rails.Unknown)
	l.node.Before("eth_getBlockByNumber", nil)

	var receipt map[string]any
	l.base.Call(&receipt, "eth_getTransactionReceipt", transaction)
	receipt["blockHash"] = common.Hash{1}
	for _, lag := range [][2]string{
		{"eth_getLogs", "[]"}, {"eth_getTransactionReceipt", "null"}, {"eth_getTransactionReceipt", string(wire.MustCanonical(receipt))},
	} {
		l.node.Before(lag[0], answerWith(lag[1]))
		l.looks(credential, rails.Unknown)
		l.node.Before(lag[0], nil)
	}
	l.paidOnce(credential)
}

func TestAPaymentThatAReorgPutsBelowTheHeadAtAdmissionIsFound(t *testing.T) {
	l := alone(t)
	l.base.Mine(2)
	payment := l.stock()
	credential := l.admit(payment)
	l.base.Call(nil, "anvil_rollback", 2)
	l.submit(payment)
	l.paidOnce(credential)
}

func TestTheSearchIsBoundedAfterALongOutage(t *testing.T) {
	l := alone(t)
	payment := l.routeBound()
	credential := l.admit(payment)
	l.submit(payment)
	l.confirm()
	far := evm.Block{Number: 10_000_000, Hash: common.Hash{1}}
	var s stored
	l.NoError(wire.Decode(credential, "", &s))

	outcome, err := l.intake.lookAtUse(t.Context(), s, far)
	l.NoError(err)
	l.Equal(rails.Paid, outcome.Progress)
	l.Equal(1, l.node.Count("eth_getLogs"))

	l.node.Before("eth_getLogs", answerWith("[]"))
	outcome, err = l.intake.lookAtUse(t.Context(), s, far)
	l.NoError(err)
	l.Equal(rails.Unknown, outcome.Progress)
	l.Equal(stalePause, outcome.LookAgain)
	l.Equal(1+maxSearchSteps, l.node.Count("eth_getLogs"))
}

func TestNobodyCanClaimAnothersTransferByItsPublicHash(t *testing.T) {
	l := alone(t)
	transaction := l.mined(l.base.Transfer(l.payer, l.intake.Account, stake+5))
	l.confirm()
	stolen, own := l.prove(l.stranger.Key, transaction), l.prove(l.payer.Key, transaction)
	_, err := l.await(stolen)
	l.rejected(err, rails.Unverified, "no direct transfer")
	l.NotEqual(own.Payment, stolen.Payment)

	amount, err := l.await(own)
	l.NoError(err)
	l.EqualValues(stake+5, amount)
}

func TestATransactionThatPaidTheEscrowNoUSDCIsRefused(t *testing.T) {
	l := alone(t)
	var code hexutil.Bytes
	lookalike := common.Address{0xfa}
	l.base.Call(&code, "eth_getCode", l.base.Token, "latest")
	l.base.Call(nil, "anvil_setCode", lookalike, code)
	l.mined(l.base.Send(l.payer, &lookalike, evm.SelectorOf("mint(address,uint256)").With(evm.Word(l.payer.Address), evm.Units(stake))))

	for transaction, words := range map[common.Hash]string{
		l.mined(l.base.Send(l.payer, &lookalike, evm.Transfer.With(evm.Word(l.intake.Account), evm.Units(stake)))): "no direct transfer",
		l.mined(l.base.Transfer(l.payer, l.stranger.Address, 1)):                                                   "no direct transfer",
		l.mined(l.base.Transfer(l.payer, l.intake.Account, 0)):                                                     "no direct transfer",
		l.mined(l.base.Transfer(l.payer, l.intake.Account, 3*stake)):                                               "reverted",
	} {
		l.confirm()
		_, err := l.await(l.prove(l.payer.Key, transaction))
		l.rejected(err, rails.Unverified, words)
	}
}

func TestATransferMayBeAMinuteOlderThanThePactButNoMore(t *testing.T) {
	l := alone(t)
	proof := l.prove(l.payer.Key, l.mined(l.base.Transfer(l.payer, l.intake.Account, stake)))
	l.bill.CreatedAt = wire.MillisOf(l.base.Now().Add(time.Minute)) + 999
	l.confirm()
	_, err := l.await(proof)
	l.NoError(err)

	l.bill.CreatedAt++
	_, err = l.await(proof)
	l.rejected(err, rails.Unverified, "older than the pact")
}

func TestATransferIsWaitedForUntilItIsFinal(t *testing.T) {
	l := alone(t)
	waits := func(proof *rails.Proof) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		enough := l.node.Count("eth_getTransactionReceipt") + 3
		l.node.Before("eth_getTransactionReceipt", func(*evmtest.Call) error {
			if l.node.Count("eth_getTransactionReceipt") >= enough {
				cancel()
			}
			return nil
		})
		_, err := l.intake.AwaitTransfer(ctx, l.bill, proof)
		l.ErrorIs(err, context.Canceled)
	}
	waits(l.prove(l.payer.Key, common.Hash{1}))

	proof := l.prove(l.payer.Key, l.mined(l.base.Transfer(l.payer, l.intake.Account, stake)))
	waits(proof)
	l.base.Reorg(1)
	l.confirm()
	waits(proof)

	l.Equal(proof.Reference, l.mined(l.base.Transfer(l.payer, l.intake.Account, stake)).Hex())
	l.confirm()
	amount, err := l.await(proof)
	l.NoError(err)
	l.EqualValues(stake, amount)
}
