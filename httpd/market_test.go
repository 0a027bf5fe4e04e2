package httpd_test

import (
	"bytes"
	"fmt"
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
	"pact/engine/offers"
	"pact/engine/refusal"
	"pact/engine/wire"
)

const saleTemplate = `{"rail":"mock","price":"1000","buyerBond":"100","sellerBond":{"amount":"200","asset":"USDC"},"terms":{"spec":"a report"},"windows":{"fund":60000}}`

// sale lives for five minutes, and its pacts wait one for their money.
func (w *world) sale(text string, tags ...string) offers.Offer {
	return offers.Offer{Text: text, Tags: tags, Template: jsontext.Value(saleTemplate), ExpiresAt: w.Now() + 300_000}
}

func (w *world) list(offer offers.Offer) wire.OfferID {
	w.t.Helper()
	listing, err := w.as(w.seller).PublishOffer(w.t.Context(), offer)
	require.NoError(w.t, err)
	return listing.ID
}

func (w *world) stocked(inventory int) offers.Offer {
	offer := w.sale("a report")
	offer.Inventory = &inventory
	return offer
}

func (w *world) buy(id wire.OfferID, acceptanceID string) (engine.Record, error) {
	return w.as(w.buyer).AcceptOffer(w.t.Context(), id, engine.AcceptCall{AcceptanceID: acceptanceID})
}

func (w *world) listing(id wire.OfferID) offers.Listing {
	w.t.Helper()
	listing, err := w.as(w.buyer).Offer(w.t.Context(), id)
	require.NoError(w.t, err)
	return listing
}

func (w *world) offerTexts(path string) (texts []string, cursor string) {
	w.t.Helper()
	page := decoded[offers.Page](w.get(path))
	for _, listing := range page.Offers {
		texts = append(texts, listing.Text)
	}
	return texts, page.NextCursor
}

func (w *world) findsOffers(query string, want ...string) {
	w.t.Helper()
	got, _ := w.offerTexts("/offers?" + query)
	assert.Equal(w.t, want, got, query)
}

func (w *world) cannotBuy(id wire.OfferID, code refusal.Code) {
	w.t.Helper()
	_, err := w.buy(id, "one more")
	require.Equal(w.t, code, refusal.CodeOf(err), "%v", err)
}

func TestOfferSearch(t *testing.T) {
	w := newWorld(t)
	const report, street, chinese = "A Market report.", "Straße: café reports", "市场报告"
	w.list(w.sale(report, " Deep  Research ", "EU"))
	w.list(w.sale(street, "eu"))
	_, err := w.as(w.buyer).PublishOffer(t.Context(), w.sale(chinese))
	require.NoError(t, err)
	for range 2 {
		w.findsOffers("", chinese, street, report)
		w.findsOffers("tags=+Eu+,", street, report)
		w.findsOffers("tags=eu,deep+research", report)
		w.findsOffers("tags=market")
		w.findsOffers("q=REPORT++market", report)
		w.findsOffers("q=research&tags=EU", report)
		w.findsOffers("q=STRASSE+cafe%CC%81", street)
		w.findsOffers("q=报告", chinese)
		w.findsOffers("q=market+reports")
		w.findsOffers("by=+"+strings.ToUpper(string(w.buyer.Party())), chinese)
		first, cursor := w.offerTexts("/offers?limit=2")
		assert.Equal(t, []string{chinese, street}, first)
		w.findsOffers("cursor="+cursor, report)
		w.Restart()
	}
	w.Advance(5 * time.Minute)
	w.findsOffers("")
	require.Eventually(t, func() bool { return w.metric("pact_open_offers") == 0 }, time.Minute, 50*time.Millisecond)
}

