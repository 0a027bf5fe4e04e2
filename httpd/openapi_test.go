package httpd_test

import (
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/client"
	"pact/engine"
	"pact/engine/access"
	"pact/engine/offers"
	"pact/engine/refusal"
	"pact/engine/stream"
	"pact/engine/wire"
	"pact/httpd"
	"pact/httpd/api"
)

func TestThePagesNameThePublicURLAndNeverTheHostHeader(t *testing.T) {
	const public = "https://pact.example"
	w := newWorld(t, func(s *httpd.Settings) { s.PublicURL = public + "/" })
	for _, path := range []string{"/llms.txt", "/agents.md", "/openapi.json", "/install"} {
		page := string(w.get(path).body)
		assert.Contains(t, page, public, path)
		assert.NotContains(t, page, public+"//", path)
		assert.NotContains(t, page, strings.TrimPrefix(w.URL, "http://"), path)
	}
}

func TestTheOpenAPIDocumentListsTheServersRoutes(t *testing.T) {
	var served []string
	for _, route := range new(api.API).Routes() {
		served = append(served, route.Method+" "+route.Path)
	}
	assert.ElementsMatch(t, served, slices.Collect(maps.Keys(operations(newWorld(t).openAPI()))))
}

// These take no input, so there is nothing for them to refuse.
var pages = []string{"/health", "/llms.txt", "/agents.md", "/openapi.json", "/install", "/install/pact"}

func TestEveryRouteKeepsToTheOpenAPIDocument(t *testing.T) {
	w := newClub(t, func(s *httpd.Settings) { s.MetricsToken = "token" })
	seen := &contract{succeeded: map[string]bool{}, refused: map[string]bool{}}
	w.underContract(seen)

	for _, path := range pages {
		w.get(path)
	}
	w.get("/metrics", "Authorization", "Bearer token")
	w.tourAccess()
	w.tourPacts()
	w.tourMarket()
	w.tourStream()
	for _, view := range []string{"", "/ledger?limit=1", "/ledger?cursor=999999", "/feed?limit=100&cursor=0&waitMs=1"} {
		w.get("/parties/" + string(w.seller.Party()) + view)
	}

	routes := operations(w.openAPI())
	for route := range routes {
		assert.True(t, seen.succeeded[route], "no request to %s succeeded", route)
		if method, path, _ := strings.Cut(route, " "); !slices.Contains(pages, path) {
			w.send(method, strings.NewReplacer("{", "", "}", "").Replace(path)+"?limit=0", nil)
			assert.True(t, seen.refused[route], "no request to %s was refused", route)
		}
	}
}

// did fails the test if a call failed.
func (w *world) did(_ any, err error) {
	w.t.Helper()
	require.NoError(w.t, err)
}

func (w *world) tourPacts() {
	ctx, buyer, seller := w.t.Context(), w.as(w.buyer), w.as(w.seller)
	read := func(id wire.PactID) {
		for _, view := range []string{"?afterVersion=0&waitMs=1", "/history", "/outcomes?party=" + string(w.buyer.Party())} {
			require.Equal(w.t, http.StatusOK, w.get("/pacts/"+id.String()+view).status)
		}
	}
	w.did(seller.BindAddress(ctx, wire.Mock, "an-address"))
	w.did(seller.ChangeAddress(ctx, wire.Mock, "another-address"))

	cosigned := w.active().ID
	blob, err := seller.Upload(ctx, cosigned, strings.NewReader("the report"))
	require.NoError(w.t, err)
	proposal := w.allTo(w.seller)
	proposal.Evidence = []engine.Evidence{{Blob: blob.Hash}, {URL: "https://example.com"}, {Note: "done"}}
	w.did(seller.Propose(ctx, cosigned, proposal))
	w.did(buyer.Download(ctx, cosigned, blob.Hash, io.Discard))
	for _, nonce := range []uint64{0, 99} {
		w.post("/pacts/"+cosigned.String()+"/cosign", w.sign(w.buyer, wire.ActionCosign, struct{}{}, cosigned.String(), nonce))
	}
	w.did(buyer.Cosign(ctx, cosigned))
	read(cosigned)

	for _, award := range []engine.Award{{Refund: true}, {Shares: proposal.Distribution}} {
		disputed := w.active().ID
		w.did(seller.Propose(ctx, disputed, w.allTo(w.seller)))
		w.did(buyer.Object(ctx, disputed, engine.ObjectCall{Reason: "empty", Evidence: []engine.Evidence{{Note: "see"}}}))
		read(disputed)
		w.did(w.as(w.Settings.EvaluatorKey).Verdict(ctx, disputed, engine.Verdict{
			Objection: engine.Split, Distribution: award, Reasoning: "half done", Dossier: blob.Hash,
			Checks: []engine.CheckResult{{Name: "tests", Cmd: "make", Image: "image", ExitCode: 1, Output: "failed"}},
		}))
		read(disputed)
	}

	cancelled, expiry := w.active().ID, w.Now()+60_000
	consent, err := seller.CancelConsent(ctx, cancelled, expiry)
	require.NoError(w.t, err)
	w.did(buyer.Cancel(ctx, cancelled, expiry, consent.Signature))

	spec := w.spec()
	spec.GroupID, spec.Proposer, spec.MinParties, spec.Windows.Fund = "group", engine.AnyProposer, new(2), new(wire.Millis(60_000))
	spec.OpenSlots = &engine.SlotsSpec{Count: 2, Deposit: engine.StakeOf(5), Bond: engine.StakeOf(0)}
	lapsed := w.must(buyer.Create(ctx, spec)).ID
	w.did(buyer.Fund(ctx, lapsed))
	w.did(buyer.Withdraw(ctx, lapsed))
	w.Advance(time.Minute)
	w.did(buyer.Poke(ctx, lapsed))
	w.did(buyer.WaitUntil(ctx, lapsed, client.PaidOut))
	read(lapsed)

	party := string(w.buyer.Party())
	w.get("/pacts?state=CANCELLED&groupId=group&creator=" + party)
	w.get("/pacts?party=" + party + "&cursor=" + decoded[engine.PactPage](w.get("/pacts?limit=1")).NextCursor)
}

