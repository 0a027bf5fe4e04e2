package wire_test

import (
	"maps"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"pact/engine/wire"
)

// vectors are requests and canonical forms recorded from the public SDK.
type vectors struct {
	Key      wire.Key     `json:"seed"`
	PartyID  wire.PartyID `json:"partyId"`
	Canon    []canonCase  `json:"canon"`
	Requests []request    `json:"requests"`
}

type canonCase struct {
	Input     string      `json:"input"`
	Canonical string      `json:"canonical"`
	SHA256    wire.Digest `json:"sha256"`
}

type request struct {
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`
	Body    string            `json:"body"`
}

func parse[T any](t *testing.T, raw []byte) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal(raw, &value))
	return value
}

func loadVectors(t *testing.T) vectors {
	raw, err := os.ReadFile("testdata/sdk-requests.json")
	require.NoError(t, err)
	return parse[vectors](t, raw)
}

func TestCanonicalFormsMatchTheSDK(t *testing.T) {
	cases := loadVectors(t).Canon
	require.Len(t, cases, 5)
	for _, c := range cases {
		canonical, err := wire.Canonical(jsontext.Value(c.Input))
		signable, signableErr := wire.Signable(jsontext.Value(c.Input), 0)
		if c.Input == `"\ud800"` { // the SDK emits a lone surrogate, which RFC 8785 forbids
			require.Error(t, err)
			require.Error(t, signableErr)
			continue
		}
		require.NoError(t, err)
		require.Equal(t, c.Canonical, string(canonical))
		require.Equal(t, c.Canonical, string(signable))
		require.Equal(t, c.SHA256, wire.Sum(canonical))
	}
}

func TestEverySignatureOfTheSDKVerifiesAndIsReproduced(t *testing.T) {
	v := loadVectors(t)
	require.Equal(t, v.PartyID, v.Key.Party())
	checked := 0
	check := func(r request, digest wire.Digest, sig wire.Signature) {
		require.True(t, wire.Verify(v.PartyID, digest, sig), r.URL)
		require.Equal(t, sig, v.Key.Sign(digest), r.URL)
		checked++
	}
	for _, r := range v.Requests {
		body := []byte(r.Body)
		switch {
		case r.Body == "":
		case strings.HasSuffix(r.URL, "/blobs"):
			issuedAt, err := strconv.ParseInt(r.Headers["x-pact-issued-at"], 10, 64)
			require.NoError(t, err)
			var sig wire.Signature
			require.NoError(t, sig.UnmarshalText([]byte(r.Headers["x-pact-signature"])))
			check(r, wire.PutDigest("p_1", wire.Sum(body), wire.Millis(issuedAt)), sig)
		case strings.HasSuffix(r.URL, "/link"):
			link := parse[wire.LinkRequest](t, body)
			check(r, wire.LinkDigest("p_1", wire.Sum([]byte("hello")), link.IssuedAt), link.Sig)
		case r.URL == "/offers":
			offer := parse[members](t, body)
			check(r, offer.digestWithout("sig"), parse[wire.Signature](t, offer["sig"]))
		case r.URL == "/v0/events":
			event := parse[members](t, body)
			id := parse[string](t, event["id"])
			require.Equal(t, "evt_"+event.digestWithout("id", "signature").String(), id)
			check(r, wire.Sum(wire.MustCanonical(id)), parse[wire.Signature](t, event["signature"]))
		default:
			call, err := wire.ParseCall(body)
			require.NoError(t, err, r.URL)
			require.Equal(t, parse[members](t, body).digestWithout("sig"), call.Digest())
			require.Equal(t, wire.MustCanonical(jsontext.Value(body)), call.Canonical())
			check(r, call.Digest(), call.Sig)
			if call.Action == wire.ActionCancel {
				cancel := parse[cancelCall](t, call.Call)
				check(r, wire.CancelDigest(call.Subject, call.StateNonce, cancel.ExpiresAt), cancel.Sigs[0].Sig)
			}
		}
	}
	require.Equal(t, 18, checked)
}

type cancelCall struct {
	ExpiresAt wire.Millis `json:"expiresAt"`
	Sigs      []struct {
		Sig wire.Signature `json:"sig"`
	} `json:"sigs"`
}

type members map[string]jsontext.Value

func (m members) digestWithout(names ...string) wire.Digest {
	rest := maps.Clone(m)
	for _, name := range names {
		delete(rest, name)
	}
	return wire.Sum(wire.MustCanonical(rest))
}
