package wire_test

import (
	"encoding"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/mr-tron/base58"
	"github.com/stretchr/testify/require"

	"pact/engine/money"
	"pact/engine/refusal"
	"pact/engine/wire"
)

// A canonical form means what the text meant, and is its own canonical form.
func FuzzSignable(f *testing.F) {
	for _, seed := range []string{`{"b":[1e3,-0,null],"a":"\u00e9\ud83d\ude00<"}`, `{"a":1,"a":2}`, `9007199254740992`, `"\ud800"`, `1 2`, ``} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		canonical, err := wire.Signable(raw, 0)
		if err != nil {
			require.ErrorAs(t, err, new(*refusal.Error))
			return
		}
		again, err := wire.Signable(canonical, 0)
		require.NoError(t, err)
		require.Equal(t, canonical, again)
		var meant, said any
		require.NoError(t, json.Unmarshal(raw, &meant))
		require.NoError(t, json.Unmarshal(canonical, &said))
		require.Equal(t, meant, said)
	})
}

// The envelope that we write by hand is the library's canonical JSON, and only what was signed verifies.
func FuzzEnvelope(f *testing.F) {
	key := wire.KeyFromSeed([32]byte{1})
	signed, err := wire.SignCall(key, wire.ActionObject, jsontext.Value(`{"reason":"é"}`), "p_1", 3, 1_784_000_000_000)
	require.NoError(f, err)
	f.Add([]byte(signed.Canonical()))
	f.Add([]byte(`{"action":"a","call":{},"pactId":null,"stateNonce":1e0}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		call, err := wire.ParseCall(body)
		if err != nil {
			require.ErrorAs(t, err, new(*refusal.Error))
			return
		}
		require.Equal(t, wire.MustCanonical(call), call.Canonical())
		again, err := wire.ParseCall(call.Canonical())
		require.NoError(t, err)
		require.Equal(t, call, again)
		require.Equal(t, string(call.Canonical()) == string(signed.Canonical()), wire.Verify(call.Signer, call.Digest(), call.Sig))
	})
}

func FuzzIDsAndAmountsHaveOneSpelling(f *testing.F) {
	key := wire.KeyFromSeed([32]byte{1})
	for _, seed := range []string{
		wire.PactID{0xab}.String(), wire.OfferID{1}.String(), wire.SettlementID{1}.String(), wire.Sum(nil).String(), key.Sign(wire.Digest{}).String(),
		strings.ToUpper(wire.Sum(nil).String()), string(key.Party()), "0", "007", "+1", "1000000000000000", "1000000000000001",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var amount money.Amount
		for _, value := range []interface {
			encoding.TextMarshaler
			encoding.TextUnmarshaler
		}{new(wire.PactID), new(wire.OfferID), new(wire.SettlementID), new(wire.Digest), new(wire.Signature), &amount} {
			if value.UnmarshalText([]byte(text)) == nil {
				spelt, err := value.MarshalText()
				require.NoError(t, err)
				require.Equal(t, text, string(spelt), "%T", value)
			}
		}
		require.True(t, amount >= 0 && amount <= money.Max)
		if public, err := wire.PartyID(text).PublicKey(); err == nil {
			require.Equal(t, text, "ed25519:"+base58.Encode(public))
		}
	})
}
