package mpp

import (
	"crypto/ecdsa"
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
	"pact/rails"
	"pact/rails/evm"
	"pact/rails/evm/evmtest"
	"pact/rails/tempo"
)

const (
	stake  = 10_000
	realm  = "Pact MPP test"
	secret = "fake-test-secret-do-not-use-0123456789"
)

// fixture is an intake with one bill to pay, and a clock that stands still.
type fixture struct {
	*require.Assertions
	t      testing.TB
	intake *Intake
	node   *evmtest.Proxy
	payer  evmtest.Account
	bill   rails.Bill
	now    time.Time
}

func newFixture(t testing.TB, nodeURL string, payer evmtest.Account, now time.Time) *fixture {
	f := &fixture{Assertions: require.New(t), t: t, node: evmtest.StartProxy(t, nodeURL), payer: payer, now: now}
	node, err := evm.NewNode(f.node.URL)
	f.NoError(err)
	f.intake, err = New(Config{
		Chain: &evm.Chain{Node: node, Network: evm.Tempo}, Escrow: evmtest.NewAccount(t).Address,
		Realm: realm, Secret: []byte(secret), Clock: func() wire.Millis { return wire.MillisOf(f.now) },
	})
	f.NoError(err)
	f.bill = rails.Bill{
		Pact: wire.PactID{1}, CreatedAt: wire.MillisOf(now), Party: wire.NewKey().Party(),
		Payer: evm.Spell(payer.Address), Amount: stake, Body: []byte(`{"action":"pacts.fund"}`),
	}
	return f
}

// offline is a fixture whose node refuses every call.
func offline(t testing.TB) *fixture {
	f := newFixture(t, "", evmtest.NewAccount(t), time.Unix(1_800_000_000, 0))
	f.node.Before(evmtest.AnyMethod, func(*evmtest.Call) error { return errors.New("down") })
	return f
}

func (f *fixture) order() Order {
	return Order{Pact: f.bill.Pact, Party: f.bill.Party, Amount: f.bill.Amount, Payee: f.intake.Account, Body: f.bill.Body}
}

// challenge returns the 402 answer as a payer sees it.
func (f *fixture) challenge() (engine.Requirement, http.Header) {
	asked := f.intake.Challenge(f.bill, rails.Reject(rails.NoPayment, "pay"))
	return engine.Requirement{
		Rail: wire.MPP, Amount: money.Units(f.bill.Amount), Asset: money.USDC, PayTo: f.intake.EscrowAccount(), RailData: asked.Data,
	}, answerOf(asked.Headers...)
}

func (f *fixture) pay(order Order, asked engine.Requirement, header http.Header) (*Payment, error) {
	return Payer{Chain: f.intake.chain, Key: f.payer.Key, Clock: f.intake.clock}.Pay(f.t.Context(), order, asked, header)
}

// draft is a payment that a test can change before it is signed.
type draft struct {
	tempo.Transaction
	challenge challenge
	key       *ecdsa.PrivateKey
}

// sign makes a payment that is right but for the changes.
func (f *fixture) sign(changes ...func(*draft)) (credential, *tempo.Signed) {
	charge, token := f.intake.charge(f.bill), f.intake.Token
	d := draft{challenge: f.intake.issue(charge), key: f.payer.Key}
	d.Transaction = tempo.Transaction{
		ChainID: f.intake.ChainID, MaxFee: payerMaxFee, Gas: payerGas, FeeToken: &token,
		Calls:    []tempo.Call{{To: token, Data: charge.transfer(memoOf(d.challenge))}},
		NonceKey: tempo.ExpiringNonce, ValidBefore: uint64(f.now.Unix()) + payerValidity,
	}
	for _, change := range changes {
		change(&d)
	}
	signed, err := d.Sign(d.key)
	f.NoError(err)
	return credential{Challenge: d.challenge, Payload: payload{Type: pullPayload, Transaction: hexutil.Encode(signed.Raw)}}, signed
}

func (f *fixture) tryAdmit(authorization string) (*rails.Admission, error) {
	header := answerOf(rails.Header{Name: CredentialHeader, Value: authorization})
	return f.intake.Admit(f.t.Context(), f.bill, func(name string) []byte { return []byte(header.Get(name)) })
}

func (f *fixture) refuses(authorization string, fault rails.Fault, words string) {
	f.t.Helper()
	admission, err := f.tryAdmit(authorization)
	f.Nil(admission)
	rejection, ok := errors.AsType[*rails.Rejection](err)
	f.True(ok, "not a rejection: %v", err)
	f.Equal(fault, rejection.Fault, rejection.Message)
	f.Contains(rejection.Message, words)
	f.Zero(f.node.Count("eth_sendRawTransaction"))
}

func answerOf(headers ...rails.Header) http.Header {
	answer := http.Header{}
	for _, header := range headers {
		answer.Set(header.Name, header.Value)
	}
	return answer
}

// withArgument replaces the transfer's payee (0), amount (1) or memo (2).
func withArgument(i int, word common.Hash) func(*draft) {
	return func(d *draft) { copy(d.Calls[0].Data[len(evm.TransferWithMemo)+i*common.HashLength:], word[:]) }
}

func noResult(call *evmtest.Call) error {
	call.Result = jsontext.Value("null")
	return nil
}
