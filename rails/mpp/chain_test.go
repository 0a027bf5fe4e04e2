//go:build rails

package mpp

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/holiman/uint256"

	"pact/rails"
	"pact/rails/evm"
	"pact/rails/evm/evmtest"
	"pact/rails/tempo"
)

const wealth = 1_000_000

// live is a fixture on an anvil of its own, since many tests move the chain's time.
type live struct {
	*fixture
	chain *evmtest.Chain
}

func newLive(t *testing.T) *live {
	chain := evmtest.Tempo(t)
	payer := chain.NewAccount(wealth)
	chain.Mine(1)
	return &live{newFixture(t, chain.URL, payer, chain.Now()), chain}
}

func (l *live) admit(c credential) *rails.Admission {
	l.t.Helper()
	admission, err := l.tryAdmit(c.header())
	l.NoError(err)
	return admission
}

// open admits a payment, and does not send it.
func (l *live) open(changes ...func(*draft)) (*rails.Admission, *tempo.Signed) {
	l.t.Helper()
	c, signed := l.sign(changes...)
	return l.admit(c), signed
}

func (l *live) send(admission *rails.Admission, transaction common.Hash) {
	l.t.Helper()
	l.NoError(l.intake.Send(l.t.Context(), admission.Credential))
	l.chain.Receipt(transaction)
}

// land broadcasts a transaction as its payer could, behind the server's back.
func (l *live) land(signed *tempo.Signed) {
	l.chain.Call(nil, "eth_sendRawTransaction", hexutil.Bytes(signed.Raw))
	l.chain.Receipt(signed.Hash)
}

func (l *live) looks(admission *rails.Admission, want rails.Progress) rails.Outcome {
	l.t.Helper()
	outcome, err := l.intake.Look(l.t.Context(), admission.Credential)
	l.NoError(err)
	l.Equal(want, outcome.Progress, outcome.Detail)
	return outcome
}

func (l *live) paidOnce(admission *rails.Admission, transaction common.Hash) {
	l.t.Helper()
	l.Equal(transaction.Hex(), l.looks(admission, rails.Paid).Reference)
	l.EqualValues(stake, l.chain.Balance(l.intake.Account))
}

// lag makes the node give the present block as its newest, and no receipts, until catchUp is called.
func (l *live) lag() (catchUp func()) {
	var block map[string]any
	l.chain.Call(&block, "eth_getBlockByNumber", "latest", false)
	head, err := json.Marshal(block)
	l.NoError(err)
	l.node.Before("eth_getBlockByNumber", func(call *evmtest.Call) error {
		if string(call.Params[0]) == `"latest"` {
			call.Result = head
		}
		return nil
	})
	l.node.Before("eth_getTransactionReceipt", noResult)
	return func() {
		l.node.Before("eth_getBlockByNumber", nil)
		l.node.Before("eth_getTransactionReceipt", nil)
	}
}

// onAccountNonce also pays for the nonce's first use.
func onAccountNonce(d *draft) { d.NonceKey, d.Gas = uint256.Int{}, 700_000 }

func TestOurPayerPays(t *testing.T) {
	l := newLive(t)
	asked, header := l.challenge()
	paid, err := l.pay(l.order(), asked, header)
	l.NoError(err)
	l.Equal(l.now.Unix()+payerValidity, paid.Expires.Unix())
	admission, err := l.tryAdmit(paid.Authorization)
	l.NoError(err)
	l.looks(admission, rails.Unknown)
	l.Zero(l.node.Count("eth_sendRawTransaction"))

	l.send(admission, paid.Transaction)
	l.paidOnce(admission, paid.Transaction)
	l.LessOrEqual(wealth-stake-l.chain.Balance(l.payer.Address), uint64(10_000), "the fee")
}

func TestOurPayerSignsNothingThatCannotLand(t *testing.T) {
	l := newLive(t)
	asked, header := l.challenge()
	l.chain.SetBalance(l.payer.Address, stake)
	l.chain.Mine(1)
	paid, err := l.pay(l.order(), asked, header)
	l.ErrorContains(err, "highest fee")
	l.Nil(paid)

	l.chain.Call(nil, "anvil_setNextBlockBaseFeePerGas", hexutil.Uint64(2*payerMaxFee))
	l.chain.Mine(1)
	_, err = l.pay(l.order(), asked, header)
	l.ErrorContains(err, "above the limit")

	l.chain.Call(nil, "anvil_setChainId", 1)
	_, err = l.pay(l.order(), asked, header)
	l.ErrorContains(err, "4217")
}

