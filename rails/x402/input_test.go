package x402

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"net/http"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/wire"
	"pact/rails"
	"pact/rails/evm"
	"pact/rails/evm/evmtest"
)

func TestABadPaymentIsRefusedWithNoCallToTheChain(t *testing.T) {
	f := offline(t, Config{})
	stranger := evmtest.NewAccount(t)
	edited := func(edit func(*paymentPayload)) string {
		payment := f.routeBound()
		edit(&payment)
		return encodeHeader(payment)
	}
	authorizing := func(change func(*authorization)) string { return encodeHeader(f.stock(change)) }
	signedFor := func(change func(*evm.Network)) string {
		network := evm.Base
		change(&network)
		return edited(func(p *paymentPayload) { p.Payload = f.signed(p.Payload.Authorization, f.payer.Key, network) })
	}
	other := f.order()
	other.Body = []byte("another call")
	replayed, err := other.sign(f.payer.Key, "00", f.now)
	f.NoError(err)
	relabelled, err := decodeHeader[paymentPayload](HeaderSignature, []byte(replayed.Header))
	f.NoError(err)
	relabelled.Extensions = f.order().extensions("00")

	for name, c := range map[string]struct {
		header string
		fault  rails.Fault
		words  string
	}{
		"not base64":      {"{}", rails.Malformed, "base64"},
		"not JSON":        {b64("pay"), rails.Malformed, "not valid"},
		"empty":           {b64("{}"), rails.Malformed, "needs x402Version"},
		"too long":        {strings.Repeat("A", maxHeaderBytes+4), rails.Malformed, "limit"},
		"a member twice":  {b64(`{"x402Version":2,"x402Version":2}`), rails.Malformed, "not valid"},
		"a short nonce":   {b64(`{"payload":{"authorization":{"nonce":"0x01"}}}`), rails.Malformed, "nonce"},
		"a negative sum":  {b64(`{"payload":{"authorization":{"value":"-1"}}}`), rails.Malformed, "value"},
		"version 1":       {edited(func(p *paymentPayload) { p.Version = 1 }), rails.Unsupported, "version 2"},
		"another scheme":  {edited(func(p *paymentPayload) { p.Accepted.Scheme = "upto" }), rails.Unsupported, "exact"},
		"accepts a chain": {edited(func(p *paymentPayload) { p.Accepted.Network = "eip155:1" }), rails.BadChallenge, "network"},
		"accepts a token": {edited(func(p *paymentPayload) { p.Accepted.Asset = evm.Spell(stranger.Address) }), rails.BadChallenge, "asset"},
		"accepts a payee": {edited(func(p *paymentPayload) { p.Accepted.PayTo = evm.Spell(stranger.Address) }), rails.BadChallenge, "payTo"},
		"accepts a sum":   {edited(func(p *paymentPayload) { p.Accepted.Amount-- }), rails.BadChallenge, "amount"},
		"accepts permit2": {edited(func(p *paymentPayload) { p.Accepted.Extra.TransferMethod = "permit2" }), rails.BadChallenge, "extra"},
		"another route":   {edited(func(p *paymentPayload) { p.Resource.URL += "x" }), rails.BadChallenge, "resource"},
		"another salt":    {edited(func(p *paymentPayload) { p.Extensions.Binding.Route.Salt = "00" }), rails.BadChallenge, "derive"},
		"replayed":        {replayed.Header, rails.BadChallenge, "another request"},
		"relabelled":      {encodeHeader(relabelled), rails.BadChallenge, "derive"},
		"too little":      {authorizing(func(a *authorization) { a.Value-- }), rails.Insufficient, "is due"},
		"too much":        {authorizing(func(a *authorization) { a.Value++ }), rails.Unverified, "only"},
		"another payee":   {authorizing(func(a *authorization) { a.To = stranger.Address }), rails.Unverified, "escrow"},
		"another payer":   {authorizing(func(a *authorization) { a.From = stranger.Address }), rails.Unverified, "railAddress"},
		"expired":         {authorizing(func(a *authorization) { a.ValidBefore -= lifetime + 1 }), rails.Expired, "validBefore"},
		"about to expire": {authorizing(func(a *authorization) { a.ValidBefore -= lifetime - minLife + 1 }), rails.Expired, "validBefore"},
		"another chain":   {signedFor(func(n *evm.Network) { n.ChainID = 1 }), rails.Unverified, "not signed"},
		"another token":   {signedFor(func(n *evm.Network) { n.Token = stranger.Address }), rails.Unverified, "not signed"},
		"another signer": {edited(func(p *paymentPayload) {
			p.Payload = f.signed(p.Payload.Authorization, stranger.Key, evm.Base)
		}), rails.Unverified, "not signed"},
		"a contract wallet": {edited(func(p *paymentPayload) { p.Payload.Signature = make([]byte, 224) }), rails.Unsupported, "contract wallets"},
		"a short signature": {edited(func(p *paymentPayload) { p.Payload.Signature = p.Payload.Signature[:64] }), rails.Unverified, "65 bytes"},
		"a high s": {edited(func(p *paymentPayload) {
			s := p.Payload.Signature[32:64]
			new(big.Int).Sub(crypto.S256().Params().N, new(big.Int).SetBytes(s)).FillBytes(s)
			p.Payload.Signature[64] ^= 27 ^ 28
		}), rails.Unverified, "low s"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := f.intake.Admit(t.Context(), f.bill, only(HeaderSignature, c.header))
			(&fixture{Assertions: require.New(t), t: t}).rejected(err, c.fault, c.words)
		})
	}
	f.Zero(f.node.Count(evmtest.AnyMethod))
}

