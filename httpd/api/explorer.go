package api

import (
	"context"
	"errors"
	"math"
	"path"
	"strconv"
	"strings"

	"github.com/valyala/fasthttp"

	"pact/engine"
	"pact/engine/refusal"
	"pact/httpd/explorer"
	"pact/persistence"
)

// explorerRoutes are for people. They are no part of the API, so Routes leaves them out.
func (a *API) explorerRoutes() []Route {
	return []Route{
		{get, "/", a.showing(func(*fasthttp.RequestCtx, *query) (explorer.Page, error) { return a.Explorer.Overview(a.Running) })},
		{get, "/explore/search", jumpingToIDs(a.showing(a.showSearch))},
		{get, "/explore/pacts", a.showing(a.showPacts)},
		{get, "/explore/pacts/{id}", a.showing(a.showPact)},
		{get, "/explore/pacts/{id}/version", a.awaitVersion},
		{get, "/explore/parties/{id}", a.showing(a.showParty)},
		{get, "/explore/group", a.showing(a.showGroup)},
		{get, "/explore/offers", a.showing(a.showOffers)},
		{get, "/explore/offers/{id}", a.showing(a.showOffer)},
		{get, "/explore/assets/{name}", readAsset},
	}
}

// showing answers with a page, or with the page of its refusal.
func (a *API) showing(build func(*fasthttp.RequestCtx, *query) (explorer.Page, error)) handler {
	show := a.paging(func(ctx *fasthttp.RequestCtx) error {
		q := queryOf(ctx)
		page, err := build(ctx, q)
		if err := errors.Join(q.err, err); err != nil {
			return err
		}
		return page.Write(ctx)
	})
	return func(ctx *fasthttp.RequestCtx) error {
		setBrowserHeaders(ctx, "text/html; charset=utf-8", "no-cache")
		ctx.Response.SwapBody(spareBuffer(ctx))
		err := show(ctx)
		if refused, ok := errors.AsType[*refusal.Error](err); ok && refused.Retry != refusal.Later && !stillArriving(ctx) {
			ctx.SetStatusCode(statuses[refused.Code])
			return explorer.Problem(refused.Message).Write(ctx)
		}
		return err
	}
}

func setBrowserHeaders(ctx *fasthttp.RequestCtx, contentType, caching string) {
	ctx.SetContentType(contentType)
	header := &ctx.Response.Header
	header.Set(fasthttp.HeaderContentSecurityPolicy, explorer.ContentSecurityPolicy)
	header.Set(fasthttp.HeaderXContentTypeOptions, "nosniff")
	header.Set(fasthttp.HeaderReferrerPolicy, "no-referrer")
	header.Set(fasthttp.HeaderXDNSPrefetchControl, "off")
	header.Set(fasthttp.HeaderCacheControl, caching)
}

// jumpingToIDs leads an id straight to its page, and leaves other text to results.
func jumpingToIDs(results handler) handler {
	return func(ctx *fasthttp.RequestCtx) error {
		target := explorer.PathOf(queryOf(ctx).text("q"))
		if target == "" {
			return results(ctx)
		}
		// ctx.Redirect would echo the request's Host.
		ctx.Response.Header.Set(fasthttp.HeaderLocation, target)
		ctx.SetStatusCode(fasthttp.StatusSeeOther)
		return nil
	}
}

func (a *API) showSearch(_ *fasthttp.RequestCtx, q *query) (explorer.Page, error) {
	return a.Explorer.Search(a.Running, q.text("q"))
}

func (a *API) showPacts(_ *fasthttp.RequestCtx, q *query) (explorer.Page, error) {
	return a.Explorer.PactsIn(engine.State(strings.ToUpper(q.text("state"))), persistence.Serial(q.cursor()))
}

func (a *API) showPact(ctx *fasthttp.RequestCtx, q *query) (explorer.Page, error) {
	snapshot, err := a.pactIn(ctx)
	if err != nil {
		return explorer.Page{}, err
	}
	return a.Explorer.Pact(snapshot.Pact, q.cursor()), nil
}

func (a *API) showParty(ctx *fasthttp.RequestCtx, q *query) (explorer.Page, error) {
	party, err := pathParty(ctx, "id")
	if err != nil {
		return explorer.Page{}, err
	}
	return a.Explorer.Party(a.Running, party, persistence.Serial(q.cursor()))
}

func (a *API) showGroup(_ *fasthttp.RequestCtx, q *query) (explorer.Page, error) {
	return a.Explorer.Group(q.text("id"), persistence.Serial(q.cursor()))
}

func (a *API) showOffers(_ *fasthttp.RequestCtx, q *query) (explorer.Page, error) {
	search := explorer.OfferSearch{Tags: q.text("tags"), Words: q.text("q"), By: q.text("by")}
	if q.has("cursor") {
		search.Cursor = new(q.cursor())
	}
	return a.Explorer.Offers(a.Running, search)
}

func (a *API) showOffer(ctx *fasthttp.RequestCtx, _ *query) (explorer.Page, error) {
	offer, stock, err := a.offerIn(ctx)
	if err != nil {
		return explorer.Page{}, err
	}
	return a.Explorer.Offer(offer, stock), nil
}

// awaitVersion is readPact's long poll without the record, which may be megabytes that a page does not need.
func (a *API) awaitVersion(ctx *fasthttp.RequestCtx) error {
	id, err := pactID(ctx)
	q := queryOf(ctx)
	afterVersion := q.number("afterVersion", 0, 0, math.MaxInt64)
	if err := errors.Join(err, q.err); err != nil {
		return err
	}
	return a.longPoll(ctx, maxWaitMs, func(wait context.Context) error {
		snapshot, err := a.Pacts.Await(wait, id, afterVersion)
		if err == nil {
			setBrowserHeaders(ctx, "text/plain", "no-store")
			ctx.SetBodyString(strconv.FormatUint(snapshot.Pact.Version, 10))
		}
		return err
	})
}

var assetTypes = map[string]string{".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml"}

func readAsset(ctx *fasthttp.RequestCtx) error {
	name := pathValue(ctx, "name")
	content, err := explorer.Assets.ReadFile("assets/" + name)
	if err != nil {
		return refusal.New(refusal.NotFound, "there is no such file")
	}
	setBrowserHeaders(ctx, assetTypes[path.Ext(name)], "max-age=300")
	ctx.Response.SetBodyRaw(content)
	return nil
}
