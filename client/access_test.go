package client_test

import (
	"os"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/client"
	"pact/engine/access"
	"pact/engine/wire"
)

func TestSignsAccessCallsAsThePublicSDKDoes(t *testing.T) {
	var vectors struct {
		Seed     wire.Key
		Now      wire.Millis
		Requests []struct{ URL, Body string }
	}
	file, err := os.ReadFile("../engine/wire/testdata/sdk-requests.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(file, &vectors, json.MatchCaseInsensitiveNames(true)))
	want := map[string]string{}
	for _, request := range vectors.Requests {
		want[request.URL] = request.Body
	}

	server := startFake(t, accepted, accepted)
	c := client.New(server.URL, vectors.Seed)
	c.Clock = func() wire.Millis { return vectors.Now }
	sent := func(_ any, err error) { require.NoError(t, err) }
	sent(c.RequestAccess(t.Context(), "a@example.com", "u"))
	sent(c.VerifyAccess(t.Context(), "123456"))
	sent(c.Administer(t.Context(), access.AdminCall{Action: access.AllowEmail, Target: "@example.com"}))

	require.Len(t, server.received(), 3)
	for _, got := range server.received() {
		assert.JSONEq(t, want[got.url], got.body, got.url)
	}
}
