package wire_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mr-tron/base58"
	"github.com/oasisprotocol/curve25519-voi/curve"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/engine/refusal"
	"pact/engine/wire"
)

func TestOpenCallRefusesABadEnvelope(t *testing.T) {
	key := wire.KeyFromSeed([32]byte{1})
	call, err := wire.SignCall(key, wire.ActionFund, jsontext.Value(`{"n":1}`), "p_1", 7, 1000)
	require.NoError(t, err)
	good, sig := string(call.Canonical()), call.Sig.String()
	open := func(body string) error {
		_, err := wire.OpenCall([]byte(body), wire.ActionFund, "p_1", wire.Verify)
		return err
	}
	require.NoError(t, open(good))
	require.NoError(t, open(strings.Replace(good, `{"n":1}`, `{ "\u006e" : 1.0 }`, 1)), "another spelling of the same value")

	for name, c := range map[string]struct {
		from, to string
		code     refusal.Code
		field    string
	}{
		"not JSON":           {good, "{", refusal.Malformed, ""},
		"not an object":      {good, "[]", refusal.Malformed, "body"},
		"text after the end": {good, good + "{}", refusal.Malformed, ""},
		"duplicate key":      {`"n":1`, `"n":1,"n":1`, refusal.Malformed, ""},
		"lone surrogate":     {`"n":1`, `"n":"\ud800"`, refusal.Malformed, ""},
		"invalid UTF-8":      {`"n":1`, "\"n\":\"\xff\"", refusal.Malformed, ""},
		"fraction":           {`"n":1`, `"n":[0,1.5]`, refusal.Invalid, "n[1]"},
		"unsafe integer":     {`"n":1`, `"n":9007199254740993`, refusal.Invalid, "n"},
		"unknown member":     {`"pactId"`, `"extra":1,"pactId"`, refusal.Malformed, "extra"},
		"no pactId":          {`"pactId":"p_1",`, "", refusal.Malformed, "pactId"},
		"no nonce":           {`,"stateNonce":7`, "", refusal.Malformed, "stateNonce"},
		"negative nonce":     {`"stateNonce":7`, `"stateNonce":-1`, refusal.Malformed, "stateNonce"},
		"call is a list":     {`{"n":1}`, `[]`, refusal.Malformed, "call"},
		"other action":       {"pacts.fund", "pacts.cosign", refusal.Misrouted, "action"},
		"other pact":         {`"p_1"`, `"p_2"`, refusal.Misrouted, "pactId"},
		"altered call":       {`"n":1`, `"n":2`, refusal.BadSignature, "sig"},
		"altered nonce":      {`"stateNonce":7`, `"stateNonce":8`, refusal.BadSignature, "sig"},
		"upper-case sig":     {sig, strings.ToUpper(sig), refusal.BadSignature, "sig"},
		"unreadable signer":  {string(key.Party()), "ed25519:0", refusal.BadSignature, "sig"},
	} {
		var refused *refusal.Error
		require.ErrorAs(t, open(strings.Replace(good, c.from, c.to, 1)), &refused, name)
		assert.Equal(t, c.code, refused.Code, name)
		assert.Equal(t, c.field, refused.Detail.Field, name)
	}
}

func TestNestingIsLimited(t *testing.T) {
	nested := func(levels int) error {
		_, err := wire.Signable(jsontext.Value(strings.Repeat("[", levels)+strings.Repeat("]", levels)), 0)
		return err
	}
	require.NoError(t, nested(wire.MaxNesting))
	require.Equal(t, refusal.TooLarge, refusal.CodeOf(nested(wire.MaxNesting+1)))
}

func TestKeysOfSmallOrderAreRefused(t *testing.T) {
	// With R the identity and S zero, the equation holds for such a key and any message.
	universal := wire.Signature{1}
	for _, point := range curve.EIGHT_TORSION {
		var key curve.CompressedEdwardsY
		key.SetEdwardsPoint(point)
		party := wire.PartyID("ed25519:" + base58.Encode(key[:]))
		assert.Error(t, party.Check(), party)
		assert.False(t, wire.Verify(party, wire.Sum(nil), universal), party)
	}
	require.NoError(t, wire.NewKey().Party().Check())
}

func TestIssuedAtMayBeTenMinutesOff(t *testing.T) {
	const now, skew = 1_000_000, wire.MaxClockSkew
	for offset, want := range map[wire.Millis]refusal.Code{-skew - 1: refusal.StaleCall, -skew: "", skew: "", skew + 1: refusal.StaleCall} {
		assert.Equal(t, want, refusal.CodeOf(wire.CheckFresh(now+offset, now)), offset)
	}
}

func TestAKeyPrintsWithoutItsSecret(t *testing.T) {
	key := wire.NewKey()
	require.Equal(t, string(key.Party()), fmt.Sprintf("%+v", key))
	var again wire.Key
	require.NoError(t, again.UnmarshalText([]byte(key.Seed())))
	require.Equal(t, key.Party(), again.Party())
}
