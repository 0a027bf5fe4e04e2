package mpp

import (
	"bytes"
	"encoding/base64"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/rlp"
	"github.com/stretchr/testify/require"

	"pact/engine/wire"
	"pact/rails"
	"pact/rails/evm"
	"pact/rails/evm/evmtest"
	"pact/rails/tempo"
)

func TestAWrongPaymentIsRefusedWithNoRequest(t *testing.T) {
	stranger := evmtest.NewAccount(t)
	const memoAt = 4 + 2*common.HashLength
	for name, bad := range map[string]struct {
		change func(*draft)
		fault  rails.Fault
		words  string
	}{
		"too little":         {withArgument(1, evm.Units(stake-1)), rails.Insufficient, "10000 units, not 9999"},
		"too much":           {withArgument(1, evm.Units(stake+1)), rails.Unverified, "10000 units, not 10001"},
		"high amount bits":   {func(d *draft) { d.Calls[0].Data[4+common.HashLength] = 1 }, rails.Unverified, "amount"},
		"payee":              {withArgument(0, evm.Word(stranger.Address)), rails.Unverified, "payee"},
		"high payee bits":    {func(d *draft) { d.Calls[0].Data[4] = 1 }, rails.Unverified, "payee"},
		"token":              {func(d *draft) { d.Calls[0].To = evm.TempoModerato.Token }, rails.Unverified, "token"},
		"chain":              {func(d *draft) { d.ChainID = 1 }, rails.Unverified, "chain 1,"},
		"memo's realm":       {func(d *draft) { d.Calls[0].Data[memoAt+clientStart-1]++ }, rails.Unverified, "memo"},
		"memo's challenge":   {func(d *draft) { d.Calls[0].Data[memoAt+clientEnd]++ }, rails.Unverified, "memo"},
		"signer":             {func(d *draft) { d.key = stranger.Key }, rails.Unverified, "signer"},
		"no call":            {func(d *draft) { d.Calls = nil }, rails.Unverified, "one call"},
		"two calls":          {func(d *draft) { d.Calls = append(d.Calls, d.Calls[0]) }, rails.Unverified, "one call"},
		"a value":            {func(d *draft) { d.Calls[0].Value.SetOne() }, rails.Unverified, "no value"},
		"another function":   {func(d *draft) { d.Calls[0].Data[0]++ }, rails.Unverified, "transferWithMemo"},
		"short call data":    {func(d *draft) { d.Calls[0].Data = d.Calls[0].Data[:memoAt] }, rails.Unverified, "transferWithMemo"},
		"a made-up id":       {func(d *draft) { d.challenge.ID = "x" }, rails.BadChallenge, "did not issue"},
		"a longer life":      {func(d *draft) { d.challenge.Expires = "2999-01-01T00:00:00.000Z" }, rails.BadChallenge, "altered"},
		"another realm":      {func(d *draft) { d.challenge.Realm = "x" }, rails.BadChallenge, "altered"},
		"another method":     {func(d *draft) { d.challenge.Method = "stripe" }, rails.Unsupported, "method"},
		"another intent":     {func(d *draft) { d.challenge.Intent = "session" }, rails.Unsupported, "intent"},
		"no challenge":       {func(d *draft) { d.challenge = challenge{} }, rails.Malformed, "must have a challenge"},
		"too long a payload": {func(d *draft) { d.Calls[0].Data = make([]byte, maxHeaderBytes) }, rails.Malformed, "limit"},
	} {
		t.Run(name, func(t *testing.T) {
			f := offline(t)
			c, _ := f.sign(bad.change)
			f.refuses(c.header(), bad.fault, bad.words)
			f.Zero(f.node.Count(evmtest.AnyMethod))
		})
	}
}

func TestACredentialCannotBeReplayedForAnotherFund(t *testing.T) {
	for name, change := range map[string]func(*fixture){
		"body":   func(f *fixture) { f.bill.Body = append(f.bill.Body, ' ') },
		"pact":   func(f *fixture) { f.bill.Pact[0]++ },
		"party":  func(f *fixture) { f.bill.Party = wire.NewKey().Party() },
		"amount": func(f *fixture) { f.bill.Amount++ },
		"escrow": func(f *fixture) { f.intake.Account[0]++ },
		"realm":  func(f *fixture) { f.intake.realm += "2" },
		"secret": func(f *fixture) { f.intake.secret[0]++ },
	} {
		t.Run(name, func(t *testing.T) {
			f := offline(t)
			c, _ := f.sign()
			change(f)
			f.refuses(c.header(), rails.BadChallenge, "challenge")
		})
	}
}