func TestMppxReadsTheLargestChallengeAndPays(t *testing.T) {
	payer := evmtest.StartPayer(t)
	l := newLive(t)
	l.intake.realm = "Pact, id=x; " + strings.Repeat("r", maxRealmBytes-12)
	asked := l.intake.Challenge(l.bill, rails.Reject(rails.Malformed, "%s", strings.Repeat("long ", 10_000)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for _, header := range asked.Headers {
			w.Header().Set(header.Name, header.Value)
		}
		w.WriteHeader(http.StatusPaymentRequired)
	}))
	defer server.Close()
	exchanges, err := payer.Pay(evmtest.Order{
		Library: evmtest.MppxTempo, Chain: l.chain, From: l.payer, PayTo: l.intake.Account, URL: server.URL, Body: l.bill.Body, SignOnly: true,
	})
	l.NoError(err)
	l.Len(exchanges, 2)
	authorization := exchanges[1].Credential["authorization"]
	_, signed, err := parseCredential(strings.TrimPrefix(authorization, "Payment "))
	l.NoError(err)
	admission, err := l.tryAdmit(authorization)
	l.NoError(err)
	l.send(admission, signed.Hash)
	l.paidOnce(admission, signed.Hash)
}

func TestWhatCannotLandIsRefused(t *testing.T) {
	l := newLive(t)
	now := uint64(l.now.Unix())
	feeIn := func(token string) func(*draft) {
		return func(d *draft) { *d.FeeToken = common.HexToAddress(token) }
	}
	for _, bad := range []struct {
		change func(*draft)
		fault  rails.Fault
		words  string
	}{
		{func(d *draft) { d.ValidBefore = 0 }, rails.Unverified, "must have a validBefore"},
		{func(d *draft) { d.ValidBefore = now - 1 }, rails.Expired, "validBefore"},
		{func(d *draft) { d.ValidBefore = now + minValidity }, rails.Expired, "validBefore"},
		{func(d *draft) { d.ValidBefore = now + maxValidity + 1 }, rails.Unverified, "at most 90 s"},
		{func(d *draft) { d.ValidAfter = now + 1 }, rails.Unverified, "validAfter"},
		{func(d *draft) { d.Gas = minGas - 1 }, rails.Unverified, "gas limit"},
		{func(d *draft) { d.Gas = maxGas + 1 }, rails.Unverified, "gas limit"},
		{func(d *draft) { d.MaxFee = 1 }, rails.Unverified, "base fee"},
		{func(d *draft) { d.MaxPriorityFee = d.MaxFee + 1 }, rails.Unverified, "priority fee"},
		{func(d *draft) { d.NonceKey, d.Nonce = uint256.Int{}, 1 }, rails.Unverified, "is 0, not 1"},
		{func(d *draft) { d.NonceKey, d.Nonce = uint256.Int{7}, 2 }, rails.Unverified, "is 0, not 2"},
		{func(d *draft) { d.MaxFee *= 100 }, rails.Insufficient, "needs 1010000"},
		{feeIn("0x01"), rails.Unverified, "TIP-20"},
		{feeIn("0x20c0000000000000000000000000000000000001"), rails.Insufficient, "holds 0 units"},
		{feeIn("0x20c0000000000000000000000000000000000099"), rails.Unverified, "not a token"},
	} {
		c, _ := l.sign(bad.change)
		l.refuses(c.header(), bad.fault, bad.words)
	}

	c, _ := l.sign(func(d *draft) { d.ValidBefore += uint64(challengeLife.Seconds()) })
	l.now = l.now.Add(challengeLife - time.Second)
	l.refuses(c.header(), rails.Unverified, "within the challenge's life")
	l.now = l.now.Add(time.Second)
	l.refuses(c.header(), rails.Expired, "the challenge has expired")

	l.now, l.intake.Account = l.chain.Now(), l.chain.Token
	c, _ = l.sign()
	l.refuses(c.header(), rails.Unverified, "the token refuses")
}

