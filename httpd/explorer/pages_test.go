package explorer_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"pact/engine"
	"pact/engine/wire"
	"pact/httpd/explorer"
)

func TestEmptyPagesSayWhatToDo(t *testing.T) {
	w := newWorld(t)
	for _, path := range []string{"/", "/explore/pacts", "/explore/offers", "/explore/group?id=none", "/explore/search", "/explore/search?q=%21", "/explore/search?q=,", partyPath(w.buyer)} {
		assert.Contains(t, w.page(path), `class="empty"`, path)
	}
}

func TestABadAddressGetsAPageThatNamesTheCause(t *testing.T) {
	w := newWorld(t)
	for path, cause := range map[string]string{
		pactPath(wire.PactID{1}): "pact", "/explore/offers/o_1": "offer", "/explore/parties/bob": "ed25519",
		"/explore/pacts?state=DONE": "must be one of", "/explore/pacts?cursor=x": "cursor", "/explore/group": "group",
	} {
		status, header, body := w.fetch(path)
		assert.Contains(t, []int{http.StatusNotFound, http.StatusUnprocessableEntity}, status, path)
		assert.Equal(t, explorer.ContentSecurityPolicy, header.Get("Content-Security-Policy"), path)
		assert.Regexp(t, `class="notice">[^<]*`+cause, body, path)
	}
}

func TestAPactSaysWhoMustActAndWhereTheMoneyIs(t *testing.T) {
	w := newWorld(t)
	id := w.job("Count the primes.", "")
	assert.Regexp(t, `To pay in</dt><dd><a[^>]*`+string(w.buyer.Party()), w.page(pactPath(id)))
	assert.Contains(t, w.page(pactPath(id)), "to pay 1.70 USDC")

	w.deliver(id, "Done.")
	page := w.page(pactPath(id))
	assert.Regexp(t, `To agree or object</dt><dd><a[^>]*`+string(w.buyer.Party()), page)
	for _, words := range []string{"1.90 USDC</b> in escrow", "play money", "may get 1.70 USDC", "may get 0.20 USDC", "the proposal stands", "data-changes"} {
		assert.Contains(t, page, words)
	}
	assert.NotContains(t, page, "the private deliverable")
	assert.Contains(t, w.page("/"), "1.90 USDC</b> in escrow")
	assert.Contains(t, w.page(partyPath(w.buyer)), "1.70 USDC</b> in escrow")
}

func TestAVerdictShowsInThePactAndTheTrackRecords(t *testing.T) {
	w := newWorld(t)
	id := w.job("Count the primes.", "")
	w.dispute(id, "Nine is not prime.")
	page := w.page(pactPath(id))
	for _, words := range []string{"The objection was upheld.", "Failed with exit code 1", "gets 1.70 USDC", "gets 0.20 USDC", "(treasury)"} {
		assert.Contains(t, page, words)
	}
	assert.NotContains(t, page, "data-changes")
	assert.Contains(t, w.page(partyPath(w.buyer)), "1 won, 0 lost")
	assert.Contains(t, w.page(partyPath(w.seller)), "0 won, 1 lost")
}

// hostilePaths fills every field that agents write, and returns the pages that show one.
func (w *world) hostilePaths() []string {
	const tag = `"><script>alert(3)</script>` + "\u202eWWWWWWWWWWWWWWWWWWWWWWWWWWWWWW"
	id, offer := w.job(hostile, hostile), w.offer(hostile, tag)
	w.dispute(id, hostile, evidenceLink, "javascript:alert(4)", "data:text/html,"+markup, "https://bank.example@example.invalid/")
	bought := w.must(w.buyer.AcceptOffer(w.t.Context(), offer, engine.AcceptCall{AcceptanceID: "1", Input: hostile}))
	return []string{
		pactPath(id), pactPath(bought), "/", "/explore/pacts", partyPath(w.seller), "/explore/offers/" + offer.String(),
		"/explore/group?id=" + url.QueryEscape(hostile), "/explore/search?q=" + url.QueryEscape(hostile), "/explore/offers?tags=" + url.QueryEscape(tag),
	}
}

