package stream

import (
	"slices"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"pact/engine/refusal"
	"pact/engine/wire"
)

var (
	publisher = wire.KeyFromSeed([32]byte{1})
	samples   = []Event{
		{Privacy: Public, Channel: "c", Kind: "k", Tags: []string{"t"}, Recipients: []wire.PartyID{publisher.Party()}, Body: jsontext.Value(`{"a":1}`),
			CreatedAt: TimeOf(1000), ExpiresAt: TimeOf(2000)},
		{Privacy: Private, Audience: []Reader{{"r", "w"}}, Ciphertext: "x", CreatedAt: TimeOf(1000), ExpiresAt: "2026-07-14T03:33:20+02:00"},
	}
)

func signed(t testing.TB, e Event) []byte {
	e, err := e.Sign(publisher)
	require.NoError(t, err)
	return wire.MustCanonical(&e)
}

// What is stored is what a reader gets by decoding and encoding it, so its signature still holds there.
func FuzzEvent(f *testing.F) {
	for _, sample := range samples {
		f.Add(signed(f, sample))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		bodies := [][]byte{body}
		var draft Event
		if json.Unmarshal(body, &draft) == nil {
			if resigned, err := draft.Sign(publisher); err == nil {
				bodies = append(bodies, wire.MustCanonical(&resigned))
			}
		}
		for _, body := range bodies {
			entry, err := Open(body, wire.Verify)
			if err != nil {
				require.ErrorAs(t, err, new(*refusal.Error))
				continue
			}
			var read Event
			require.NoError(t, json.Unmarshal(entry.JSON, &read))
			require.Equal(t, entry.JSON, wire.MustCanonical(&read))
			require.NoError(t, read.Verify(wire.Verify))
			require.True(t, entry.KeepUntil > entry.CreatedAt && entry.KeepUntil <= entry.CreatedAt+MaxLife)
		}
	})
}

// A parked pull is woken by every event that it matches.
func FuzzPull(f *testing.F) {
	for _, seed := range []string{
		`{}`, `{"cursor":"12","filter":{"private":{"keyIds":["r"]}}}`, `{"start":"2026-07-14T03:33:20Z","filter":{"public":{"channels":["c"],"tags":["t","u"]}}}`,
		`{"start":"latest","filter":{"publishers":{"deny":["` + string(publisher.Party()) + `"]}}}`,
	} {
		f.Add([]byte(seed))
	}
	var entries []*Entry
	for _, sample := range samples {
		entry, err := Open(signed(f, sample), wire.Verify)
		require.NoError(f, err)
		entries = append(entries, entry)
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var pull Pull
		refused := func(err error) bool {
			if err != nil {
				require.ErrorAs(t, err, new(*refusal.Error))
			}
			return err != nil
		}
		if refused(wire.Decode(body, "", &pull)) {
			return
		}
		if position, err := pull.After(7); !refused(err) {
			resumed, err := (&Pull{Cursor: position.Cursor()}).After(7)
			require.NoError(t, err)
			require.Equal(t, position, resumed)
		}
		matcher, err := pull.Filter.Matcher()
		if refused(err) {
			return
		}
		for _, entry := range entries {
			if matcher.Matches(entry.Labels) {
				require.NotContains(t, pull.Filter.Publishers.Deny, entry.Publisher)
				require.True(t, slices.ContainsFunc(matcher.Triggers(), func(l Label) bool { return anyOf{l}.metBy(entry.Labels) }))
			}
		}
	})
}