func TestAPurchaseHasOnePact(t *testing.T) {
	w := newWorld(t)
	offer := w.stocked(1)
	id := w.list(offer)
	path := "/offers/" + id.String() + "/accept"
	call := w.sign(w.buyer, offers.ActionAccept, engine.AcceptCall{AcceptanceID: "a"}, id.String(), 0)
	made := decoded[engine.Record](w.post(path, call)).Pact
	assert.Equal(t, &engine.SourceOffer{ID: id, By: w.seller.Party(), AcceptanceID: "a"}, made.SourceOffer)
	stillOne := func(status offers.Status) {
		t.Helper()
		assert.Equal(t, id, w.list(offer))
		assert.Equal(t, status, w.listing(id).Status)
		assert.Zero(t, *w.listing(id).Remaining)
		assert.Equal(t, made.ID, decoded[engine.Record](w.post(path, call)).Pact.ID)
		assert.Equal(t, made.ID, w.must(w.buy(id, "a")).ID)
		w.post(path, w.sign(w.buyer, offers.ActionAccept, engine.AcceptCall{AcceptanceID: "a", Input: "more"}, id.String(), 0)).
			refused(http.StatusConflict, refusal.WrongState, "input")
		w.cannotBuy(id, refusal.OfferClosed)
		w.findsOffers("")
	}
	stillOne(offers.SoldOut)
	w.must(w.as(w.buyer).Fund(t.Context(), made.ID))
	w.must(w.as(w.seller).Fund(t.Context(), made.ID))
	w.Advance(time.Hour)
	stillOne(offers.Expired)
	_, err := w.as(w.seller).RetractOffer(t.Context(), id)
	require.NoError(t, err)
	stillOne(offers.Retracted)
}

func TestAnUnfundedPactReturnsItsUnit(t *testing.T) {
	w := newWorld(t)
	kept, retracted := w.list(w.stocked(1)), w.list(w.stocked(2))
	made := []*engine.Pact{w.must(w.buy(kept, "a")), w.must(w.buy(retracted, "a"))}
	w.must(w.as(w.buyer).Fund(t.Context(), made[0].ID))
	_, err := w.as(w.seller).RetractOffer(t.Context(), retracted)
	require.NoError(t, err)
	w.findsOffers("")
	w.Restart()
	w.findsOffers("")

	w.Advance(time.Minute)
	for _, p := range made {
		w.must(w.as(w.buyer).WaitUntil(t.Context(), p.ID, client.PaidOut))
		w.must(w.buy(p.SourceOffer.ID, "a")) // takes no unit, and is answered only after the ending has been indexed
	}
	assert.Equal(t, 1, *w.listing(kept).Remaining)
	w.findsOffers("", "a report")
	w.cannotBuy(retracted, refusal.OfferClosed)
	assert.NotEqual(t, made[0].ID, w.must(w.buy(kept, "b")).ID)
}

func TestABuyerHoldsThreeUnfundedAcceptances(t *testing.T) {
	w := newWorld(t)
	id := w.list(w.sale("no limit"))
	assert.Nil(t, w.listing(id).Remaining)
	first, second := w.must(w.buy(id, "1")), w.must(w.buy(id, "2"))
	w.must(w.buy(id, "3"))
	w.cannotBuy(id, refusal.OverLimit)
	w.must(w.as(wire.NewKey()).AcceptOffer(t.Context(), id, engine.AcceptCall{AcceptanceID: "1"}))

	buyer := w.as(w.buyer)
	w.must(buyer.Fund(t.Context(), first.ID))
	fourth := w.must(w.buy(id, "4"))
	w.must(buyer.Withdraw(t.Context(), first.ID))
	w.must(buyer.Fund(t.Context(), second.ID))
	w.cannotBuy(id, refusal.OverLimit)

	w.Advance(time.Minute)
	w.must(buyer.Wait(t.Context(), fourth.ID, engine.Cancelled))
	w.must(w.buy(id, "5"))
}

func TestAWatcherMissesNothingAcrossARestart(t *testing.T) {
	w := newWorld(t)
	w.list(w.sale("before", "job"))
	seen, cursor := w.offerTexts("/offers/watch?tags=job&waitMs=0")
	require.Empty(t, seen)
	var want []string
	for i := range 6 {
		want = append(want, fmt.Sprint("job ", i))
		w.list(w.sale(want[i], "JOB"))
		other := w.list(w.sale("other"))
		if i%2 == 1 {
			_, err := w.as(w.seller).RetractOffer(t.Context(), other) // so that no open offer has the last serial
			require.NoError(t, err)
			w.Restart()
			var texts []string
			for range 2 {
				texts, cursor = w.offerTexts("/offers/watch?tags=job&limit=1&cursor=" + cursor)
				seen = append(seen, texts...)
			}
		}
	}
	require.Equal(t, want, seen)

	woken := make(chan offers.Page, 1)
	go func() {
		page, err := w.as(w.buyer).WatchOffers(t.Context(), client.OfferFilter{Tags: []string{"job"}, Words: "late", Cursor: cursor}, 25_000)
		assert.NoError(t, err)
		woken <- page
	}()
	w.list(w.sale("late, with no tag"))
	late := w.list(w.sale("late", "job"))
	page := <-woken
	require.Len(t, page.Offers, 1)
	assert.Equal(t, late, page.Offers[0].ID)
}

