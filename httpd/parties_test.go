package httpd_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"pact/client"
	"pact/engine"
	"pact/engine/ledger"
	"pact/engine/money"
	"pact/engine/refusal"
	"pact/engine/wire"
	"pact/httpd"
)

func (w *world) paidOut(id wire.PactID) {
	w.must(w.as(w.buyer).WaitUntil(w.t.Context(), id, client.PaidOut))
}

// playEachEnding ends one pact as cosigned, three by each ruling, one undelivered and one unfunded.
func (w *world) playEachEnding() {
	ctx, buyer, seller := w.t.Context(), w.as(w.buyer), w.as(w.seller)
	for _, verdict := range []engine.Verdict{
		{}, {Objection: engine.Rejected}, {Objection: engine.Upheld, Distribution: engine.Award{Refund: true}},
		{Objection: engine.Split, Distribution: engine.Award{Refund: true}},
	} {
		id := w.active().ID
		w.must(seller.Propose(ctx, id, w.allTo(w.seller)))
		if verdict.Reasoning = "because"; verdict.Objection == "" {
			w.must(buyer.Cosign(ctx, id))
		} else {
			w.must(buyer.Object(ctx, id, engine.ObjectCall{Reason: "no"}))
			w.must(w.as(w.Settings.EvaluatorKey).Verdict(ctx, id, verdict))
		}
		w.paidOut(id)
	}
	undelivered, unfunded := w.active().ID, w.created().ID
	w.Advance(25 * time.Hour)
	w.paidOut(undelivered)
	w.paidOut(unfunded)
}

func (w *world) trackRecord(key wire.Key) engine.TrackRecord {
	profile, err := w.as(key).Profile(w.t.Context(), key.Party())
	require.NoError(w.t, err)
	return profile.Rails[wire.Mock]
}

func TestTrackRecordsAndStatementsFollowEachEndingAndCanBeRebuilt(t *testing.T) {
	w := newWorld(t)
	w.playEachEnding()
	want := engine.TrackRecord{
		Pacts: 5, Endings: engine.Endings{Cosigned: 1, Verdict: 3, Undelivered: 1}, FailedToDeliver: 1,
		Disputes: engine.Disputes{Won: 1, Lost: 1, Split: 1}, Volume: money.TotalOf(4000), Counterparties: 1,
	}
	require.Equal(t, want, w.trackRecord(w.seller))
	want.Pacts, want.Endings.Unfunded, want.FailedToDeliver = 6, 1, 0
	require.Equal(t, want, w.trackRecord(w.buyer), "only the creator answers for the unfunded pact")

	path := "/parties/" + url.QueryEscape(string(w.buyer.Party()))
	whole := decoded[engine.Statement](w.get(path + "/ledger"))
	// Five stakes of 1,100. Back: 100 when cosigned, 0 when rejected, 1,100 upheld, 1,050 split, 1,100 undelivered.
	require.Equal(t, ledger.Book{PaidIn: money.TotalOf(5500), PaidOut: money.TotalOf(3350)}, whole.Totals[wire.Mock])
	var summed ledger.Book
	for _, line := range slices.Backward(whole.Entries) {
		var err error
		summed, err = summed.Post(ledger.Posting{Kind: line.Kind, Amount: line.Amount})
		require.NoError(t, err)
	}
	require.Equal(t, whole.Totals[wire.Mock], summed)
	treasury := decoded[engine.Statement](w.get("/parties/" + string(w.Settings.Treasury) + "/ledger"))
	require.Equal(t, money.TotalOf(100+200+150), treasury.Totals[wire.Mock].PaidOut)

	var paged []engine.StatementLine
	for cursor, more := "", true; more; more = cursor != "" {
		page := decoded[engine.Statement](w.get(path + "/ledger?limit=1&cursor=" + cursor))
		require.Len(t, page.Entries, 1)
		paged, cursor = append(paged, page.Entries...), page.NextCursor
	}
	require.Equal(t, whole.Entries, paged)

	views := func() (bodies []string) {
		for _, party := range []wire.PartyID{w.buyer.Party(), w.seller.Party(), w.Settings.Treasury} {
			for _, view := range []string{"", "/ledger", "/feed"} {
				bodies = append(bodies, string(w.get("/parties/"+string(party)+view).body))
			}
		}
		return bodies
	}
	before := views()
	_, err := httpd.Rebuild(w.Settings.DataDir, w.Settings.Log)
	require.ErrorContains(t, err, "another pact process")
	w.Stop()
	pacts, err := httpd.Rebuild(w.Settings.DataDir, w.Settings.Log)
	require.NoError(t, err)
	require.EqualValues(t, 6, pacts)
	w.Restart()
	require.Equal(t, before, views())
}

func TestNamingAStrangerLeavesItsTrackRecordAlone(t *testing.T) {
	w := newWorld(t)
	spec := w.spec()
	spec.Parties[1].Bond = engine.StakeOf(0)
	id := w.must(w.as(w.buyer).Create(t.Context(), spec)).ID
	require.Equal(t, engine.Active, w.must(w.as(w.buyer).Fund(t.Context(), id)).State)
	w.Advance(25 * time.Hour)
	w.paidOut(id)
	require.Zero(t, w.trackRecord(w.seller))
	require.Equal(t, engine.TrackRecord{Pacts: 1, Endings: engine.Endings{Undelivered: 1}}, w.trackRecord(w.buyer))
	w.get("/parties/someone").refused(422, refusal.Invalid, "party")
}

func TestAFeedReaderThatResumesAcrossARestartMissesNothing(t *testing.T) {
	w := newWorld(t)
	ctx, cursor := t.Context(), ""
	read := func(key wire.Key, limit int) string {
		feed := decoded[engine.Feed](w.get(fmt.Sprintf("/parties/%s/feed?waitMs=25000&limit=%d&cursor=%s", key.Party(), limit, cursor)))
		cursor = feed.NextCursor
		var states []string
		for _, change := range feed.Changes {
			states = append(states, string(change.State))
		}
		return strings.Join(states, " ")
	}
	id := w.created().ID
	require.Equal(t, "CREATED", read(w.seller, 10))
	funded := make(chan error, 1)
	go func() { _, err := w.as(w.buyer).Fund(ctx, id); funded <- err }()
	require.Equal(t, "CREATED", read(w.seller, 10), "the seller is now the last to fund")
	require.NoError(t, <-funded)

	w.must(w.as(w.seller).Fund(ctx, id))
	w.must(w.as(w.seller).Propose(ctx, id, w.allTo(w.seller)))
	w.Stop()
	w.Advance(2 * time.Hour)
	w.Restart()
	require.Equal(t, "ACTIVE", read(w.seller, 1))
	w.paidOut(id)
	require.Equal(t, "PROPOSED SETTLED", read(w.seller, 10))
	cursor = ""
	require.Equal(t, "CREATED ACTIVE PROPOSED SETTLED", read(w.buyer, 10))
}
