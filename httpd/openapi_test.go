package httpd_test

import (
	"io"
	"net/http"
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
	"pact/engine/stream"
	"pact/engine/wire"
	"pact/httpd"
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

// These take no input, so there is nothing for them to refuse.
var pages = []string{"/health", "/llms.txt", "/agents.md", "/openapi.json", "/install", "/install/pact"}

func TestEveryRouteKeepsToTheOpenAPIDocument(t *testing.T) {
	admin := wire.NewKey()
	w := newWorld(t, func(s *httpd.Settings) { s.MetricsToken, s.Admin = "token", admin.Party() })
	seen := &contract{succeeded: map[string]bool{}, refused: map[string]bool{}}
	w.underContract(seen)

	for _, path := range pages {
		w.get(path)
	}
	w.get("/metrics", "Authorization", "Bearer token")
	w.tourPacts()
	w.tourStream()
	w.tourAccess(admin)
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

func (w *world) tourAccess(admin wire.Key) {
	ctx, buyer := w.t.Context(), w.as(w.buyer)
	w.did(buyer.RequestAccess(ctx, "buyer@example.com", "buying"))
	w.did(buyer.VerifyAccess(ctx, "123456"))
	w.did(buyer.Access(ctx, w.buyer.Party()))
	for _, call := range []access.AdminCall{
		{Action: access.ListPending},
		{Action: access.AllowEmail, Target: "@example.com", Note: "colleagues"},
		{Action: access.Allow, Target: string(w.buyer.Party())},
	} {
		w.did(w.as(admin).Administer(ctx, call))
	}
}
