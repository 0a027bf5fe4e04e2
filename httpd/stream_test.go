package httpd_test

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/client"
	"pact/engine/refusal"
	"pact/engine/stream"
	"pact/engine/wire"
	"pact/httpd"
)

func (w *world) emit(key wire.Key, draft stream.Event) stream.Event {
	w.t.Helper()
	event, err := w.as(key).PublishEvent(w.t.Context(), draft)
	require.NoError(w.t, err)
	return event
}

func (w *world) pull(pull stream.Pull) stream.Page {
	w.t.Helper()
	page, err := w.as(wire.Key{}).PullEvents(w.t.Context(), pull)
	require.NoError(w.t, err)
	return page
}

func (w *world) awaitStreamGauge(name string, want float64) {
	w.t.Helper()
	require.Eventually(w.t, func() bool { return w.metric("pact_stream_"+name) == want }, time.Minute, 5*time.Millisecond)
}

func eventOf(kind string) stream.Event { return stream.Event{Channel: "jobs", Kind: kind} }

// kindsIn names each event by its kind, or a private one by its ciphertext.
func kindsIn(page stream.Page) string {
	var names []string
	for _, event := range page.Events {
		names = append(names, cmp.Or(event.Kind, event.Ciphertext))
	}
	return strings.Join(names, " ")
}

