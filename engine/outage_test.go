package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/wire"
)

const hour = engine.MaxGrace

// resume pokes the pact as the last of the outages ends.
func (p *table) resume(outages ...engine.Outage) {
	p.t.Helper()
	p.now = outages[len(outages)-1].To
	next, err := engine.Step(p.Pact, engine.Poke{}, p.now, outages...)
	p.must(err)
	p.book, err = p.book.PostAll(next.Postings)
	p.must(err)
	p.Pact, p.entries = next.Pact, append(p.entries, next.Entries...)
}

func (p *table) downFor(length wire.Millis) { p.resume(engine.Outage{From: p.now, To: p.now + length}) }

func TestAnOutageMovesEachLiveDeadline(t *testing.T) {
	spec := liveJob()
	spec.Windows.Perform = new(2 * hour)
	p := active(t, spec)
	nonce := p.StateNonce
	p.downFor(3 * hour)
	require.Equal(t, p.now+hour, p.PerformBy)
	require.Equal(t, nonce, p.StateNonce)

	p.must(p.propose(seller, share(seller, 10_000)))
	p.downFor(hour)
	require.Equal(t, p.now+window, p.ObjectBy, "its own window is shorter than an hour")

	p.must(p.object(buyer))
	queued := p.Agenda()[engine.QueueVerdicts]
	p.downFor(hour)
	require.Equal(t, p.now+window, p.VerdictBy)
	require.Equal(t, queued, p.Agenda()[engine.QueueVerdicts], "the dispute keeps its place")
	require.Equal(t, p.VerdictBy, p.Agenda()[engine.QueueDeadlines])

	p.must(p.wait(window))
	require.Equal(t, engine.ReasonNoVerdict, p.Settlement.Reason)
}

func TestWhichOutagesMoveADeadline(t *testing.T) {
	const due = start + window
	for name, c := range map[string]struct {
		outages []engine.Outage
		movedTo wire.Millis // 0 if it passes
	}{
		"a minute":            {[]engine.Outage{{From: due - 1, To: due + 59_999}}, 0},
		"over a minute":       {[]engine.Outage{{From: due - 1, To: due + 60_000}}, due + 60_000 + window},
		"after the deadline":  {[]engine.Outage{{From: due + 1, To: due + hour}}, 0},
		"before the deadline": {[]engine.Outage{{From: start - hour, To: due - 1}, {From: due, To: due}}, 0},
		"a relapse before it": {[]engine.Outage{{From: start - hour, To: due - 1, Relapsed: true}, {From: due, To: due}}, due - 1 + window},
		"one, then the next":  {[]engine.Outage{{From: start, To: due + hour}, {From: due + hour + 1, To: due + 2*hour}}, due + 2*hour + window},
		"one within another":  {[]engine.Outage{{From: start, To: due + hour}, {From: start, To: due + hour + 9}}, due + hour + 9 + window},
	} {
		t.Run(name, func(t *testing.T) {
			p := active(t, liveJob())
			p.resume(c.outages...)
			_, deadline := p.Deadline()
			require.Equal(t, c.movedTo, deadline)
		})
	}
}

func TestAnOutageMovesNeitherFundByNorPlayMoney(t *testing.T) {
	for _, p := range []*table{create(t, liveJob()), active(t, job())} {
		p.downFor(hour)
		require.Equal(t, engine.Cancelled, p.State)
	}
}

func TestAuditBoundsWhatAnOutageCanClaim(t *testing.T) {
	p := active(t, liveJob())
	p.downFor(hour)
	last := len(p.entries) - 1
	member := func(name string, at wire.Millis) string { return fmt.Sprintf(`"%s":%d`, name, at) }
	from, to, movedTo := member("from", start), member("to", p.now), member("movedTo", p.PerformBy)
	for name, edits := range map[string][]string{
		"more time":            {movedTo, member("movedTo", p.PerformBy+1)},
		"an end in the future": {to, member("to", p.now+1), movedTo, member("movedTo", p.PerformBy+1)},
		"a later start":        {from, member("from", start+window+1)},
		"a short one":          {to, member("to", start+window), movedTo, member("movedTo", start+2*window)},
		"nothing is due":       {member("at", p.now), member("at", start+1)},
		"another deadline":     {"performBy", "objectBy"},
	} {
		entries := slices.Clone(p.entries)
		entries[last] = jsontext.Value(strings.NewReplacer(edits...).Replace(string(entries[last])))
		_, err := engine.Audit(rechain(t, p.ID, entries))
		require.ErrorContains(t, err, fmt.Sprintf("entry %d", last), name)
	}
	mock := active(t, job())
	_, err := engine.Audit(rechain(t, mock.ID, append(slices.Clone(mock.entries), p.entries[last])))
	require.ErrorContains(t, err, "not the entry that the rules give")
}