func TestAnAuditChecksTheOffer(t *testing.T) {
	w := newWorld(t)
	offer := w.sale("a report")
	history, err := w.as(w.buyer).History(t.Context(), w.must(w.buy(w.list(offer), "a")).ID)
	require.NoError(t, err)
	audited, err := engine.Audit(history)
	require.NoError(t, err)
	assert.Equal(t, w.seller.Party(), audited.SourceOffer.By)

	sign := func(offer offers.Offer) []byte {
		body, err := offers.Sign(w.seller, offer)
		require.NoError(t, err)
		return body
	}
	for cause, change := range map[string][2][]byte{
		"its offer: sig does not match": {[]byte(`"price":"1000"`), []byte(`"price":"9000"`)},
		"entry 0: sig does not match":   {[]byte(`"acceptanceId":"a"`), []byte(`"acceptanceId":"b"`)},
		"entry 0: pactId must be \"o_":  {sign(offer), sign(w.sale("another"))},
	} {
		_, err := engine.Replay([]jsontext.Value{bytes.Replace(history.Entries[0], change[0], change[1], 1)})
		assert.ErrorContains(t, err, cause)
	}
}

func TestBadOffersChangeNothing(t *testing.T) {
	w := newWorld(t)
	template := func(old, with string) func(*offers.Offer) {
		return func(o *offers.Offer) { o.Template = jsontext.Value(strings.Replace(saleTemplate, old, with, 1)) }
	}
	for _, bad := range []struct {
		field  string
		change func(*offers.Offer)
	}{
		{"text", func(o *offers.Offer) { o.Text = strings.Repeat("x", offers.MaxTextBytes+1) }},
		{"tags", func(o *offers.Offer) { o.Tags = slices.Repeat([]string{"x"}, offers.MaxTags+1) }},
		{"tags[0]", func(o *offers.Offer) { o.Tags = []string{strings.Repeat("x", offers.MaxTagBytes+1)} }},
		{"tags[1]", func(o *offers.Offer) { o.Tags = []string{"x", " "} }},
		{"tags[0]", func(o *offers.Offer) { o.Tags = []string{"a,b"} }},
		{"expiresAt", func(o *offers.Offer) { o.ExpiresAt /= 1000 }},
		{"expiresAt", func(o *offers.Offer) { o.ExpiresAt += offers.MaxLife }},
		{"inventory", func(o *offers.Offer) { o.Inventory = new(offers.MaxInventory + 1) }},
		{"inventory", func(o *offers.Offer) { o.Inventory, o.Template = new(1), nil }},
		{"pactId", func(o *offers.Offer) { o.PactID = wire.PactID{1} }},
		{"pactId", func(o *offers.Offer) { o.PactID, o.Template = wire.PactID{1}, nil }},
		{"template", template(saleTemplate, `"text"`)},
		{"template.rail", template(`"mock"`, `""`)},
		{"template.price", template(`"price":"1000",`, ``)},
		{"template.price.amount", template(`"1000"`, `1000`)},
		{"template.price.amount", template(`"1000"`, `"1.5"`)},
		{"template.price.amount", template(`"1000"`, `"1000000000000000"`)},
		{"template.sellerBond.asset", template(`USDC`, `EUR`)},
		{"template.buyerbond", template(`buyerBond`, `buyerbond`)},
		{"template.terms.spec", template(`a report`, ` `)},
		{"template.windows.fund", template(`60000`, `1`)},
		{"template.rail", template(saleTemplate, `{"rail":"none","price":"0","buyerBond":"0","sellerBond":"0","terms":{"spec":"x"}}`)},
	} {
		offer := w.sale("bad")
		bad.change(&offer)
		body, err := offers.Sign(w.seller, offer)
		require.NoError(t, err)
		answer := w.post("/offers", body)
		assert.Contains(t, []int{http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}, answer.status)
		assert.Contains(t, string(answer.body), `{"error":"`+bad.field+` `)
		assert.Contains(t, string(answer.body), `"field":"`+bad.field+`"`)
	}
	body, err := offers.Sign(w.seller, w.sale("good"))
	require.NoError(t, err)
	w.post("/offers", bytes.Replace(body, []byte("good"), []byte("evil"), 1)).refused(http.StatusUnauthorized, refusal.BadSignature, "sig")
	for text, field := range map[string]string{"": "", "{": "", "[]": "body", "null": "by", "{}": "by", `{"tags":"a"}`: "tags", `{"price":1}`: "price"} {
		w.post("/offers", []byte(text)).refused(http.StatusBadRequest, refusal.Malformed, field)
	}
	for query, field := range map[string]string{"?q=%2B": "q", "?by=me": "by", "?limit=0": "limit", "/watch?cursor=1": "cursor", "/watch?waitMs=x": "waitMs"} {
		w.get("/offers"+query).refused(http.StatusUnprocessableEntity, refusal.Invalid, field)
	}
	w.get("/offers/o_1").refused(http.StatusNotFound, refusal.NotFound, "")
	w.findsOffers("")
}

