package httpd_test

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/refusal"
	"pact/engine/wire"
)

func TestBadEnvelopesChangeNothing(t *testing.T) {
	w := newWorld(t)
	pact := w.active()
	id, path := pact.ID.String(), "/pacts/"+pact.ID.String()+"/propose"
	good := string(w.sign(w.seller, wire.ActionPropose, w.allTo(w.seller), id, pact.StateNonce))
	edited := func(old, replacement string) []byte {
		require.Contains(t, good, old)
		return []byte(strings.Replace(good, old, replacement, 1))
	}
	short := w.allTo(w.seller)
	short.Distribution[0].BP--

	for name, c := range map[string]struct {
		body   []byte
		status int
		code   refusal.Code
		field  string
	}{
		"no body":        {nil, 400, refusal.Malformed, ""},
		"cut off":        {[]byte(good[:50]), 400, refusal.Malformed, ""},
		"a list":         {[]byte(`[]`), 400, refusal.Malformed, "body"},
		"trailing bytes": {[]byte(good + "x"), 400, refusal.Malformed, ""},
		"duplicate key":  {edited(`"bp":`, `"bp":1,"bp":`), 400, refusal.Malformed, ""},
		"lone surrogate": {edited(`"evidence":[]`, `"evidence":[{"note":"\ud800"}]`), 400, refusal.Malformed, ""},
		"invalid UTF-8":  {edited(`"evidence":[]`, "\"evidence\":[{\"note\":\"\xff\"}]"), 400, refusal.Malformed, ""},
		"extra member":   {edited(`"pactId"`, `"extra":1,"pactId"`), 400, refusal.Malformed, "extra"},
		"no nonce":       {edited(`,"stateNonce":2`, ``), 400, refusal.Malformed, "stateNonce"},
		"altered call":   {edited(`"bp":10000`, `"bp":9999`), 401, refusal.BadSignature, "sig"},
		"other signer":   {edited(`"signer":"`+string(w.seller.Party()), `"signer":"`+string(w.buyer.Party())), 401, refusal.BadSignature, "sig"},
		"other action":   {w.sign(w.seller, wire.ActionCosign, w.allTo(w.seller), id, 2), 401, refusal.Misrouted, "action"},
		"other pact":     {w.sign(w.seller, wire.ActionPropose, w.allTo(w.seller), wire.PactID{}.String(), 2), 401, refusal.Misrouted, "pactId"},
		"a stranger":     {w.sign(wire.NewKey(), wire.ActionPropose, w.allTo(w.seller), id, 2), 403, refusal.Forbidden, ""},
		"stale nonce":    {w.sign(w.seller, wire.ActionPropose, w.allTo(w.seller), id, 1), 409, refusal.StaleNonce, "stateNonce"},
		"short shares":   {w.sign(w.seller, wire.ActionPropose, short, id, 2), 422, refusal.Invalid, "distribution"},
		"too deep":       {edited(`[]`, strings.Repeat("[", 31)+strings.Repeat("]", 31)), 413, refusal.TooLarge, "evidence" + strings.Repeat("[0]", 30)},
		"too long":       {edited(`{`, "{"+strings.Repeat(" ", wire.MaxBodyBytes)), 413, refusal.TooLarge, "body"},
	} {
		t.Log(name)
		w.post(path, c.body).refused(c.status, c.code, c.field)
	}
	require.Equal(t, pact, w.must(w.as(w.buyer).Get(t.Context(), pact.ID)))
	require.Equal(t, engine.Proposed, decoded[engine.Record](w.post(path, []byte(good))).Pact.State)
}

func TestBadSpecsNameTheirField(t *testing.T) {
	w := newWorld(t)
	good := string(wire.MustCanonical(w.spec()))
	for _, c := range []struct{ old, replacement, field string }{
		{`"amount":"200"`, `"amount":"2.5"`, "parties[1].bond.amount"},
		{`"amount":"200"`, `"amount":"-200"`, "parties[1].bond.amount"},
		{`"amount":"1000"`, `"amount":1000`, "parties[0].deposit.amount"},
		{`"rail":"mock"`, `"rail":"x402"`, "parties[0].deposit.amount"},
		{`"rail":"mock"`, `"rail":"mock","windws":{}`, "windws"},
		{`"rail":"mock"`, `"rail":"mock","evaluator":{}`, "evaluator"},
		{`"spec":"a report"`, `"spec":" "`, "terms.spec"},
	} {
		require.Contains(t, good, c.old)
		call := jsontext.Value(strings.Replace(good, c.old, c.replacement, 1))
		w.post("/pacts", w.sign(w.buyer, wire.ActionCreate, call, "", 0)).refused(422, refusal.Invalid, c.field)
	}
	require.JSONEq(t, `{"pacts":[]}`, string(w.get("/pacts").body))
}

func TestLimitsOfARequest(t *testing.T) {
	w := newWorld(t)
	// A reader of unknown length is sent in chunks.
	endless := io.MultiReader(strings.NewReader("{"), bytes.NewReader(bytes.Repeat([]byte(" "), 8<<20)))
	w.send(http.MethodPost, "/pacts", endless).refused(413, refusal.TooLarge, "body")
	w.get("/health", "X-Filler", strings.Repeat("x", 33<<10)).refused(413, refusal.TooLarge, "")
	require.Equal(t, 200, w.get("/health", "X-Filler", strings.Repeat("x", 30<<10)).status)

	w.get("/nowhere").refused(404, refusal.NotFound, "")
	w.get("/pacts/p_1").refused(404, refusal.NotFound, "")
	w.post("/pacts/"+wire.PactID{}.String()+"/poke", nil).refused(404, refusal.NotFound, "")
	w.send(http.MethodDelete, "/pacts", nil).refused(405, refusal.WrongMethod, "")
	for query, field := range map[string]string{
		"limit=0": "limit", "limit=1001": "limit", "cursor=x": "cursor", "state=DONE": "state", "party=me": "party",
	} {
		w.get("/pacts?"+query).refused(422, refusal.Invalid, field)
	}
}

func TestALateCallIsRefusedAndItsDeadlineApplied(t *testing.T) {
	w := newWorld(t)
	pact := w.active()
	w.Advance(25 * time.Hour)
	body := w.sign(w.seller, wire.ActionPropose, w.allTo(w.seller), pact.ID.String(), pact.StateNonce)
	refused := w.post("/pacts/"+pact.ID.String()+"/propose", body).refused(409, refusal.WrongState, "")
	require.Contains(t, refused.Message, "performBy passed")
	require.Equal(t, engine.ReasonUndelivered, w.must(w.as(w.buyer).Get(t.Context(), pact.ID)).Settlement.Reason)
}
