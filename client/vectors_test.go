package client_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/client"
	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
)

func TestSignsTheSameBytesAsThePublicSDK(t *testing.T) {
	type recorded struct {
		Method  string            `json:"method"`
		URL     string            `json:"url"`
		Headers map[string]string `json:"headers"`
		Body    string            `json:"body"`
	}
	var vectors struct {
		Seed     wire.Key    `json:"seed"`
		Now      wire.Millis `json:"now"`
		Requests []recorded  `json:"requests"`
	}
	file, err := os.ReadFile("../engine/wire/testdata/sdk-requests.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(file, &vectors))
	want := slices.DeleteFunc(vectors.Requests, func(r recorded) bool {
		return r.Method != "POST" || !strings.HasPrefix(r.URL, "/pacts") && !strings.HasPrefix(r.URL, "/rails")
	})

	server := startFake(t, accepted, accepted, challenge, accepted)
	c := client.New(server.URL, vectors.Seed)
	c.Clock = func() wire.Millis { return vectors.Now }
	c.SpellIDsAs("p_1")
	ctx, id, blob := t.Context(), wire.PactID{}, wire.Sum([]byte("hello"))
	sent := func(_ any, err error) { require.NoError(t, err) }
	sent(c.Create(ctx, engine.Spec{
		Rail:     wire.Mock,
		Parties:  []engine.PartySpec{{Party: c.Party(), Deposit: engine.StakeOf(1), Bond: engine.StakeOf(0), Required: new(true)}},
		Proposer: engine.AnyProposer, MinParties: new(1),
		Terms:   wire.MustCanonical(engine.Terms{Spec: "a<b & \u2028 é 😀"}),
		Windows: engine.WindowsSpec{Fund: new(wire.Millis(1)), Perform: new(wire.Millis(2)), Object: new(wire.Millis(3))},
	}))
	sent(c.Fund(ctx, id))
	sent(c.Withdraw(ctx, id))
	sent(c.Upload(ctx, id, strings.NewReader("hello")))
	sent(c.Link(ctx, id, blob))
	sent(c.Propose(ctx, id, engine.ProposeCall{
		Evidence: []engine.Evidence{{Blob: blob}, {Note: "n"}}, Distribution: []engine.Share{{Party: c.Party(), BP: money.Whole}},
	}))
	sent(c.Cosign(ctx, id))
	sent(c.Object(ctx, id, engine.ObjectCall{Reason: "why"}))
	sent(c.Cancel(ctx, id, vectors.Now+60_000))
	sent(c.Poke(ctx, id))
	sent(c.BindAddress(ctx, "x402", "0x1111111111111111111111111111111111111111"))

	got := server.received()
	require.Len(t, got, len(want))
	for i, request := range want {
		assert.Equal(t, request.URL, got[i].url)
		if request.Headers["content-type"] == "application/json" {
			assert.JSONEq(t, request.Body, got[i].body, request.URL)
		} else {
			assert.Equal(t, request.Body, got[i].body, request.URL)
		}
		for _, name := range []string{wire.HeaderPayment, wire.HeaderSigner, wire.HeaderIssuedAt, wire.HeaderSignature} {
			assert.Equal(t, request.Headers[strings.ToLower(name)], got[i].header.Get(name), "%s of %s", name, request.URL)
		}
	}
}