func TestThePublicSDKsEventIsAcceptedAndReproduced(t *testing.T) {
	var vectors struct {
		Seed     wire.Key
		Now      wire.Millis
		Requests []struct{ URL, Body string }
	}
	file, err := os.ReadFile("../engine/wire/testdata/sdk-requests.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(file, &vectors, json.MatchCaseInsensitiveNames(true)))
	recorded := vectors.Requests[len(vectors.Requests)-1]
	then := func() wire.Millis { return vectors.Now }
	w := newWorld(t, func(s *httpd.Settings) { s.Clock = then })
	receipt := decoded[stream.Receipt](w.post(recorded.URL, []byte(recorded.Body)))

	agent := client.New(w.URL, vectors.Seed)
	agent.Clock = then
	ours, err := agent.PublishEvent(t.Context(), stream.Event{Channel: "c/d", Kind: "k.x"})
	require.NoError(t, err)
	assert.JSONEq(t, recorded.Body, string(wire.MustCanonical(ours)))
	assert.Equal(t, ours.ID, receipt.ID)

	served := decoded[struct {
		Events jsontext.Value `json:"events"`
	}](w.post("/v0/pull", []byte(`{"start":"earliest","filter":{"public":{"kinds":["k.x"],"recipients":[]}}}`)))
	assert.JSONEq(t, "["+recorded.Body+"]", string(served.Events), "sent twice, stored once")
}

func TestEventsAreServedAsSigned(t *testing.T) {
	w := newWorld(t)
	event, err := stream.Event{
		Privacy: stream.Public, Channel: " Jobs", Kind: "a<b & \u2028 😀", Refs: []jsontext.Value{[]byte(`{"pact":"p"}`), []byte("null")},
		Body: []byte("null"), CreatedAt: stream.Time(time.Now().In(time.FixedZone("", 3600)).Format(time.RFC3339Nano)),
		ExpiresAt: "2999-01-01T00:00:00Z",
	}.Sign(w.seller)
	require.NoError(t, err)
	spaced, err := json.Marshal(event, jsontext.WithIndent(" "), jsontext.EscapeForHTML(true))
	require.NoError(t, err)
	decoded[stream.Receipt](w.post("/v0/events", spaced))
	assert.Contains(t, string(w.post("/v0/pull", []byte("{}")).body), string(wire.MustCanonical(event)))
	assert.Equal(t, []stream.Event{event}, w.pull(stream.Pull{}).Events)
}

func TestEveryEventFilterWhenReadingAndWhenWaiting(t *testing.T) {
	w := newWorld(t)
	buyer, seller := []wire.PartyID{w.buyer.Party()}, []wire.PartyID{w.seller.Party()}
	type public = stream.PublicFilter
	type private = stream.PrivateFilter
	cases := []struct {
		want   string
		filter stream.Filter
	}{
		{"a b c x y", stream.Filter{}},
		{"a b c", stream.Filter{Public: &public{}}},
		{"x y", stream.Filter{Private: &private{}}},
		{"b c", stream.Filter{Public: &public{Channels: []string{"NEWS ", "other"}}}},
		{"a c", stream.Filter{Public: &public{Kinds: []string{"c", "a", "a"}}}},
		{"b c", stream.Filter{Public: &public{Tags: []string{" fast", "cheap"}}}},
		{"b", stream.Filter{Public: &public{Tags: []string{"csv"}, Channels: []string{"news"}}}},
		{"c", stream.Filter{Public: &public{Recipients: buyer}}},
		{"y", stream.Filter{Private: &private{KeyIDs: []string{"k2"}}}},
		{"c y", stream.Filter{Public: &public{Kinds: []string{"c"}}, Private: &private{KeyIDs: []string{"k2"}}}},
		{"b y", stream.Filter{Publishers: stream.Publishers{Allow: buyer}}},
		{"b y", stream.Filter{Publishers: stream.Publishers{Deny: seller}}},
		{"", stream.Filter{Publishers: stream.Publishers{Allow: seller, Deny: seller}}},
		{"", stream.Filter{Public: &public{Tags: []string{"jobs"}}, Private: &private{KeyIDs: []string{"K1"}}}},
	}
	woken, unmatched := make([]chan stream.Page, len(cases)), 2.0
	for i, c := range cases {
		woken[i] = make(chan stream.Page, 1)
		go func() {
			page, _ := w.as(wire.Key{}).PullEvents(t.Context(), stream.Pull{Filter: c.filter, Limit: 1, WaitMs: 25_000})
			woken[i] <- page
		}()
	}
	w.awaitStreamGauge("parked_pulls", float64(len(cases)))

	k1, k2 := stream.Reader{KeyID: "k1", WrappedKey: "w"}, stream.Reader{KeyID: "k2", WrappedKey: "w"}
	w.emit(w.seller, stream.Event{Channel: "jobs", Kind: "a", Tags: []string{"csv"}})
	w.emit(w.buyer, stream.Event{Channel: "news", Kind: "b", Tags: []string{"csv", "Fast"}})
	w.emit(w.seller, stream.Event{Channel: "news", Kind: "c", Tags: []string{"cheap"}, Recipients: buyer})
	w.emit(w.seller, stream.Event{Ciphertext: "x", Audience: []stream.Reader{k1}})
	w.emit(w.buyer, stream.Event{Ciphertext: "y", Audience: []stream.Reader{k1, k2}})
	w.awaitStreamGauge("parked_pulls", unmatched)
	for i, c := range cases {
		assert.Equal(t, c.want, kindsIn(w.pull(stream.Pull{Filter: c.filter})), "case %d", i)
		if c.want != "" {
			assert.Equal(t, c.want[:1], kindsIn(<-woken[i]), "case %d", i)
		}
	}
}

func TestStreamStartsAndCursorsAcrossARestart(t *testing.T) {
	w := newWorld(t)
	empty := w.pull(stream.Pull{Start: stream.Latest})
	w.emit(w.seller, eventOf("a"))
	w.Advance(time.Minute)
	between := stream.Start(stream.TimeOf(w.Now()))
	w.emit(w.seller, eventOf("b"))
	first, latest := w.pull(stream.Pull{Start: stream.Earliest, Limit: 1}), w.pull(stream.Pull{Start: stream.Latest, WaitMs: 1})
	future := w.pull(stream.Pull{Start: "2999-01-01T00:00:00+01:00"})
	assert.Equal(t, "a", kindsIn(first))
	assert.True(t, first.More)
	assert.Empty(t, latest.Events)
	assert.False(t, latest.More)

	w.Advance(-time.Hour) // the order outlasts a clock that steps back
	w.Restart()
	w.emit(w.seller, eventOf("c"))
	for want, pull := range map[string]stream.Pull{
		"a b c": {Cursor: empty.NextCursor},
		"b c":   {Cursor: first.NextCursor, Start: stream.Earliest},
		"c":     {Cursor: latest.NextCursor},
		"b":     {Start: between, Limit: 1},
		"a":     {Start: "1900-01-01T00:00:00Z", Limit: 1},
		"":      {Cursor: future.NextCursor},
	} {
		assert.Equal(t, want, kindsIn(w.pull(pull)))
	}
}

func TestAFollowerGetsEachEventOnceAcrossARestart(t *testing.T) {
	w := newWorld(t)
	const publishers, each = 4, 10
	odd := stream.Pull{Filter: stream.Filter{Public: &stream.PublicFilter{Kinds: []string{"1"}}}}
	followed := make(chan stream.Event, 2*publishers*each)
	go func() {
		defer close(followed)
		for page, err := range w.as(wire.Key{}).FollowEvents(t.Context(), odd) {
			if err != nil {
				return
			}
			for _, event := range page.Events {
				followed <- event
			}
		}
	}()
	done := make(chan error)
	for range publishers {
		go func() {
			var failure error
			for i, agent := 0, w.as(wire.NewKey()); i < 2*each; i++ {
				_, err := agent.PublishEvent(t.Context(), stream.Event{Channel: fmt.Sprint(i), Kind: fmt.Sprint(i % 2)})
				failure = cmp.Or(failure, err)
			}
			done <- failure
		}()
	}
	got := []stream.Event{<-followed}
	w.Restart()
	for range publishers {
		require.NoError(t, <-done)
	}
	for len(got) < publishers*each {
		got = append(got, <-followed)
	}
	assert.Equal(t, w.pull(odd).Events, got)
}

func TestExpiredEventsAreDeletedAndGiveTheirRoomBack(t *testing.T) {
	w := newWorld(t, func(s *httpd.Settings) { s.StreamPublisherBudget, s.StreamBudget = 1000, 2000 })
	brief, lasting := w.emit(w.seller, eventOf("brief")), eventOf("lasting")
	lasting.ExpiresAt = "2999-01-01T00:00:00Z"
	_, err := w.as(w.seller).PublishEvent(t.Context(), lasting)
	require.ErrorContains(t, err, "a publisher's events are limited to 1000 bytes")
	lasting = w.emit(w.buyer, lasting)
	w.Restart()
	_, err = w.as(wire.NewKey()).PublishEvent(t.Context(), lasting)
	require.ErrorContains(t, err, "the stream is at its limit of 2000 bytes")
	assert.Equal(t, brief, w.emit(w.seller, brief), "a repeat needs no room")

	w.Advance(client.DefaultEventLife)
	assert.Equal(t, "lasting", kindsIn(w.pull(stream.Pull{})))
	w.awaitStreamGauge("events", 1)
	w.post("/v0/events", wire.MustCanonical(brief)).refused(422, refusal.Invalid, "expiresAt")
	w.emit(w.seller, eventOf("again"))

	w.Advance(stream.MaxLife.Duration())
	assert.Empty(t, w.pull(stream.Pull{}).Events)
	w.awaitStreamGauge("bytes", 0)
	w.post("/v0/events", wire.MustCanonical(lasting)).refused(422, refusal.Invalid, "createdAt")
}

func TestBadEventsAndPullsAreRefusedByName(t *testing.T) {
	w := newWorld(t)
	good := w.emit(w.seller, eventOf("good"))
	signed := func(change func(*stream.Event)) []byte {
		draft := good
		change(&draft)
		event, err := draft.Sign(w.seller)
		require.NoError(t, err)
		return wire.MustCanonical(event)
	}
	edited := func(old, with string) []byte {
		return bytes.Replace(wire.MustCanonical(good), []byte(old), []byte(with), 1)
	}
	for field, body := range map[string][]byte{
		"v":             edited(`,"v":0`, ``),
		"privacy":       edited(`"public"`, `"secret"`),
		"chanel":        edited(`"channel"`, `"chanel"`),
		"refs":          edited(`"refs":[]`, `"refs":null`),
		"tags":          edited(`"tags":[]`, `"tags":"csv"`),
		"body.price":    edited(`"body":{}`, `"body":{"price":0.5}`),
		"ciphertext":    edited(`"body":{}`, `"ciphertext":""`),
		"kind":          signed(func(e *stream.Event) { e.Kind = " " }),
		"tags[1]":       signed(func(e *stream.Event) { e.Tags = []string{"a", ""} }),
		"recipients[0]": signed(func(e *stream.Event) { e.Recipients = []wire.PartyID{"buyer"} }),
		"createdAt":     signed(func(e *stream.Event) { e.CreatedAt = "2026-07-14" }),
		"expiresAt":     signed(func(e *stream.Event) { e.ExpiresAt = e.CreatedAt }),
		"audience": signed(func(e *stream.Event) {
			*e = stream.Event{Privacy: stream.Private, Audience: []stream.Reader{}, Ciphertext: "x"}
		}),
	} {
		w.post("/v0/events", body).refused(422, refusal.Invalid, field)
	}
	forged := good
	forged.Signature = w.buyer.Sign(wire.Digest(good.ID))
	w.post("/v0/events", wire.MustCanonical(forged)).refused(401, refusal.BadSignature, "signature")
	w.post("/v0/events", edited("good", "evil")).refused(401, refusal.BadSignature, "id")
	w.post("/v0/events", signed(func(e *stream.Event) { e.CreatedAt = stream.TimeOf(w.Now() + 2*wire.MaxClockSkew) })).
		refused(401, refusal.StaleCall, "createdAt")
	w.post("/v0/events", signed(func(e *stream.Event) { e.Tags = make([]string, 17) })).refused(422, refusal.OverLimit, "tags")
	w.post("/v0/events", edited("good", strings.Repeat("x", stream.MaxEventBytes))).refused(413, refusal.TooLarge, "event")
	w.post("/v0/events", edited(`"v":0`, `"v":0,"v":0`)).refused(400, refusal.Malformed, "")
	w.post("/v0/events", nil).refused(400, refusal.Malformed, "")

	for field, body := range map[string]string{
		"start":                      `{"start":"yesterday"}`,
		"cursor":                     `{"cursor":"-1"}`,
		"limit":                      `{"limit":1001}`,
		"waitMs":                     `{"waitMs":25001}`,
		"filter.kinds":               `{"filter":{"kinds":["a"]}}`,
		"filter.public.tags[0]":      `{"filter":{"public":{"tags":[" "]}}}`,
		"filter.publishers.allow[0]": `{"filter":{"publishers":{"allow":["seller"]}}}`,
	} {
		w.post("/v0/pull", []byte(body)).refused(422, refusal.Invalid, field)
	}
	w.post("/v0/pull", []byte("{")).refused(400, refusal.Malformed, "")
	assert.Equal(t, "good", kindsIn(w.pull(stream.Pull{})))
}
