package httpd_test

import (
	"fmt"
	"net/url"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"pact/client"
	"pact/engine"
	"pact/engine/money"
	"pact/engine/refusal"
	"pact/engine/wire"
	"pact/httpd"
)

func TestFundingAsksForPaymentAndStoresNothingUntilPaid(t *testing.T) {
	w := newWorld(t)
	pact := w.created()
	path := "/pacts/" + pact.ID.String() + "/fund"
	body := w.sign(w.buyer, wire.ActionFund, engine.FundCall{RailAddress: "first"}, pact.ID.String(), 0)

	for _, payment := range []string{"", "not base64", "e30="} {
		challenge := w.post(path, body, "X-PAYMENT", payment)
		challenge.refused(402, refusal.PaymentRequired, "")
		var answer struct {
			Requirement engine.Requirement `json:"requirement"`
		}
		require.NoError(t, json.Unmarshal(challenge.body, &answer))
		require.Equal(t, money.Units(1100), answer.Requirement.Amount)
		require.Equal(t, pact.EscrowAccount, answer.Requirement.PayTo)
	}
	require.Equal(t, pact, w.must(w.as(w.buyer).Get(t.Context(), pact.ID)))

	paid := decoded[engine.Record](w.post(path, body, "X-PAYMENT", mockPayment)).Pact
	require.Equal(t, money.Amount(1000), paid.Parties[0].PaidPot)
	fresh := w.sign(w.buyer, wire.ActionFund, engine.FundCall{}, pact.ID.String(), 1)
	require.Equal(t, "already funded", w.post(path, fresh).refused(409, refusal.AlreadyFunded, "").Message)

	// The fund bound its address, so another is refused before any challenge.
	other := w.created().ID.String()
	w.post("/pacts/"+other+"/fund", w.sign(w.buyer, wire.ActionFund, engine.FundCall{RailAddress: "second"}, other, 0)).
		refused(409, refusal.AddressBound, "")
	_, err := w.as(w.buyer).BindAddress(t.Context(), wire.Mock, "second")
	require.Equal(t, refusal.AddressBound, refusal.CodeOf(err))
	_, err = w.as(w.buyer).BindAddress(t.Context(), wire.Mock, "first")
	require.NoError(t, err)
}

func TestTheSameBytesAreSafeAfterARestartAndWhenStale(t *testing.T) {
	w := newWorld(t)
	create := w.sign(w.buyer, wire.ActionCreate, w.spec(), "", 0)
	pact := decoded[engine.Record](w.post("/pacts", create)).Pact
	path := "/pacts/" + pact.ID.String() + "/fund"
	fund := w.sign(w.buyer, wire.ActionFund, engine.FundCall{}, pact.ID.String(), 0)
	neverSent := w.sign(w.seller, wire.ActionFund, engine.FundCall{}, pact.ID.String(), 0)
	decoded[engine.Record](w.post(path, fund, "X-PAYMENT", mockPayment))
	w.must(w.as(w.buyer).Withdraw(t.Context(), pact.ID))
	pact = w.must(w.as(w.buyer).WaitUntil(t.Context(), pact.ID, func(p *engine.Pact) bool { return p.Payouts[0].Status == engine.Paid }))

	w.Restart()
	w.Advance(11 * time.Minute)
	require.Equal(t, pact, decoded[engine.Record](w.post("/pacts", create)).Pact)
	require.Equal(t, pact, decoded[engine.Record](w.post(path, fund, "X-PAYMENT", mockPayment)).Pact)
	require.NotZero(t, w.post(path, neverSent).refused(401, refusal.StaleCall, "issuedAt").Detail.ServerTime)
}

func TestTwoServersGiveOneCallDifferentIDs(t *testing.T) {
	w := newWorld(t)
	create := w.sign(w.buyer, wire.ActionCreate, w.spec(), "", 0)
	first := decoded[engine.Record](w.post("/pacts", create)).Pact
	w.Settings.DataDir = t.TempDir()
	w.Restart()
	require.NotEqual(t, first.ID, decoded[engine.Record](w.post("/pacts", create)).Pact.ID)
}

func TestListsFilterAndPage(t *testing.T) {
	w := newWorld(t)
	active := w.active().ID
	var grouped []wire.PactID
	for i := range 3 {
		spec := w.spec()
		spec.GroupID, spec.MinParties = "a group & more", new(1+i%2)
		w.Advance(time.Second)
		grouped = append([]wire.PactID{w.must(w.as(w.seller).Create(t.Context(), spec)).ID}, grouped...)
	}
	list := func(query string) (ids []wire.PactID, next string) {
		page := decoded[engine.PactPage](w.get("/pacts?" + query))
		for _, pact := range page.Pacts {
			require.JSONEq(t, `{"spec":"a report"}`, string(pact.Terms))
			ids = append(ids, pact.ID)
		}
		return ids, page.NextCursor
	}
	for query, want := range map[string][]wire.PactID{
		"state=active": {active},
		"party=" + string(w.buyer.Party()) + "&state=CREATED": grouped,
		"creator=" + string(w.buyer.Party()):                  {active},
		"groupId=" + url.QueryEscape("a group & more"):        grouped,
		"party=" + string(wire.NewKey().Party()):              nil,
	} {
		got, next := list(query)
		require.Equal(t, want, got, query)
		require.Empty(t, next)
	}
	first, next := list("limit=3")
	rest, end := list("limit=3&cursor=" + next)
	require.Equal(t, append(grouped, active), append(first, rest...))
	require.Empty(t, end)
}

