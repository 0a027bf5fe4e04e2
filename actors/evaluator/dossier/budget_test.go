package dossier

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/wire"
)

// hostile makes text that grows when it is quoted, normalized or repaired.
type hostile struct{ *rand.Rand }

func (h hostile) text(most int) string {
	pieces := []string{"a", `"`, `\`, "\x01", "\n", "<p>", "<", "&amp;", "\uFDFA", "한", "🚗", "\u2028", "\xff", "\xed\xa0\x80", "\x1b"}
	unit := pieces[h.IntN(len(pieces))] + pieces[h.IntN(len(pieces))]
	return strings.Repeat(unit, 1+(most>>h.IntN(3))/len(unit)/2)
}

// evidence returns a full list, drawn from a stock that is small enough to make quickly.
func (h hostile) evidence(d *dispute, party int, stock []engine.Evidence) (items []engine.Evidence) {
	for _, i := range h.Perm(len(stock))[:engine.MaxEvidenceItems] {
		if hash := stock[i].Blob; hash != (wire.Digest{}) {
			d.Blobs = append(d.Blobs, engine.Blob{Hash: hash, Size: int64(len(d.stored[hash])), By: d.id(party)})
		}
		items = append(items, stock[i])
	}
	return items
}

func (h hostile) stock(d *dispute) (stock []engine.Evidence) {
	members := make([]member, 200)
	for i := range 8 {
		for j := range members {
			members[j] = member{h.text(400), h.text(1000)}
		}
		stock = append(stock, engine.Evidence{Note: h.text(engine.MaxTextBytes)}, engine.Evidence{URL: h.text(engine.MaxTextBytes)},
			d.upload(0, h.text(100_000)), d.upload(0, tarOf(d.t, members...)), d.publish(fmt.Sprint("/", i), "text/html", h.text(100_000)))
	}
	d.Blobs = nil
	return stock
}

func TestNoInputOverfillsTheDossier(t *testing.T) {
	for seed, parties := range []int{2, 2, 3, 7, 30, 100, 200, engine.MaxParties, engine.MaxParties} {
		t.Run(fmt.Sprint(parties, " parties"), func(t *testing.T) {
			h, d := hostile{rand.New(rand.NewPCG(uint64(seed), 0))}, newDispute(t, parties)
			stock := h.stock(d)
			terms := engine.Terms{Spec: valid(h.text(8000)), Files: map[string]string{"test.py": strings.Repeat("\uFDFA", 5000)}}
			for range engine.MaxEvidenceItems {
				terms.URLs = append(terms.URLs, stock[4].URL)
			}
			d.Terms, d.Input = wire.MustCanonical(terms), h.text(2*engine.MaxTextBytes)
			for range engine.MaxChecks {
				d.Checks = append(d.Checks, engine.CheckResult{Name: h.text(4000), Cmd: h.text(4000), ExitCode: 137, Output: h.text(8000)})
				d.Unpacking = append(d.Unpacking, h.text(1000), h.text(1000))
			}
			d.cite(h.evidence(d, 0, stock)...)
			for party := 1; party < parties; party++ {
				d.Proposal.Distribution = append(d.Proposal.Distribution, engine.Share{Party: d.id(party), BP: 33})
				d.object(party, h.text(engine.MaxTextBytes), h.evidence(d, party, stock)...)
			}

			file := d.build()
			assert.Len(t, file.Parties, parties)
			assert.Len(t, file.Checks, engine.MaxChecks)
			assert.NotEmpty(t, file.Pages)
			for i, objection := range file.Objections {
				given := valid(d.Objections[i].Reason)
				require.True(t, strings.HasPrefix(given, objection.Reason.Text))
				require.EqualValues(t, len(given)-len(objection.Reason.Text), objection.Reason.CutBytes)
			}
		})
	}
}

func TestWhatOthersWriteTakesNothingFromAParty(t *testing.T) {
	for _, parties := range []int{3, engine.MaxParties} {
		h, d := hostile{rand.New(rand.NewPCG(1, 0))}, newDispute(t, parties)
		stock := h.stock(d)
		d.Terms = wire.MustCanonical(engine.Terms{Spec: strings.Repeat("s", 15_000)})
		d.cite(d.upload(0, strings.Repeat("p", 1<<20)))
		d.object(1, strings.Repeat("The draw is wrong. ", 800))
		for party := 2; party < parties; party++ {
			d.object(party, "No.")
		}
		calm := d.build()

		d.Objections = d.Objections[:1]
		for party := 2; party < parties; party++ {
			d.object(party, h.text(engine.MaxTextBytes), h.evidence(d, party, stock)...)
		}
		flooded := d.build()
		assert.Equal(t, d.Terms, flooded.Terms)
		assert.Equal(t, calm.Blobs[0], flooded.Blobs[0])
		assert.Greater(t, len(flooded.Blobs[0].Content.Text), 25_000)
		assert.Equal(t, calm.Objections[0], flooded.Objections[0])
		assert.Contains(t, flooded.Objections[0].Reason.Text, "The draw is wrong.")
		assert.Equal(t, parties > 3, flooded.Parties[2].CutItems > 0)
	}
}

func TestAnUploaderCannotBuryWhatAnotherPartyCites(t *testing.T) {
	d := newDispute(t, 2)
	log := strings.Repeat("a move\n", 5000)
	d.object(1, "Read its own log.", d.upload(0, log))
	for i := range engine.MaxBlobsPerParty - 1 {
		d.cite(d.upload(0, strings.Repeat(fmt.Sprint(i), 20_000)))
	}
	file := d.build()
	cited := slices.IndexFunc(file.Blobs, func(b Blob) bool { return b.CitedBy == d.id(1) })
	assert.Equal(t, d.id(0), file.Blobs[cited].By)
	assert.Equal(t, Text{Text: log}, file.Blobs[cited].Content)
	assert.Len(t, file.WithoutObjectors().Blobs, engine.MaxBlobsPerParty)
}

func TestNoOtherPartySpeaksForAnObjectorThatIsLeftOut(t *testing.T) {
	d := newDispute(t, 4)
	d.cite(d.upload(0, "the report"), d.upload(2, "the brief"))
	d.object(1, "It is late.")
	d.upload(2, "from a silent party")
	d.upload(3, "from a cosigner")
	d.Proposal.Cosigners = []wire.PartyID{d.id(3)}
	var shown []string
	for _, blob := range d.build().WithoutObjectors().Blobs {
		shown = append(shown, blob.Content.Text)
	}
	assert.Equal(t, []string{"the report", "the brief"}, shown)
}

func TestLongTermsKeepTheirSpec(t *testing.T) {
	d := newDispute(t, 2)
	d.Terms = wire.MustCanonical(map[string]any{"files": map[string]string{"test.py": strings.Repeat("x", 60_000)}, "spec": "Pass.", "tone": "dry"})
	file := d.build()
	var terms map[string]Text
	require.NoError(t, json.Unmarshal(file.Terms, &terms))
	assert.True(t, file.TermsCut)
	assert.Equal(t, Text{Text: "Pass."}, terms["spec"])
	assert.Equal(t, Text{Text: `{"tone":"dry"}`}, terms["rest"])
	assert.Positive(t, terms["files"].CutBytes)
}

func TestChecksKeepTheEndOfTheirOutput(t *testing.T) {
	d := newDispute(t, 2)
	d.Checks = slices.Repeat([]engine.CheckResult{{Cmd: "pytest", ExitCode: 1, Output: strings.Repeat(".", 4000) + "1 failed"}}, engine.MaxChecks)
	for _, check := range d.build().Checks {
		assert.Equal(t, 1, check.ExitCode)
		assert.Regexp(t, `^\[\d+ bytes cut\]\.+1 failed$`, check.Output)
	}
}