func (w *world) tourStream() {
	ctx, seller, names := w.t.Context(), w.as(w.seller), []string{"news"}
	buyers, sellers := []wire.PartyID{w.buyer.Party()}, []wire.PartyID{w.seller.Party()}
	w.did(seller.PublishEvent(ctx, stream.Event{
		Channel: "news", Kind: "news", Tags: names, Recipients: buyers,
		Refs: []jsontext.Value{[]byte(`"a"`), []byte(`{"b":1}`)}, Body: []byte(`{"any":[null]}`),
	}))
	w.did(seller.PublishEvent(ctx, stream.Event{Audience: []stream.Reader{{KeyID: "news", WrappedKey: "key"}}, Ciphertext: "secret"}))
	first, err := seller.PullEvents(ctx, stream.Pull{Start: stream.Earliest, Limit: 1})
	require.NoError(w.t, err)
	second, err := seller.PullEvents(ctx, stream.Pull{Cursor: first.NextCursor, WaitMs: 1, Filter: stream.Filter{
		Public:     &stream.PublicFilter{Channels: names, Kinds: names, Tags: names, Recipients: buyers},
		Private:    &stream.PrivateFilter{KeyIDs: names},
		Publishers: stream.Publishers{Allow: sellers, Deny: buyers},
	}})
	require.NoError(w.t, err)
	require.Len(w.t, append(first.Events, second.Events...), 2)
}

func (w *world) tourMarket() {
	ctx, buyer, seller := w.t.Context(), w.as(w.buyer), w.as(w.seller)
	publish := func(offer offers.Offer) wire.OfferID {
		offer.Tags, offer.Text, offer.ExpiresAt = []string{"reports"}, "a report", w.Now()+60_000
		listing, err := seller.PublishOffer(ctx, offer)
		require.NoError(w.t, err)
		return listing.ID
	}
	publish(offers.Offer{PactID: w.created().ID})
	publish(offers.Offer{Template: []byte(`{"parties": [], "note": "fill me in"}`)})
	sale := publish(offers.Offer{Inventory: new(1), Template: []byte(`{"rail": "mock", "price": {"amount": "5", "asset": "USDC"},
		"buyerBond": "1", "sellerBond": "0", "terms": {"spec": "a report", "pages": 2}, "windows": {"fund": 60000}}`)})

	filter := client.OfferFilter{Tags: []string{"reports"}, Words: "report", By: w.seller.Party(), Limit: 2}
	page, err := buyer.SearchOffers(ctx, filter)
	require.NoError(w.t, err)
	filter.Cursor = page.NextCursor
	w.did(buyer.SearchOffers(ctx, filter))
	w.did(buyer.WatchOffers(ctx, filter, 1))

	w.did(buyer.History(ctx, w.must(buyer.AcceptOffer(ctx, sale, engine.AcceptCall{AcceptanceID: "first", Input: "bicycles"})).ID))
	_, err = buyer.AcceptOffer(ctx, sale, engine.AcceptCall{AcceptanceID: "second"})
	require.Equal(w.t, refusal.OfferClosed, refusal.CodeOf(err))
	w.did(buyer.Offer(ctx, sale))
	w.did(seller.RetractOffer(ctx, sale))
}

// tourAccess lets the buyer and the seller in.
func (c *club) tourAccess() {
	ctx, buyer := c.t.Context(), c.as(c.buyer)
	_, err := buyer.Create(ctx, c.spec())
	require.Equal(c.t, refusal.AccessRequired, refusal.CodeOf(err))
	c.did(buyer.RequestAccess(ctx, "buyer@example.com", "buying"))
	c.did(buyer.VerifyAccess(ctx, regexp.MustCompile(`\b\d{6}\b`).FindString(c.mail.Next().Body)))
	c.did(buyer.Access(ctx, c.buyer.Party()))
	for _, call := range []access.AdminCall{
		{Action: access.ListPending},
		{Action: access.AllowEmail, Target: "@example.com", Note: "colleagues"},
		{Action: access.Allow, Target: string(c.seller.Party())},
	} {
		c.did(c.as(c.admin).Administer(ctx, call))
	}
}
