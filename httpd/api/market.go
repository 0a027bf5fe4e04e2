package api

import (
	"context"
	"strconv"

	"github.com/valyala/fasthttp"

	"pact/actors/market"
	"pact/actors/pacts"
	"pact/engine"
	"pact/engine/access"
	"pact/engine/offers"
	"pact/engine/refusal"
	"pact/engine/wire"
)

func (a *API) marketRoutes() []Route {
	return []Route{
		{post, "/offers", a.starting(a.publishOffer)},
		{get, "/offers", a.starting(a.searchOffers)},
		{get, "/offers/watch", a.watchOffers},
		{get, "/offers/{id}", a.readOffer},
		{post, "/offers/{id}/accept", a.starting(a.acceptOffer)},
		{post, "/offers/{id}/retract", a.finishing(a.retractOffer)},
	}
}

func (a *API) publishOffer(ctx *fasthttp.RequestCtx) error {
	body, err := readBody(ctx)
	if err != nil {
		return err
	}
	offer, digest, err := offers.Open(body, a.Signatures.Verify)
	if err != nil {
		return err
	}
	known := func() bool {
		_, err := a.Store.Stock(offer.ID)
		return err == nil
	}
	if err := a.admit(entrant{signer: offer.By, digest: digest, needsAccess: true, tookEffect: known}); err != nil {
		return err
	}
	stock, err := a.Market.Publish(a.Running, offer)
	return a.answerOffer(ctx, offer, stock, err)
}

func (a *API) readOffer(ctx *fasthttp.RequestCtx) error {
	offer, stock, err := a.offerIn(ctx)
	return a.answerOffer(ctx, offer, stock, err)
}

func (a *API) acceptOffer(ctx *fasthttp.RequestCtx) error {
	call, err := a.openCall(ctx, offers.ActionAccept, pathValue(ctx, "id"))
	if err != nil {
		return err
	}
	offer, _, err := a.offerIn(ctx)
	if err != nil {
		return err
	}
	create, err := engine.ParseAccept(call, offer, a.Policy)
	if err != nil {
		return err
	}
	made := func() bool {
		_, err := a.Pacts.Read(create.ID)
		return err == nil
	}
	if err := a.admit(entrant{signer: call.Signer, digest: call.Digest(), issuedAt: call.IssuedAt, needsAccess: true, tookEffect: made}); err != nil {
		return err
	}
	// A seller that owes no bond needs no call to start a pact, so its offers would outlive its access.
	if status, err := a.Access.Status(offer.By); err != nil {
		return err
	} else if status != access.Allowed && !made() {
		return refusal.New(refusal.OfferClosed, "the seller of this offer has lost its access to this server")
	}
	snapshot, err := a.Pacts.Submit(create.ID, pacts.Call{Input: create})
	return answerRecord(ctx, snapshot, err)
}

func (a *API) retractOffer(ctx *fasthttp.RequestCtx) error {
	call, err := a.openCall(ctx, offers.ActionRetract, pathValue(ctx, "id"))
	if err != nil {
		return err
	}
	offer, stock, err := a.offerIn(ctx)
	if err != nil {
		return err
	}
	retracted := func() bool { return stock.Retracted && call.Signer == offer.By }
	if err := a.admit(entrant{signer: call.Signer, digest: call.Digest(), issuedAt: call.IssuedAt, tookEffect: retracted}); err != nil {
		return err
	}
	stock, err = a.Market.Retract(offer, stock, call)
	return a.answerOffer(ctx, offer, stock, err)
}

func (a *API) searchOffers(ctx *fasthttp.RequestCtx) error {
	wanted, err := queryOf(ctx).offers()
	if err != nil {
		return err
	}
	page, err := a.Market.Search(a.Running, wanted)
	return answerOffers(ctx, page, err)
}

func (a *API) watchOffers(ctx *fasthttp.RequestCtx) error {
	q := queryOf(ctx)
	waitMs := q.waitMs(maxWaitMs)
	wanted, err := q.offers()
	if err != nil {
		return err
	}
	return a.longPoll(ctx, waitMs, func(wait context.Context) error {
		page, err := a.Market.Watch(a.Running, wait, wanted)
		return answerOffers(ctx, page, err)
	})
}

func (q *query) offers() (wanted market.Query, err error) {
	wanted.Limit = q.limit()
	if q.has("cursor") {
		wanted.Cursor = new(q.cursor())
	}
	if q.err != nil {
		return wanted, q.err
	}
	wanted.Keywords, err = offers.ParseSearch(q.text("tags"), q.text("q"), q.text("by"))
	return wanted, err
}

func (a *API) offerIn(ctx *fasthttp.RequestCtx) (*offers.Signed, offers.Stock, error) {
	var id wire.OfferID
	if id.UnmarshalText([]byte(pathValue(ctx, "id"))) != nil {
		return nil, offers.Stock{}, offers.ErrNoOffer
	}
	return a.Store.Offer(id)
}

func (a *API) answerOffer(ctx *fasthttp.RequestCtx, offer *offers.Signed, stock offers.Stock, err error) error {
	if err == nil {
		answerRaw(ctx, append(offers.AppendListing([]byte(`{"offer":`), offer.ID, offer.JSON, stock, a.Clock()), '}'))
	}
	return err
}

// answerOffers is answerPage into the connection's own buffer, since a search should leave no garbage.
func answerOffers(ctx *fasthttp.RequestCtx, page market.Page, err error) error {
	if err != nil {
		return err
	}
	body := page.AppendOffers(append(spareBuffer(ctx), `{"offers":`...))
	if page.Next != nil {
		body = append(strconv.AppendUint(append(body, `,"nextCursor":"`...), *page.Next, 10), '"')
	}
	ctx.SetContentType("application/json")
	ctx.Response.SwapBody(append(body, '}'))
	return nil
}
