package httpd_test

import (
	"bytes"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"pact/client"
	"pact/engine"
	"pact/engine/money"
	"pact/engine/refusal"
	"pact/engine/wire"
	"pact/httpd"
	"pact/httpd/httpdtest"
)

const mockPayment = "eyJzY2hlbWUiOiJtb2NrIn0="

// world is a server with a buyer and a seller, for tests that must see the bytes on the wire.
type world struct {
	*httpdtest.Server
	t             *testing.T
	buyer, seller wire.Key
}

func newWorld(t *testing.T, change ...func(*httpd.Settings)) *world {
	t.Parallel()
	return &world{Server: httpdtest.Start(t, change...), t: t, buyer: wire.NewKey(), seller: wire.NewKey()}
}

func (w *world) as(key wire.Key) *client.Client {
	agent := client.New(w.URL, key)
	agent.Clock = w.Now
	return agent
}

func (w *world) spec() engine.Spec {
	return engine.Spec{
		Rail: wire.Mock, Proposer: w.seller.Party(), Terms: jsontext.Value(`{"spec":"a report"}`),
		Parties: []engine.PartySpec{
			{Party: w.buyer.Party(), Deposit: engine.StakeOf(1000), Bond: engine.StakeOf(100)},
			{Party: w.seller.Party(), Deposit: engine.StakeOf(0), Bond: engine.StakeOf(200)},
		},
	}
}

func (w *world) must(record engine.Record, err error) *engine.Pact {
	w.t.Helper()
	require.NoError(w.t, err)
	return record.Pact
}

func (w *world) created() *engine.Pact { return w.must(w.as(w.buyer).Create(w.t.Context(), w.spec())) }

func (w *world) active() *engine.Pact {
	id := w.created().ID
	w.must(w.as(w.buyer).Fund(w.t.Context(), id))
	return w.must(w.as(w.seller).Fund(w.t.Context(), id))
}

func (w *world) allTo(key wire.Key) engine.ProposeCall {
	return engine.ProposeCall{Distribution: []engine.Share{{Party: key.Party(), BP: money.Whole}}}
}

func (w *world) sign(key wire.Key, action wire.Action, call any, subject string, nonce uint64) []byte {
	w.t.Helper()
	signed, err := wire.SignCall(key, action, call, subject, nonce, w.Now())
	require.NoError(w.t, err)
	return signed.Canonical()
}

type reply struct {
	t      *testing.T
	status int
	header http.Header
	body   []byte
}

func (w *world) send(method, path string, body io.Reader, headers ...string) reply {
	w.t.Helper()
	request, err := http.NewRequestWithContext(w.t.Context(), method, w.URL+path, body)
	require.NoError(w.t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Close = true // so that no connection outlives a restart
	response, err := http.DefaultClient.Do(request)
	require.NoError(w.t, err)
	answer, err := io.ReadAll(response.Body)
	require.NoError(w.t, err)
	require.NoError(w.t, response.Body.Close())
	return reply{w.t, response.StatusCode, response.Header, answer}
}

func (w *world) get(path string, headers ...string) reply {
	w.t.Helper()
	return w.send(http.MethodGet, path, nil, headers...)
}

func (w *world) post(path string, body []byte, headers ...string) reply {
	w.t.Helper()
	return w.send(http.MethodPost, path, bytes.NewReader(body), headers...)
}

func decoded[T any](r reply) (value T) {
	r.t.Helper()
	require.Equal(r.t, http.StatusOK, r.status, "%s", r.body)
	require.NoError(r.t, json.Unmarshal(r.body, &value))
	return value
}

func (r reply) refused(status int, code refusal.Code, field string) (refused refusal.Error) {
	r.t.Helper()
	require.Equal(r.t, status, r.status, "%s", r.body)
	require.NoError(r.t, json.Unmarshal(r.body, &refused), "%s", r.body)
	require.Equal(r.t, code, refused.Code, "%s", r.body)
	require.Equal(r.t, field, refused.Detail.Field, "%s", r.body)
	return refused
}

func (w *world) metric(name string) float64 {
	w.t.Helper()
	match := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(name) + ` (\S+)$`).FindSubmatch(w.get("/metrics").body)
	require.NotNil(w.t, match, "no metric %s", name)
	value, err := strconv.ParseFloat(string(match[1]), 64)
	require.NoError(w.t, err)
	return value
}