func TestAnAuthorizationMustBeLiveAndSoonExpire(t *testing.T) {
	const now = 1_800_000_000
	f := offline(t, Config{})
	f.NoError(authorization{ValidBefore: now + minLife}.checkWindow(now))
	f.NoError(authorization{ValidAfter: now, ValidBefore: now + maxLife}.checkWindow(now))
	f.rejected(authorization{ValidBefore: now + maxLife + 1}.checkWindow(now), rails.Unverified, "at most")
	f.rejected(authorization{ValidBefore: math.MaxUint64}.checkWindow(now), rails.Unverified, "at most")
	f.rejected(authorization{ValidAfter: now + 1, ValidBefore: now + lifetime}.checkWindow(now), rails.Unverified, "validAfter")
}

func TestANodeThatIsDownIsNotThePayersFault(t *testing.T) {
	f := offline(t, Config{})
	bare := f.stock()
	bare.Resource, bare.Extensions = resource{}, extensions{}
	for _, payment := range []paymentPayload{f.routeBound(), f.stock(), bare} {
		_, err := f.tryAdmit(payment)
		f.ErrorAs(err, new(*evm.NodeError))
	}
	_, err := f.intake.AwaitTransfer(t.Context(), f.bill, f.prove(f.payer.Key, common.Hash{1}))
	f.ErrorAs(err, new(*evm.NodeError))
}

func TestARequestWithNoPaymentIsNeitherAdmittedNorRefused(t *testing.T) {
	f := offline(t, Config{})
	admission, err := f.intake.Admit(t.Context(), f.bill, only("", ""))
	f.NoError(err)
	f.Nil(admission)

	header := []byte(encodeHeader(f.stock()))
	for _, headers := range []rails.Headers{only("", ""), func(string) []byte { return header }} {
		proof, err := f.intake.ReadProof(f.bill, headers)
		f.NoError(err)
		f.Nil(proof)
	}
}

func TestAChallengeFitsInNodesHeaderLimitWhateverItsReason(t *testing.T) {
	f := offline(t, Config{})
	asked := f.intake.Challenge(f.bill, rails.Reject(rails.Malformed, "%s", strings.Repeat("\x01\xff𝄞", 20_000)))
	f.Less(len(answerOf(asked.Headers...).Get(HeaderRequired)), 4<<10)
}

func TestAMalformedProofIsRefused(t *testing.T) {
	f := offline(t, Config{})
	for header, words := range map[string]string{
		"!":                                   "base64",
		b64(`{"scheme":"mock"}`):              "txHash",
		b64(`{"txHash":"0x12"}`):              "txHash",
		b64(`{"x402Version":1,"payload":{}}`): HeaderSignature,
		f.intake.claim(f.bill, common.Hash{1}).Proof([]byte{1}):        "65 bytes",
		f.intake.claim(f.bill, common.Hash{1}).Proof(make([]byte, 65)): "low s",
	} {
		_, err := f.intake.ReadProof(f.bill, only(HeaderProof, header))
		f.rejected(err, rails.Malformed, words)
	}
}