func TestOtherFormsOfCredentialAreRefused(t *testing.T) {
	f := offline(t)
	c, signed := f.sign()
	with := func(kind, transaction string) string {
		return credential{Challenge: c.Challenge, Payload: payload{kind, transaction}}.header()
	}
	for _, text := range []string{"", "[]", "null", "{}", `{"challenge":1}`, `{"payload":{},"payload":{}}`} {
		f.refuses("Payment "+base64.RawURLEncoding.EncodeToString([]byte(text)), rails.Malformed, "credential")
	}
	f.refuses("Payment !", rails.Malformed, "base64")
	f.refuses(with("hash", signed.Hash.Hex()), rails.Unverified, "pull mode")
	f.refuses(with("proof", "0x00"), rails.Unverified, "pull mode")
	f.refuses(with(pullPayload, "zz"), rails.Malformed, "hex")
	f.refuses(with(pullPayload, "0x02c0"), rails.Malformed, "0x76")
	f.refuses(with(pullPayload, hexutil.Encode(signed.Raw[:100])), rails.Malformed, "malformed")

	var items []any
	f.NoError(rlp.DecodeBytes(signed.Raw[1:], &items))
	items[len(items)-1] = bytes.Repeat([]byte{1}, 130)
	passkey, err := rlp.EncodeToBytes(items)
	f.NoError(err)
	f.refuses(with(pullPayload, hexutil.Encode(slices.Insert(passkey, 0, tempo.Type))), rails.Unverified, "ordinary key")
	f.Zero(f.node.Count(evmtest.AnyMethod))
}

func TestAnotherSchemeIsNoCredential(t *testing.T) {
	f := offline(t)
	for _, header := range []string{"", "Bearer abc"} {
		admission, err := f.tryAdmit(header)
		f.NoError(err)
		f.Nil(admission)
	}
}

func TestANodeThatIsDownIsNotThePayersFault(t *testing.T) {
	f := offline(t)
	c, _ := f.sign(func(d *draft) { d.challenge.Description = "" })
	_, err := f.tryAdmit(c.header())
	f.ErrorContains(err, "down")
	f.NotErrorAs(err, new(*rails.Rejection))
}

func TestAnExpiredPaymentIsRefused(t *testing.T) {
	f := offline(t)
	c, _ := f.sign()
	f.node.Before(evmtest.AnyMethod, noResult)
	f.node.Before("eth_getBlockByNumber", func(call *evmtest.Call) error {
		call.Result = wire.MustCanonical(evm.Block{Hash: common.Hash{1}})
		return nil
	})
	f.now = f.now.Add(payerValidity * time.Second)
	f.refuses(c.header(), rails.Expired, "validBefore")
	f.now = f.now.Add(challengeLife)
	f.refuses(c.header(), rails.Expired, "the challenge has expired")
}

func TestARefusalIsAProblemWithSmallHeaders(t *testing.T) {
	f := offline(t)
	f.JSONEq(`{"type":"https://paymentauth.org/problems/payment-expired","title":"Payment expired","status":402,"detail":"late"}`,
		string(f.intake.Challenge(f.bill, rails.Reject(rails.Expired, "late")).Members))
	f.Equal(400, problemOf(rails.Reject(rails.Unsupported, "no")).Status)

	f.intake.realm, f.bill.Body = strings.Repeat("r", maxRealmBytes), make([]byte, 1<<20)
	answer := answerOf(f.intake.Challenge(f.bill, rails.Reject(rails.Malformed, "%s", f.bill.Body)).Headers...)
	f.Less(len(answer.Get(ChallengeHeader)), 1024)
	f.Equal("no-store", answer.Get("Cache-Control"))
}

func TestABadRealmOrSecretIsRefused(t *testing.T) {
	for _, bad := range []string{"", strings.Repeat("r", maxRealmBytes+1), `a"b`, `a\b`, "a\nb", "é", "My PAYMENT server"} {
		_, err := New(Config{Realm: bad, Secret: []byte(secret)})
		require.ErrorContains(t, err, "realm", bad)
	}
	_, err := New(Config{Realm: realm, Secret: make([]byte, minSecretBytes-1)})
	require.ErrorContains(t, err, "secret")
}

func FuzzCredential(f *testing.F) {
	for _, recorded := range exchanges(f) {
		text, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(recorded.Credential, "Payment "))
		require.NoError(f, err)
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		for _, token := range []string{string(text), base64.RawURLEncoding.EncodeToString(text)} {
			_, signed, err := parseCredential(token)
			rejection, rejected := errors.AsType[*rails.Rejection](err)
			require.Equal(t, signed == nil, rejected, err)
			if rejected {
				require.True(t, wire.MustCanonical(problemOf(rejection)).IsValid())
			}
		}
	})
}

func FuzzChallenge(f *testing.F) {
	for _, recorded := range exchanges(f) {
		f.Add(recorded.Challenge)
	}
	f.Fuzz(func(t *testing.T, header string) {
		parsed, err := parseChallenge(header)
		if err != nil || len(parsed.header()) > maxHeaderBytes {
			return
		}
		again, err := parseChallenge(parsed.header())
		require.NoError(t, err)
		require.Equal(t, parsed, again)
	})
}
