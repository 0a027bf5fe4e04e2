package x402

import (
	"context"
	"crypto/ecdsa"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
	"pact/rails"
	"pact/rails/evm"
	"pact/rails/evm/evmtest"
	"pact/rails/evm/sender"
)

const (
	stake     = 10_000
	publicURL = "https://pact.example"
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

func newFixture(t testing.TB, nodeURL string, payer evmtest.Account, now time.Time, config Config) *fixture {
	f := &fixture{Assertions: require.New(t), t: t, node: evmtest.StartProxy(t, nodeURL), payer: payer, now: now}
	node, err := evm.NewNode(f.node.URL)
	f.NoError(err)
	config.Chain = &evm.Chain{Node: node, Network: evm.Base}
	config.Chain.Poll = 2 * time.Millisecond
	config.PublicURL, config.Clock = publicURL+"/", func() wire.Millis { return wire.MillisOf(f.now) }
	if config.Escrow == (common.Address{}) {
		config.Escrow = evmtest.NewAccount(t).Address
	}
	if config.FacilitatorURL == "" && config.Relay == nil {
		config.Relay = func(context.Context, sender.Authorization) error {
			t.Error("nothing may be sent")
			return nil
		}
	}
	f.intake, err = New(config)
	f.NoError(err)
	f.bill = rails.Bill{
		Pact: wire.PactID{1}, CreatedAt: wire.MillisOf(now), Party: wire.NewKey().Party(),
		Payer: evm.Spell(payer.Address), Amount: stake, Body: []byte(`{"action":"pacts.fund"}`),
	}
	return f
}

// offline is a fixture whose node refuses every call.
func offline(t testing.TB, config Config) *fixture {
	f := newFixture(t, "", evmtest.NewAccount(t), time.Unix(1_800_000_000, 0), config)
	f.node.Before(evmtest.AnyMethod, func(*evmtest.Call) error { return errors.New("down") })
	return f
}

func (f *fixture) order() Order { return f.intake.order(f.bill) }

// challenge returns the 402 answer as a payer sees it.
func (f *fixture) challenge() (engine.Requirement, http.Header) {
	asked := f.intake.Challenge(f.bill, rails.Reject(rails.NoPayment, "pay"))
	return engine.Requirement{
		Rail: wire.X402, Amount: money.Units(f.bill.Amount), Asset: money.USDC, PayTo: f.intake.EscrowAccount(), RailData: asked.Data,
	}, answerOf(asked.Headers...)
}

// routeBound is the payment that our own payer makes.
func (f *fixture) routeBound() paymentPayload {
	requirement, answer := f.challenge()
	paid, err := f.order().Pay(f.payer.Key, requirement, answer, f.now)
	f.NoError(err)
	f.Equal(f.now.Unix()+lifetime, paid.Expires.Unix())
	payment, err := decodeHeader[paymentPayload](HeaderSignature, []byte(paid.Header))
	f.NoError(err)
	return payment
}

// stock is a payment with no salt and a random nonce, signed after the changes.
func (f *fixture) stock(changes ...func(*authorization)) paymentPayload {
	payment := f.routeBound()
	payment.Extensions.Binding.Route.Salt = ""
	a := payment.Payload.Authorization
	rand.Read(a.Nonce[:])
	for _, change := range changes {
		change(&a)
	}
	payment.Payload = f.signed(a, f.payer.Key, f.intake.Network)
	return payment
}

func (f *fixture) signed(a authorization, key *ecdsa.PrivateKey, network evm.Network) signedAuthorization {
	signature, err := evm.Sign(key, a.digest(network))
	f.NoError(err)
	return signedAuthorization{a, signature}
}

func (f *fixture) tryAdmit(payment paymentPayload) (*rails.Admission, error) {
	return f.intake.Admit(f.t.Context(), f.bill, only(HeaderSignature, encodeHeader(payment)))
}

func (f *fixture) prove(key *ecdsa.PrivateKey, transaction common.Hash) *rails.Proof {
	header, err := TransferClaim{publicURL, f.bill.Pact, f.bill.Party, transaction}.Prove(key)
	f.NoError(err)
	proof, err := f.intake.ReadProof(f.bill, only(HeaderProof, header))
	f.NoError(err)
	return proof
}

func (f *fixture) rejected(err error, fault rails.Fault, words string) {
	f.t.Helper()
	rejection, ok := errors.AsType[*rails.Rejection](err)
	f.True(ok, "not a rejection: %v", err)
	f.Equal(fault, rejection.Fault, rejection.Message)
	f.Contains(rejection.Message, words)
}

func answerOf(headers ...rails.Header) http.Header {
	answer := http.Header{}
	for _, header := range headers {
		answer.Set(header.Name, header.Value)
	}
	return answer
}

func only(name, value string) rails.Headers {
	return func(asked string) []byte {
		if asked != name {
			return nil
		}
		return []byte(value)
	}
}

func b64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func unb64(t testing.TB, header string) string {
	decoded, err := base64.StdEncoding.DecodeString(header)
	require.NoError(t, err)
	return string(decoded)
}
