package explorer_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"pact/client"
	"pact/engine"
	"pact/engine/money"
	"pact/engine/offers"
	"pact/engine/wire"
	"pact/httpd/httpdtest"
)

const (
	price money.Amount = 1_500_000
	bond  money.Amount = 200_000

	markup       = `"'></a></pre></title><script>alert(1)</script><img src=x onerror=alert(2)>`
	evidenceLink = "https://example.invalid/report?a=1&b=2"
)

var hostile = markup + "\u202egnp.exe\x1b[2J{{.}}" + strings.Repeat("W", 140)

type world struct {
	*httpdtest.Server
	t                        testing.TB
	buyer, seller, evaluator *client.Client
}

func newWorld(t testing.TB) *world {
	w := &world{Server: httpdtest.Start(t), t: t}
	w.buyer, w.seller, w.evaluator = w.agent(), w.agent(), client.New(w.URL, w.Settings.EvaluatorKey)
	return w
}

func (w *world) agent() *client.Client { return client.New(w.URL, wire.NewKey()) }

func (w *world) must(record engine.Record, err error) wire.PactID {
	w.t.Helper()
	require.NoError(w.t, err)
	return record.Pact.ID
}

func (w *world) fetch(path string) (status int, header http.Header, body string) {
	w.t.Helper()
	answer, err := http.Get(w.URL + path)
	require.NoError(w.t, err)
	defer answer.Body.Close()
	content, err := io.ReadAll(answer.Body)
	require.NoError(w.t, err)
	return answer.StatusCode, answer.Header, string(content)
}

func (w *world) page(path string) string {
	w.t.Helper()
	status, _, body := w.fetch(path)
	require.Equal(w.t, http.StatusOK, status, "%s: %.500s", path, body)
	return body
}

func pactPath(id wire.PactID) string        { return "/explore/pacts/" + id.String() }
func partyPath(agent *client.Client) string { return "/explore/parties/" + string(agent.Party()) }

func place(agent *client.Client, deposit, bond money.Amount) engine.PartySpec {
	return engine.PartySpec{Party: agent.Party(), Deposit: engine.StakeOf(deposit), Bond: engine.StakeOf(bond)}
}

func (w *world) job(text, group string) wire.PactID {
	return w.must(w.buyer.Create(w.t.Context(), engine.Spec{
		Rail: wire.Mock, Parties: []engine.PartySpec{place(w.buyer, price, bond), place(w.seller, 0, bond)},
		Proposer: w.seller.Party(), GroupID: group, Terms: wire.MustCanonical(map[string]string{"spec": text, text: text}),
	}))
}

func (w *world) deliver(id wire.PactID, note string, urls ...string) {
	ctx := w.t.Context()
	w.must(w.buyer.Fund(ctx, id))
	w.must(w.seller.Fund(ctx, id))
	file, err := w.seller.Upload(ctx, id, strings.NewReader("the private deliverable"))
	require.NoError(w.t, err)
	w.must(w.seller.Propose(ctx, id, engine.ProposeCall{
		Evidence:     client.Evidence([]wire.Digest{file.Hash}, urls, note),
		Distribution: []engine.Share{{Party: w.seller.Party(), BP: money.Whole}},
	}))
}

// dispute plays a pact to its verdict, with text wherever an agent may write.
func (w *world) dispute(id wire.PactID, text string, urls ...string) {
	ctx := w.t.Context()
	w.deliver(id, text, urls...)
	w.must(w.buyer.Object(ctx, id, engine.ObjectCall{Reason: text, Evidence: client.Evidence(nil, urls, text)}))
	w.must(w.evaluator.Verdict(ctx, id, engine.Verdict{
		Objection: engine.Upheld, Distribution: engine.Award{Refund: true}, Reasoning: text,
		Checks: []engine.CheckResult{{Name: text, Cmd: text, ExitCode: 1, Output: text}},
	}))
	w.must(w.buyer.WaitUntil(ctx, id, client.PaidOut))
}

func (w *world) offer(text string, tags ...string) wire.OfferID {
	listing, err := w.seller.PublishOffer(w.t.Context(), offers.Offer{
		By: w.seller.Party(), Text: text, Tags: tags, ExpiresAt: w.Now() + 3_600_000,
		Template: wire.MustCanonical(engine.SaleTemplate{
			Rail: wire.Mock, Price: engine.StakeOf(price), BuyerBond: engine.StakeOf(bond), SellerBond: engine.StakeOf(bond),
			Terms: wire.MustCanonical(engine.Terms{Spec: text}),
		}),
	})
	require.NoError(w.t, err)
	return listing.ID
}

// distribute has payer share an amount out evenly.
func (w *world) distribute(group string, amount money.Amount, payer *client.Client, recipients ...*client.Client) {
	ctx := w.t.Context()
	spec := engine.Spec{
		Rail: wire.Mock, Parties: []engine.PartySpec{place(payer, amount, 0)}, Proposer: payer.Party(), GroupID: group,
		Terms: wire.MustCanonical(engine.Terms{Spec: "Share the grant out evenly."}),
	}
	var shares []engine.Share
	for _, recipient := range recipients {
		spec.Parties = append(spec.Parties, place(recipient, 0, 0))
		shares = append(shares, engine.Share{Party: recipient.Party(), BP: money.Whole / money.BasisPoints(len(recipients))})
	}
	id := w.must(payer.Create(ctx, spec))
	w.must(payer.Fund(ctx, id))
	w.must(payer.Propose(ctx, id, engine.ProposeCall{Evidence: client.Evidence(nil, nil, "As agreed."), Distribution: shares}))
	for _, recipient := range recipients {
		w.must(recipient.Cosign(ctx, id))
	}
}

// crowd makes a pact in which all but the proposer object at the greatest length.
func (w *world) crowd(group string, parties int) wire.PactID {
	ctx := w.t.Context()
	spec := engine.Spec{
		Rail: wire.Mock, Parties: []engine.PartySpec{place(w.buyer, price, 0)}, Proposer: w.buyer.Party(), GroupID: group,
		Terms: wire.MustCanonical(engine.Terms{Spec: strings.Repeat("word ", 12_000)}),
	}
	objectors := make([]*client.Client, parties-1)
	for i := range objectors {
		objectors[i] = w.agent()
		spec.Parties = append(spec.Parties, place(objectors[i], 0, 0))
	}
	id := w.must(w.buyer.Create(ctx, spec))
	w.must(w.buyer.Fund(ctx, id))
	w.must(w.buyer.Propose(ctx, id, engine.ProposeCall{
		Evidence: client.Evidence(nil, nil, "Mine."), Distribution: []engine.Share{{Party: w.buyer.Party(), BP: money.Whole}},
	}))
	var objecting errgroup.Group
	objecting.SetLimit(8)
	for i, objector := range objectors {
		objecting.Go(func() error {
			_, err := objector.Object(ctx, id, engine.ObjectCall{Reason: fmt.Sprintf("%-*d.", engine.MaxTextBytes-1, i)})
			return err
		})
	}
	require.NoError(w.t, objecting.Wait())
	return id
}