func TestOneTransferSatisfiesOneChallenge(t *testing.T) {
	l := newLive(t)
	c, signed := l.sign()
	first := l.admit(c)
	l.land(signed)
	l.Equal(first.Payment, l.admit(c).Payment, "a replay is known by its id")

	l.now = l.now.Add(time.Millisecond)
	c.Challenge = l.intake.issue(l.intake.charge(l.bill))
	l.refuses(c.header(), rails.Unverified, "memo")

	second, _ := l.open()
	l.NotEqual(first.Payment, second.Payment)
	l.chain.AdvanceTime(time.Minute)
	l.looks(second, rails.Failed)
	l.paidOnce(first, signed.Hash)
}

func TestATransferWithAnotherMemoOrSenderCannotBeRedeemed(t *testing.T) {
	l := newLive(t)
	custom, signed := l.sign(withArgument(2, common.Hash{1}))
	l.land(signed)
	l.refuses(custom.header(), rails.Unverified, "memo")

	theirs, signed := l.sign(func(d *draft) { d.key = l.chain.NewAccount(wealth).Key })
	l.land(signed)
	l.refuses(theirs.header(), rails.Unverified, "signer")
}

func TestASignatureThatTheNodeRespellsIsStillFound(t *testing.T) {
	l := newLive(t)
	c, signed := l.sign()
	raw := slices.Clone(signed.Raw)
	raw[len(raw)-1] -= 27
	c.Payload.Transaction = hexutil.Encode(raw)
	admission := l.admit(c)
	l.send(admission, signed.Hash)
	l.paidOnce(admission, signed.Hash)
}

func TestOnlyALogWithTheRightTokenPartiesAndAmountPays(t *testing.T) {
	l := newLive(t)
	admission, signed := l.open()
	l.send(admission, signed.Hash)
	other := evmtest.NewAccount(t).Address
	for right, wrong := range map[string]string{
		hexutil.Encode(l.chain.Token[:]): hexutil.Encode(other[:]),
		evm.Word(l.payer.Address).Hex():  evm.Word(other).Hex(),
		evm.Word(l.intake.Account).Hex(): evm.Word(other).Hex(),
		evm.Units(stake).Hex():           evm.Units(stake - 1).Hex(),
		evm.TopicTransferWithMemo.Hex():  evm.TopicTransfer.Hex(),
	} {
		l.node.After("eth_getTransactionReceipt", func(call *evmtest.Call) error {
			call.Result = jsontext.Value(strings.ReplaceAll(string(call.Result), right, wrong))
			return nil
		})
		l.looks(admission, rails.Unknown)
	}
	l.node.After("eth_getTransactionReceipt", nil)
	l.paidOnce(admission, signed.Hash)
}

func TestClocksThatDifferDecideNothing(t *testing.T) {
	l := newLive(t)
	chainNow := uint64(l.now.Unix())
	l.now = l.now.Add(-2 * time.Minute)
	admission, signed := l.open(func(d *draft) { d.ValidAfter, d.ValidBefore = chainNow-3600, chainNow+payerValidity })
	l.now = l.now.Add(time.Hour)
	l.chain.Mine(1)
	l.looks(admission, rails.Unknown)
	l.send(admission, signed.Hash)
	l.paidOnce(admission, signed.Hash)
}

func TestALostBroadcastIsNotRepeatedAndExpires(t *testing.T) {
	l := newLive(t)
	admission, signed := l.open()
	l.node.Before("eth_sendRawTransaction", evmtest.HangUp)
	l.Error(l.intake.Send(t.Context(), admission.Credential))
	l.chain.Call(nil, "evm_mine", signed.ValidBefore-1)
	l.looks(admission, rails.Unknown)
	l.chain.Call(nil, "evm_mine", signed.ValidBefore)
	l.Contains(l.looks(admission, rails.Failed).Detail, "expired")
	l.Equal(1, l.node.Count("eth_sendRawTransaction"))
}