func TestLongPolls(t *testing.T) {
	w := newWorld(t)
	pact := w.created()
	poll := func(afterVersion uint64, waitMs int) reply {
		return w.get(fmt.Sprintf("/pacts/%s?afterVersion=%d&waitMs=%d", pact.ID, afterVersion, waitMs))
	}
	require.Equal(t, pact, decoded[engine.Record](poll(pact.Version-1, 25_000)).Pact, "there is news already")
	require.Equal(t, pact, decoded[engine.Record](poll(pact.Version, 20)).Pact, "the wait runs out")
	poll(pact.Version, 25_001).refused(422, refusal.Invalid, "waitMs")

	go func() { _, _ = w.as(w.buyer).Fund(t.Context(), pact.ID) }()
	require.True(t, decoded[engine.Record](poll(pact.Version, 25_000)).Pact.Parties[0].Confirmed)
}

func TestHealthAndMetricsFollowTheMoney(t *testing.T) {
	w := newWorld(t)
	ctx, id := t.Context(), w.active().ID
	require.EqualValues(t, 1300, w.metric(`pact_liabilities_units{rail="mock"}`))
	require.EqualValues(t, 1, w.metric(`pact_pacts{state="ACTIVE"}`))
	require.EqualValues(t, 2, w.metric(`pact_http_requests_total{route="POST /pacts/{id}/fund",status="402"}`))
	require.EqualValues(t, 1, w.metric(`pact_http_request_seconds_count{route="POST /pacts"}`))
	require.Contains(t, string(w.get("/health").body), `"solvency":{"ok":true,"balance":"1300","liabilities":"1300"}`)

	w.must(w.as(w.seller).Propose(ctx, id, w.allTo(w.seller)))
	w.must(w.as(w.buyer).Object(ctx, id, engine.ObjectCall{Reason: "late"}))
	w.Advance(time.Hour)
	require.Contains(t, string(w.get("/health").body), `"pending":{"payouts":0,"blockedPayouts":0,"evaluatorJobs":1,"fundingAttempts":0}`)
	require.GreaterOrEqual(t, w.metric(`pact_pending_oldest_seconds{kind="evaluator_jobs"}`), 3600.0)

	w.Advance(24 * time.Hour)
	require.Equal(t, engine.ReasonNoVerdict, w.must(w.as(w.buyer).WaitUntil(ctx, id, client.PaidOut)).Settlement.Reason)
	require.EqualValues(t, 0, w.metric(`pact_liabilities_units{rail="mock"}`))
	require.EqualValues(t, 1300, w.metric(`pact_ledger_units{rail="mock",account="paid_out"}`))
	require.EqualValues(t, 0, w.metric(`pact_pending{kind="evaluator_jobs"}`))
	require.GreaterOrEqual(t, w.metric(`pact_deadline_lateness_seconds_sum`), 3600.0)
	require.Positive(t, w.metric(`pact_commit_batch_size_count`))
	require.Positive(t, w.metric(`pact_commit_seconds_sum`))
	require.Zero(t, w.metric(`pact_actor_restarts_total{kind="pact"}`))
}

func TestATokenClosesTheMetrics(t *testing.T) {
	w := newWorld(t, func(s *httpd.Settings) { s.MetricsToken = "secret" })
	w.get("/metrics").refused(401, refusal.Unauthorized, "")
	w.get("/metrics", "Authorization", "Bearer guess").refused(401, refusal.Unauthorized, "")
	require.Contains(t, string(w.get("/metrics", "Authorization", "Bearer secret").body), "pact_live_actors 0")
}

func TestAnOpenPactNeedsItsEvaluatorKey(t *testing.T) {
	w := newWorld(t)
	id, old := w.active().ID, w.Settings.EvaluatorKey
	w.Stop()
	w.Settings.EvaluatorKey = wire.NewKey()
	_, err := httpd.Start(w.Settings)
	require.ErrorContains(t, err, "PACT_EVALUATOR_OLD_SKS")

	w.Settings.RetiredKeys = []wire.Key{old}
	w.Restart()
	audited, err := w.as(w.buyer).Audit(t.Context(), id)
	require.NoError(t, err)
	require.Equal(t, old.Party(), audited.Evaluator.Pubkey)
}
