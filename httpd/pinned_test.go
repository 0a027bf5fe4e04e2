package httpd_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/actors/evaluator"
	"pact/engine"
	"pact/engine/wire"
	"pact/httpd"
	"pact/httpd/admin"
)

const retiredModel = "retired"

// judgedBy starts a server whose stand-in for the Anthropic API lists the models that it is asked for.
func judgedBy(t *testing.T, model string) (_ *world, asked chan string) {
	asked = make(chan string, 16)
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Model string `json:"model"`
		}
		assert.NoError(t, json.UnmarshalRead(r.Body, &request))
		asked <- request.Model
		w.Header().Set("Content-Type", "application/json")
		if request.Model == retiredModel {
			http.Error(w, `{"type":"error","error":{"type":"not_found_error","message":"model: retired"}}`, http.StatusNotFound)
			return
		}
		_, _ = fmt.Fprintf(w, `{"type":"message","role":"assistant","stop_reason":"end_turn","content":[{"type":"text","text":%q}]}`,
			`{"objection":"rejected","distribution":[],"refund":false,"explanation":"it was delivered"}`)
	}))
	t.Cleanup(api.Close)
	return newWorld(t, func(s *httpd.Settings) {
		s.Evaluator, s.AnthropicKey, s.AnthropicURL, s.Model, s.Runner = httpd.Claude, "key", api.URL, model, passingRunner{}
	}), asked
}

func (w *world) changeKeyAndModel() {
	w.Settings.RetiredKeys = append(w.Settings.RetiredKeys, w.Settings.EvaluatorKey)
	w.Settings.EvaluatorKey, w.Settings.Evaluator, w.Settings.Model = wire.NewKey(), httpd.Claude, "new"
	w.Restart()
}

func TestEachDisputeGoesToTheModelThatItsPactPinned(t *testing.T) {
	w, asked := judgedBy(t, "old")
	before := w.created()
	w.changeKeyAndModel()
	w.Advance(time.Second)
	for _, p := range []*engine.Pact{before, w.created()} {
		assert.Equal(t, engine.Rejected, w.disputeToTheEnd(p.ID).Objection)
		assert.Equal(t, p.Evaluator.Model, <-asked)
		_, err := engine.Audit(decoded[engine.History](w.get("/pacts/" + p.ID.String() + "/history")))
		assert.NoError(t, err)
	}
	assert.Equal(t, "old", before.Evaluator.Model)
}

func TestAPactThatPinnedTheStubNeverMeetsAModel(t *testing.T) {
	w, asked := judgedBy(t, "old")
	w.Settings.Evaluator = httpd.Stub
	w.Restart()
	id := w.must(w.as(w.buyer).Create(t.Context(), w.specWithCheck("true"))).ID
	w.changeKeyAndModel()
	assert.Contains(t, w.disputeToTheEnd(id).Reasoning, "Every agreed check passed")
	assert.Empty(t, asked)
}

func TestARetiredModelLeavesTheDisputeToTheOperator(t *testing.T) {
	w, asked := judgedBy(t, retiredModel)
	ctx, id := t.Context(), w.active().ID
	w.changeKeyAndModel()
	w.must(w.as(w.seller).Propose(ctx, id, w.allTo(w.seller)))
	w.must(w.as(w.buyer).Object(ctx, id, engine.ObjectCall{Reason: "it is broken"}))
	require.Eventually(t, func() bool { return w.metric("pact_referred_disputes") == 1 }, time.Minute, 10*time.Millisecond)

	dispute, err := admin.Disputes.AskOne(ctx, w.Settings.DataDir, struct{}{})
	require.NoError(t, err)
	assert.Equal(t, evaluator.Referred, dispute.State)
	assert.Contains(t, dispute.Reason, "the model retired is retired")
	assert.Equal(t, retiredModel, <-asked)
	assert.Empty(t, asked, "no other model was asked")
}