func TestALostAnswerDoesNotMeanUnpaid(t *testing.T) {
	l := newLive(t)
	admission, signed := l.open()
	l.node.After("eth_sendRawTransaction", evmtest.HangUp)
	l.Error(l.intake.Send(t.Context(), admission.Credential))
	l.chain.Receipt(signed.Hash)
	l.paidOnce(admission, signed.Hash)
	l.Equal(1, l.node.Count("eth_sendRawTransaction"))
}

func TestARevertFails(t *testing.T) {
	l := newLive(t)
	c, signed := l.sign()
	admission := l.admit(c)
	l.chain.SetBalance(l.payer.Address, tempo.Fee(signed.Gas, signed.MaxFee).Uint64()+1)
	l.land(signed)
	l.Contains(l.looks(admission, rails.Failed).Detail, "reverted")
	l.Zero(l.chain.Balance(l.intake.Account))
	l.refuses(c.header(), rails.Unverified, "paid nothing")
}

func TestAPayerWithoutTheBalanceIsShortAndMayStillPay(t *testing.T) {
	l := newLive(t)
	admission, signed := l.open()
	l.chain.SetBalance(l.payer.Address, stake-1)
	l.chain.Mine(1)
	l.looks(admission, rails.Short)
	l.chain.SetBalance(l.payer.Address, wealth)
	l.send(admission, signed.Hash)
	l.paidOnce(admission, signed.Hash)
}

func TestALaggingNodeNeverFailsAPayment(t *testing.T) {
	l := newLive(t)
	admission, signed := l.open()
	catchUp := l.lag()
	l.send(admission, signed.Hash)
	l.chain.AdvanceTime(time.Minute)
	l.looks(admission, rails.Unknown)
	catchUp()

	// Behind a load balancer, the newest block can come from one node, and the rest from another.
	l.node.Before("eth_getTransactionReceipt", noResult)
	l.node.Before("eth_getLogs", func(*evmtest.Call) error { return errors.New("unknown block") })
	outcome, err := l.intake.Look(t.Context(), admission.Credential)
	l.ErrorContains(err, "unknown block")
	l.Equal(rails.Unknown, outcome.Progress)
	l.node.Before("eth_getLogs", nil)
	l.paidOnce(admission, signed.Hash)
}

func TestWhatItsPayerHasBroadcastIsCreditedHoweverLate(t *testing.T) {
	l := newLive(t)
	c, signed := l.sign(onAccountNonce, func(d *draft) { d.ValidBefore = 0 })
	catchUp := l.lag()
	l.land(signed)
	l.now = l.now.Add(time.Hour)
	l.node.Before("eth_getTransactionReceipt", nil)
	admission := l.admit(c)
	l.NoError(l.intake.Send(t.Context(), admission.Credential))
	l.Zero(l.node.Count("eth_sendRawTransaction"))

	l.node.Before("eth_getTransactionReceipt", noResult)
	l.looks(admission, rails.Unknown)
	catchUp()
	l.paidOnce(admission, signed.Hash)
}

func TestTwoTransactionsForOneChallengeAreOnePayment(t *testing.T) {
	l := newLive(t)
	first, _ := l.open()
	second, twin := l.open(onAccountNonce, func(d *draft) { d.Calls[0].Data[4+2*32+clientStart]++ })
	l.Equal(first.Payment, second.Payment)

	l.land(twin)
	l.chain.AdvanceTime(time.Minute)
	l.paidOnce(first, twin.Hash)
}

func TestAPaymentWaitsForItsConfirmations(t *testing.T) {
	l := newLive(t)
	l.intake.chain.Confirmations = 2
	admission, signed := l.open()
	l.send(admission, signed.Hash)
	l.looks(admission, rails.Unknown)
	l.chain.Mine(1)
	l.paidOnce(admission, signed.Hash)
}

func TestAPayerWhoseMoneyIsNewerThanTheConfirmedBlockIsNotShort(t *testing.T) {
	l := newLive(t)
	l.intake.chain.Confirmations = 3
	l.chain.SetBalance(l.payer.Address, 0)
	l.chain.Mine(4)
	l.chain.SetBalance(l.payer.Address, wealth)
	l.chain.Mine(1)
	admission, _ := l.open()
	l.looks(admission, rails.Unknown)
}
