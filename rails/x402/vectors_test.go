package x402

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/wire"
	"pact/rails"
	"pact/rails/evm"
	"pact/rails/evm/evmtest"
)

type exchange struct {
	NowUnix                                            int64
	URL, Body                                          string
	PaymentRequired, PaymentSignature, PaymentResponse string
	Requirement                                        engine.Requirement
	SigningHash                                        common.Hash
	SettleRequest                                      settleRequest
	CallData                                           hexutil.Bytes
	ChainReceipt                                       evm.Receipt
}

type vectors struct {
	PayerKey          hexutil.Bytes
	Escrow            common.Address
	RouteBound, Stock exchange
	BareProof         string
	DirectReceipt     evm.Receipt
}

func loadVectors(t testing.TB, config Config) (v vectors, _ *fixture) {
	file, err := os.ReadFile("testdata/exchanges.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(file, &v, json.MatchCaseInsensitiveNames(true)))
	key, err := crypto.ToECDSA(v.PayerKey)
	require.NoError(t, err)
	config.Escrow = v.Escrow
	payer := evmtest.Account{Key: key, Address: crypto.PubkeyToAddress(key.PublicKey)}
	return v, newFixture(t, "", payer, time.Unix(v.RouteBound.NowUnix, 0), config)
}

func (v vectors) order(e exchange) Order {
	return Order{Network: evm.Base, PayTo: v.Escrow, Amount: stake, URL: e.URL, Body: []byte(e.Body)}
}

func TestTheChallengeHasEveryValueThatThePublicClientPins(t *testing.T) {
	v, f := loadVectors(t, Config{FacilitatorURL: "https://facilitator.example/v2/key"})
	f.bill.Body = []byte(v.RouteBound.Body)
	asked := f.intake.Challenge(f.bill, rails.Reject(rails.NoPayment, "Payment is required (Pact p_1 funding)."))

	want := strings.Replace(unb64(t, v.RouteBound.PaymentRequired), "/p_1/", "/"+f.bill.Pact.String()+"/", 1)
	f.JSONEq(want, unb64(t, answerOf(asked.Headers...).Get(HeaderRequired)))
	f.Equal(wire.MustCanonical(v.RouteBound.Requirement.RailData), wire.MustCanonical(asked.Data))
}

func TestRealClientsPaymentsAreReadAndFoundOnChain(t *testing.T) {
	v, f := loadVectors(t, Config{})
	for _, e := range []exchange{v.RouteBound, v.Stock} {
		payment, err := v.order(e).read([]byte(e.PaymentSignature), f.bill.Payer)
		f.NoError(err)
		a := payment.Payload.Authorization
		f.NoError(a.checkWindow(uint64(e.NowUnix)))
		f.Equal(e.SigningHash, a.digest(evm.Base))
		f.Equal([]byte(e.CallData), payment.Payload.callData())
		f.True(f.intake.useIn(&e.ChainReceipt, a).paid)
		f.Zero(f.intake.sumTransfers(&e.ChainReceipt, a.From).Sign(), "it is no direct transfer")

		transaction, err := v.order(e).CheckReceipt(a.From, answerOf(rails.Header{Name: HeaderResponse, Value: e.PaymentResponse}))
		f.NoError(err)
		f.Equal(e.ChainReceipt.Transaction, transaction)
	}
}

func TestOurPayerSignsWhatMppxSigns(t *testing.T) {
	v, f := loadVectors(t, Config{})
	e := v.RouteBound
	f.NoError(v.order(e).checkChallenge(e.Requirement, answerOf(rails.Header{Name: HeaderRequired, Value: e.PaymentRequired})))
	theirs, err := decodeHeader[paymentPayload](HeaderSignature, []byte(e.PaymentSignature))
	f.NoError(err)

	ours, err := v.order(e).sign(f.payer.Key, theirs.Extensions.Binding.Route.Salt, f.now)
	f.NoError(err)
	f.JSONEq(strings.ToLower(unb64(t, e.PaymentSignature)), strings.ToLower(unb64(t, ours.Header)))
}

func TestTheFacilitatorIsAskedAsItsOwnClientAsks(t *testing.T) {
	bodies := make(chan jsontext.Value, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- body
		_, _ = io.WriteString(w, `{"success":true}`)
	}))
	defer server.Close()
	v, f := loadVectors(t, Config{FacilitatorURL: server.URL})
	want := v.RouteBound.SettleRequest
	want.Payment.Resource, want.Payment.Extensions = resource{}, extensions{}

	f.NoError(f.intake.facilitator.settle(t.Context(), want.Payment.Payload))
	f.Equal(wire.MustCanonical(want), <-bodies)
}

func TestThePublicSDKsProofIsABareHash(t *testing.T) {
	v, f := loadVectors(t, Config{})
	proof, err := f.intake.ReadProof(f.bill, only(HeaderProof, v.BareProof))
	f.NoError(err)
	f.rejected(proof.Unsigned, rails.Unverified, f.intake.claim(f.bill, v.DirectReceipt.Transaction).Text())
	f.Equal(f.prove(f.payer.Key, v.DirectReceipt.Transaction).Payment, proof.Payment, "so it can resume")
	f.EqualValues(stake, f.intake.sumTransfers(&v.DirectReceipt, f.payer.Address).Int64())
}