func TestBadCallsOnAnOfferChangeNothing(t *testing.T) {
	w := newWorld(t)
	id := w.list(w.stocked(1))
	name, good := id.String(), engine.AcceptCall{AcceptanceID: "a"}
	accept, retract := "/offers/"+name+"/accept", "/offers/"+name+"/retract"
	w.post(accept, w.sign(w.seller, offers.ActionAccept, good, name, 0)).refused(http.StatusForbidden, refusal.Forbidden, "")
	w.post(accept, w.sign(w.buyer, offers.ActionAccept, good, "", 0)).refused(http.StatusUnauthorized, refusal.Misrouted, "pactId")
	w.post(accept, w.sign(w.buyer, offers.ActionAccept, good, name, 1)).refused(http.StatusUnprocessableEntity, refusal.Invalid, "stateNonce")
	w.post(accept, w.sign(w.buyer, offers.ActionAccept, engine.AcceptCall{AcceptanceID: "a", Input: strings.Repeat("x", engine.MaxTextBytes+1)}, name, 0)).
		refused(http.StatusRequestEntityTooLarge, refusal.TooLarge, "input")
	w.post(retract, w.sign(w.buyer, offers.ActionRetract, struct{}{}, name, 0)).refused(http.StatusForbidden, refusal.Forbidden, "")
	assert.Equal(t, 1, *w.listing(id).Remaining)

	draft := w.sale("a draft")
	draft.Template = wire.MustCanonical(w.spec())
	w.cannotBuy(w.list(draft), refusal.Invalid)
	w.cannotBuy(wire.OfferID{1}, refusal.NotFound)

	old := w.sign(w.seller, offers.ActionRetract, struct{}{}, name, 0)
	w.Advance(time.Hour)
	w.post(retract, old).refused(http.StatusUnauthorized, refusal.StaleCall, "issuedAt")
	assert.Equal(t, offers.Expired, w.listing(id).Status)
}

func TestASellersOpenOffersAreBounded(t *testing.T) {
	w := newWorld(t)
	large := func(i int) offers.Offer {
		offer := w.sale(fmt.Sprint(i))
		offer.Template = jsontext.Value(`{"parties":[],"terms":"` + strings.Repeat("x", 250<<10) + `"}`)
		return offer
	}
	var last wire.OfferID
	for i := range 16 {
		last = w.list(large(i))
	}
	w.Restart()
	_, err := w.as(w.seller).PublishOffer(t.Context(), large(16))
	require.Equal(t, refusal.OverLimit, refusal.CodeOf(err))
	texts, cursor := w.offerTexts("/offers")
	assert.Len(t, texts, 5)
	assert.NotEmpty(t, cursor)

	_, err = w.as(w.buyer).PublishOffer(t.Context(), large(16))
	require.NoError(t, err)
	_, err = w.as(w.seller).RetractOffer(t.Context(), last)
	require.NoError(t, err)
	w.list(large(16))
}

func TestARevokedSellerMakesNoNewSale(t *testing.T) {
	c := newClub(t)
	c.order("allow", string(c.buyer.Party()))
	c.order("allow", string(c.seller.Party()))
	offer := c.list(c.sale("a report"))
	bought := c.must(c.buy(offer, "first"))

	c.order("revoke", string(c.seller.Party()))
	_, err := c.buy(offer, "second")
	require.Equal(t, refusal.OfferClosed, refusal.CodeOf(err))
	require.Equal(t, bought.ID, c.must(c.buy(offer, "first")).ID)
}
