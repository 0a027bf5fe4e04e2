package client_test

import (
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/client"
	"pact/engine"
	"pact/engine/offers"
	"pact/engine/wire"
)

func TestSignsOffersAsThePublicSDKDoes(t *testing.T) {
	type recorded struct {
		URL  string `json:"url"`
		Body string `json:"body"`
	}
	var vectors struct {
		Seed     wire.Key    `json:"seed"`
		Now      wire.Millis `json:"now"`
		Requests []recorded  `json:"requests"`
	}
	file, err := os.ReadFile("../engine/wire/testdata/sdk-requests.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(file, &vectors))
	want := slices.DeleteFunc(vectors.Requests, func(r recorded) bool { return !strings.HasPrefix(r.URL, "/offers") })

	searched := make(chan url.Values, 1)
	server := startFake(t, func(w http.ResponseWriter, r *http.Request) {
		searched <- r.URL.Query()
		accepted(w, r)
	}, accepted)
	c := client.New(server.URL, vectors.Seed)
	c.Clock = func() wire.Millis { return vectors.Now }
	sent := func(_ any, err error) { require.NoError(t, err) }
	sent(c.PublishOffer(t.Context(), offers.Offer{
		Template: jsontext.Value(`{"rail":"mock"}`), Inventory: new(3), Tags: []string{"a"}, Text: "t", ExpiresAt: vectors.Now + 86_400_000,
	}))
	sent(client.AcceptOfferNamed(c, t.Context(), "o_1", engine.AcceptCall{AcceptanceID: "purchase-001"}))
	sent(c.SearchOffers(t.Context(), client.OfferFilter{Tags: []string{"a", "b"}, Words: "x y", By: c.Party()}))

	posts := server.received()
	require.Len(t, posts, 2)
	for i, got := range posts {
		assert.Equal(t, want[i].URL, got.url)
		assert.JSONEq(t, want[i].Body, got.body)
	}
	search, err := url.Parse(want[2].URL)
	require.NoError(t, err)
	assert.Equal(t, search.Query(), <-searched)
	_, _, err = offers.Open([]byte(want[0].Body), wire.Verify)
	assert.NoError(t, err)
}