func TestOneHashInTwoSpellingsIsOnePayment(t *testing.T) {
	f := offline(t, Config{})
	hash := common.HexToHash(strings.Repeat("ab", 32))
	signature, err := evm.Sign(f.payer.Key, f.intake.claim(f.bill, hash).digest())
	f.NoError(err)
	signature[64] -= 27

	proof, err := f.intake.ReadProof(f.bill, only(HeaderProof, b64(fmt.Sprintf(`{"txHash":"0x%X","signature":"0x%X"}`, hash[:], signature))))
	f.NoError(err)
	f.Equal(f.prove(f.payer.Key, hash), proof)
	f.Equal(f.bill.Payer, proof.Sender)
}

func TestAProofHoldsOnlyForItsServerPactPartyAndHash(t *testing.T) {
	f := offline(t, Config{})
	claim := f.intake.claim(f.bill, common.Hash{1})
	f.Equal("Credit my transfer 0x01"+strings.Repeat("0", 62)+" to party "+string(f.bill.Party)+" in pact p_01"+strings.Repeat("0", 30)+" on https://pact.example", claim.Text())
	for _, change := range []func(*TransferClaim){
		func(c *TransferClaim) { c.Server = "https://other.example" },
		func(c *TransferClaim) { c.Pact[0]++ },
		func(c *TransferClaim) { c.Party = wire.NewKey().Party() },
		func(c *TransferClaim) { c.Transaction[0]++ },
	} {
		other := claim
		change(&other)
		signature, err := evm.Sign(f.payer.Key, other.digest())
		f.NoError(err)
		proof, err := f.intake.ReadProof(f.bill, only(HeaderProof, claim.Proof(signature)))
		f.NoError(err)
		f.NotEqual(f.bill.Payer, proof.Sender)
	}
}

func TestOnlyTheTokensOwnTransfersToTheEscrowCount(t *testing.T) {
	f := offline(t, Config{})
	a, other := f.stock().Payload.Authorization, evmtest.NewAccount(t).Address
	transfer := func(emitter, from, to common.Address, units uint64) evm.Log {
		return evm.Log{Emitter: emitter, Topics: []common.Hash{evm.TopicTransfer, evm.Word(from), evm.Word(to)}, Data: evm.Number(units).Bytes()}
	}
	token := f.intake.Token
	used := evm.Log{Emitter: token, Topics: []common.Hash{topicUsed, evm.Word(a.From), a.Nonce}}
	right, forged := transfer(token, a.From, a.To, stake), transfer(other, a.From, a.To, stake)
	receipt := func(logs ...evm.Log) *evm.Receipt { return &evm.Receipt{Status: 1, Logs: logs} }

	f.True(f.intake.useIn(receipt(used, forged, right), a).paid)
	for _, wrong := range []evm.Log{transfer(token, other, a.To, stake), transfer(token, a.From, other, stake), transfer(token, a.From, a.To, stake-1)} {
		f.False(f.intake.useIn(receipt(right, used, forged, wrong, right), a).paid)
	}
	f.Nil(f.intake.useIn(receipt(used, forged), a))
	f.False(f.intake.useIn(receipt(evm.Log{Emitter: token, Topics: []common.Hash{topicCanceled, evm.Word(a.From), a.Nonce}}, right), a).paid)

	mixed := receipt(transfer(token, a.From, a.To, 3), used, forged, right, transfer(token, other, a.To, 50), transfer(token, a.From, other, 60), transfer(token, a.From, a.To, 4))
	f.EqualValues(7, f.intake.sumTransfers(mixed, a.From).Int64())
}

