package client_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/client"
	"pact/engine/refusal"
	"pact/engine/wire"
)

func TestRetryRules(t *testing.T) {
	type script = []http.HandlerFunc
	comeBackTomorrow := func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Retry-After", "86400")
		later(w, r)
	}
	cutShort := func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", "1000")
		accepted(w, r)
	}
	for name, test := range map[string]struct {
		answers            script
		sendings, signings int
		status             int // of the error; 0 for success
	}{
		"later sends the same bytes":            {script{later, later, accepted}, 3, 1, 0},
		"a broken connection sends the same":    {script{hangUp, cutShort, accepted}, 3, 1, 0},
		"a proxy's 502 sends the same":          {script{answer(502, "<html>"), accepted}, 2, 1, 0},
		"later is bounded":                      {script{later}, 4, 1, 503},
		"a long Retry-After is the caller's":    {script{comeBackTomorrow}, 1, 1, 503},
		"a stale nonce signs again":             {script{stale, later, accepted}, 3, 2, 0},
		"signing again is bounded":              {script{stale}, 10, 10, 409},
		"another conflict is final":             {script{answer(409, `{"error":"no","code":"wrong_state","retry":"no"}`)}, 1, 1, 409},
		"a payment goes with the same bytes":    {script{challenge, hangUp, later, accepted}, 4, 1, 0},
		"a second challenge is not paid":        {script{challenge}, 2, 1, 402},
		"a live rail is not paid in play money": {script{answer(402, `{"requirement":{"rail":"x402"}}`)}, 1, 1, 402},
		"another kind of server is not retried": {script{answer(404, "<html>")}, 1, 1, 404},
	} {
		t.Run(name, func(t *testing.T) {
			server := startFake(t, accepted, test.answers...)
			_, err := server.client().Fund(t.Context(), wire.PactID{})
			assert.Equal(t, test.status != 0, err != nil, "%v", err)
			assert.Equal(t, test.status, client.StatusOf(err))
			bodies := map[string]bool{}
			for _, post := range server.received() {
				bodies[post.body] = true
			}
			assert.Len(t, server.received(), test.sendings)
			assert.Len(t, bodies, test.signings)
		})
	}
}

func TestARefusalCarriesItsStatusAndDetail(t *testing.T) {
	const body = `{"error":"bp is wrong","code":"invalid","retry":"no","detail":{"field":"bp"}}`
	_, err := startFake(t, accepted, answer(422, body)).client().Cosign(t.Context(), wire.PactID{})
	var refused *client.Error
	require.ErrorAs(t, err, &refused)
	assert.Equal(t, 422, refused.Status)
	assert.Equal(t, "bp", refused.Refusal.Detail.Field)
	assert.Equal(t, body, string(refused.Body))
	assert.Equal(t, refusal.Invalid, refusal.CodeOf(err))
}

func TestTellsNotSentFromNotAnswered(t *testing.T) {
	server := startFake(t, accepted, hangUp)
	c := server.client()
	_, err := c.Cosign(t.Context(), wire.PactID{})
	require.ErrorIs(t, err, client.ErrOutcomeUnknown)

	dials := 0
	c.HTTP = &http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		dials++
		return nil, &net.OpError{Op: "dial", Err: errors.New("refused")}
	}}}
	_, err = c.Health(t.Context())
	require.ErrorIs(t, err, client.ErrNoConnection)
	assert.Equal(t, c.Retry.Tries, dials)

	dials, c.Retry.GiveUpIfDown = 0, true
	_, err = c.Health(t.Context())
	require.ErrorIs(t, err, client.ErrNoConnection)
	assert.Equal(t, 1, dials)
}

func TestACancelledContextEndsTheTries(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	server := startFake(t, accepted, func(w http.ResponseWriter, r *http.Request) {
		cancel()
		later(w, r)
	})
	_, err := server.client().Cosign(ctx, wire.PactID{})
	require.ErrorIs(t, err, context.Canceled)
	assert.Len(t, server.received(), 1)
}

func TestAnUploadIsSentAgainWhole(t *testing.T) {
	server, content := startFake(t, accepted, hangUp, accepted), strings.Repeat("data", 100_000)
	_, err := server.client().Upload(t.Context(), wire.PactID{}, strings.NewReader(content))
	require.NoError(t, err)
	posts := server.received()
	require.Len(t, posts, 2)
	assert.Equal(t, wire.Sum([]byte(content)), wire.Sum([]byte(posts[1].body)))
	assert.Equal(t, posts[0].header, posts[1].header)
}

func TestAProofGoesWithTheFirstRequest(t *testing.T) {
	server := startFake(t, accepted, accepted)
	_, err := server.client().FundWith(t.Context(), wire.PactID{}, client.Funding{Proof: jsontext.Value(`{}`)})
	require.NoError(t, err)
	assert.Equal(t, "e30=", server.received()[0].header.Get(wire.HeaderPayment))
}

func TestADownloadIsCheckedAgainstItsHash(t *testing.T) {
	c := startFake(t, answer(200, "forged"), answer(200, `{"url":"/dl/token"}`)).client()
	_, err := c.Download(t.Context(), wire.PactID{}, wire.Sum([]byte("agreed")), io.Discard)
	require.ErrorIs(t, err, client.ErrWrongHash)
}

func TestCaptureKeepsUnknownMembers(t *testing.T) {
	const body = `{"pact":{"rail":"mock","fromANewerServer":1}}`
	var captured jsontext.Value
	_, err := startFake(t, answer(200, body)).client().Get(client.Capture(t.Context(), &captured), wire.PactID{})
	require.NoError(t, err)
	assert.Equal(t, body, string(captured))
}

func TestAForeignAnswerOrAMissingKeyIsAnError(t *testing.T) {
	_, err := startFake(t, answer(200, `{}`)).client().Cosign(t.Context(), wire.PactID{})
	require.ErrorContains(t, err, "not a Pact server's")
	_, err = client.New(startFake(t, accepted).URL, wire.Key{}).Cosign(t.Context(), wire.PactID{})
	require.ErrorIs(t, err, client.ErrNoKey)
}
