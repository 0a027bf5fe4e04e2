package scenarios

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/actors/evaluator/dossier"
	"pact/actors/evaluator/fetch/fetchtest"
	"pact/actors/evaluator/judge"
	"pact/client"
	"pact/engine"
	"pact/engine/wire"
	"pact/httpd"
)

// finding is the answer of a model.
type finding struct {
	Objection    engine.Ruling  `json:"objection"`
	Refund       bool           `json:"refund"`
	Distribution []engine.Share `json:"distribution"`
	Explanation  string         `json:"explanation"`
}

// judgedBy has a server ask a stand-in for the Anthropic API, which knows only the dossier that it is sent.
func judgedBy(t *testing.T, rule func(dossier.Dossier) finding) func(*httpd.Settings) {
	type block struct {
		Type string `json:"type"`
		Text string `json:"text"`
	}
	type message struct {
		Content    []block `json:"content"`
		StopReason string  `json:"stop_reason"`
	}
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Messages []message `json:"messages"`
		}
		var question struct {
			Dossier dossier.Dossier `json:"dossier"`
		}
		assert.NoError(t, json.UnmarshalRead(r.Body, &request))
		assert.NoError(t, json.Unmarshal([]byte(request.Messages[0].Content[0].Text), &question))
		answer := wire.MustCanonical(rule(question.Dossier))
		w.Header().Set("Content-Type", "application/json")
		assert.NoError(t, json.MarshalWrite(w, message{[]block{{"text", string(answer)}}, "end_turn"}))
	}))
	t.Cleanup(api.Close)
	return func(s *httpd.Settings) { s.Judge = judge.NewAPI(judge.APIOptions{Key: "test", BaseURL: api.URL}) }
}

// withWeb has site answer for every public host.
func withWeb(t *testing.T, site http.HandlerFunc) func(*httpd.Settings) {
	return func(s *httpd.Settings) { s.Fetch = fetchtest.Web(t, site) }
}

// dossier waits for the verdict, and downloads what it was based on.
func (d *deal) dossier(agent *client.Client) (file dossier.Dossier) {
	d.t.Helper()
	d.await(func(p *engine.Pact) bool { return p.Verdict != nil })
	content := []byte(d.download(agent, engine.Evidence{Blob: d.Verdict.Dossier}))
	require.Equal(d.t, d.Verdict.Dossier, wire.Sum(content))
	require.NoError(d.t, json.Unmarshal(content, &file))
	return file
}