func TestThePayerSignsNothingThatItDidNotExpect(t *testing.T) {
	f := offline(t, Config{})
	other := evm.Spell(evmtest.NewAccount(t).Address)
	type (
		req = engine.Requirement
		hdr = paymentRequired
	)
	for name, change := range map[string]func(*req, *hdr){
		"amount":          func(r *req, _ *hdr) { r.Amount.Amount++ },
		"payee":           func(r *req, _ *hdr) { r.PayTo = other },
		"rail":            func(r *req, _ *hdr) { r.Rail = wire.MPP },
		"rail's token":    func(r *req, _ *hdr) { r.RailData.Asset = other },
		"rail's chain":    func(r *req, _ *hdr) { r.RailData.Network = "eip155:1" },
		"header's amount": func(_ *req, h *hdr) { h.Accepts[0].Amount++ },
		"header's payee":  func(_ *req, h *hdr) { h.Accepts[0].PayTo = other },
		"a long life":     func(_ *req, h *hdr) { h.Accepts[0].MaxTimeoutSeconds = 3600 },
		"no price":        func(_ *req, h *hdr) { h.Accepts = nil },
		"URL":             func(_ *req, h *hdr) { h.Resource.URL += "x" },
		"scope":           func(_ *req, h *hdr) { h.Extensions.Binding.Route.Scope += "x" },
	} {
		requirement, answer := f.challenge()
		challenge := f.order().challenge("pay")
		change(&requirement, &challenge)
		answer.Set(HeaderRequired, encodeHeader(challenge))
		payment, err := f.order().Pay(f.payer.Key, requirement, answer, f.now)
		f.Error(err, name)
		f.Zero(payment)
	}
}

func TestThePayerTakesOnlyItsOwnReceipt(t *testing.T) {
	f := offline(t, Config{})
	answer := answerOf(f.intake.Receipt(f.bill, engine.Receipt{Reference: common.Hash{7}.Hex()})...)
	transaction, err := f.order().CheckReceipt(f.payer.Address, answer)
	f.NoError(err)
	f.Equal(common.Hash{7}, transaction)

	_, err = f.order().CheckReceipt(f.payer.Address, http.Header{})
	f.ErrorContains(err, "missing")
	for _, change := range []func(*settlement){
		func(s *settlement) { s.Success = false },
		func(s *settlement) { s.Payer = f.intake.EscrowAccount() },
		func(s *settlement) { s.Network = "eip155:1" },
		func(s *settlement) { s.Amount = stake + 1 },
		func(s *settlement) { s.Transaction = "" },
	} {
		receipt, err := decodeHeader[settlement](HeaderResponse, []byte(answer.Get(HeaderResponse)))
		f.NoError(err)
		change(&receipt)
		_, err = f.order().CheckReceipt(f.payer.Address, answerOf(rails.Header{Name: HeaderResponse, Value: encodeHeader(receipt)}))
		f.Error(err)
	}
}

func FuzzHeaders(fuzz *testing.F) {
	v, f := loadVectors(fuzz, Config{})
	e := v.RouteBound
	proof, err := f.intake.claim(f.bill, common.Hash{1}).Prove(f.payer.Key)
	f.NoError(err)
	for _, header := range []string{e.PaymentSignature, v.Stock.PaymentSignature, e.PaymentRequired, e.PaymentResponse, v.BareProof, proof} {
		fuzz.Add(unb64(fuzz, header))
	}
	fuzz.Fuzz(func(t *testing.T, text string) {
		for _, header := range []string{text, b64(text)} {
			payment, paymentErr := v.order(e).read([]byte(header), f.bill.Payer)
			if paymentErr == nil {
				require.Contains(t, []common.Hash{e.SigningHash, v.Stock.SigningHash}, payment.Payload.Authorization.digest(evm.Base), "the payer signed nothing else")
			}
			_, proofErr := f.intake.ReadProof(f.bill, only(HeaderProof, header))
			for _, err := range []error{paymentErr, proofErr} {
				if rejection, ok := errors.AsType[*rails.Rejection](err); err != nil {
					require.True(t, ok && utf8.ValidString(rejection.Message) && len(rejection.Message) < 1000, "%q", err)
				}
			}
			answer := answerOf(rails.Header{Name: HeaderRequired, Value: header}, rails.Header{Name: HeaderResponse, Value: header})
			_ = v.order(e).checkChallenge(e.Requirement, answer)
			_, _ = v.order(e).CheckReceipt(f.payer.Address, answer)
		}
	})
}