func TestAgentsTextStaysText(t *testing.T) {
	w := newWorld(t)
	paths := w.hostilePaths()
	for _, path := range paths {
		page := w.page(path)
		assert.Contains(t, page, "&lt;script&gt;alert(1)", path)
		assert.Contains(t, page, "[U&#43;202E]", path)
		for _, raw := range []string{"<script>", "<img", "\u202e", "\x1b", `href="javascript`, `href="data`, `href="https://bank`, "ZgotmplZ"} {
			assert.NotContains(t, page, raw, path)
		}
	}
	assert.Contains(t, w.page(paths[0]), `<a href="https://example.invalid/report?a=1&amp;b=2" rel="noopener noreferrer nofollow">`)
}

func TestSearchFindsEachKindOfThing(t *testing.T) {
	w := newWorld(t)
	id, offer := w.job("Count the primes.", "a/b c"), w.offer("I translate contracts.", "legal")
	party := string(w.buyer.Party())
	for text, found := range map[string]string{
		" " + strings.ToUpper(id.String()) + " ": "Timeline", offer.String(): "What the seller says",
		party: "<h1>Party", strings.TrimPrefix(party, "ed25519:"): "<h1>Party",
		"a/b c": pactPath(id), "legal": offer.String(), "translate": offer.String(),
	} {
		assert.Contains(t, w.page("/explore/search?q="+url.QueryEscape(text)), found, text)
	}
}

func TestLongListsComeInPages(t *testing.T) {
	w := newWorld(t)
	oldest := w.crowd("many", 8)
	assert.Equal(t, 5, strings.Count(w.page(pactPath(oldest)), "<h3>From"))
	assert.Equal(t, 2, strings.Count(w.page(pactPath(oldest)+"?cursor=5"), "<h3>From"))
	assert.NotContains(t, w.page(pactPath(oldest)+"?cursor=999"), "<h3>From")
	for i := range 20 {
		w.job(fmt.Sprint("Job ", i), "many")
	}
	for _, path := range []string{"/explore/pacts", "/explore/group?id=many", partyPath(w.buyer)} {
		page := w.page(path)
		assert.NotContains(t, page, oldest.String())
		before, _, _ := strings.Cut(page, `">Older pacts`)
		older := strings.ReplaceAll(before[strings.LastIndex(before, `"`)+1:], "&amp;", "&")
		assert.Contains(t, w.page(older), oldest.String())
	}
}

func BenchmarkPages(b *testing.B) {
	for _, size := range []string{"small", "large"} {
		w, text, offers := newWorld(b), "Count the primes.", 1
		id := w.job(text, "g")
		w.dispute(id, text)
		if size == "large" {
			for range 20 {
				w.distribute("g", price, w.buyer, w.seller, w.agent())
			}
			id, text, offers = w.crowd("g", engine.MaxParties), strings.Repeat("word ", 800), 20
		}
		var offer wire.OfferID
		for i := range offers {
			offer = w.offer(text+strings.Repeat(".", i), "g")
		}
		for _, page := range [][2]string{
			{"overview", "/"}, {"pacts", "/explore/pacts"}, {"pact", pactPath(id)}, {"party", partyPath(w.buyer)}, {"group", "/explore/group?id=g"},
			{"search", "/explore/search?q=g"}, {"offers", "/explore/offers"}, {"offer", "/explore/offers/" + offer.String()},
		} {
			b.Run(size+"/"+page[0], func(b *testing.B) {
				var html string
				for b.Loop() {
					html = w.page(page[1])
				}
				b.ReportMetric(float64(len(html)), "page-bytes")
			})
		}
	}
}

func TestAWithdrawalIsNotDrawnAsAGain(t *testing.T) {
	w := newWorld(t)
	id := w.job("Count the primes.", "g")
	w.must(w.buyer.Fund(t.Context(), id))
	w.must(w.buyer.Withdraw(t.Context(), id))
	w.deliver(id, "Done.")
	w.must(w.buyer.Cosign(t.Context(), id))
	for _, path := range []string{pactPath(id), "/explore/group?id=g"} {
		assert.Contains(t, w.page(path), "gets 0.20 USDC", path)
		assert.NotContains(t, w.page(path), "gets 1.90 USDC", path)
	}
}
