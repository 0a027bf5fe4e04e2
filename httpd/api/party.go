package api

import (
	"cmp"
	"context"
	"net/url"

	"github.com/valyala/fasthttp"

	"pact/engine"
	"pact/engine/refusal"
	"pact/engine/wire"
	"pact/persistence"
)

func (a *API) partyRoutes() []Route {
	return []Route{
		{get, "/parties/{id}", a.readProfile},
		{get, "/parties/{id}/ledger", a.paging(a.readStatement)},
		{get, "/parties/{id}/feed", a.readFeed},
	}
}

// pathParty reads a party id from the path, where clients may have escaped its colon.
func pathParty(ctx *fasthttp.RequestCtx, name string) (wire.PartyID, error) {
	text, _ := url.PathUnescape(pathValue(ctx, name)) // "" after an error, which is refused below
	party := wire.PartyID(text)
	if _, err := party.PublicKey(); err != nil {
		return "", refusal.Field("party", "%v", err)
	}
	return party, nil
}

func (a *API) readProfile(ctx *fasthttp.RequestCtx) error {
	party, err := pathParty(ctx, "id")
	if err != nil {
		return err
	}
	profile, err := a.Store.Profile(party)
	if err != nil {
		return err
	}
	for rail := range a.Funding.Rails {
		if _, traded := profile.Rails[rail]; !traded {
			profile.Rails[rail] = engine.TrackRecord{}
		}
	}
	return answer(ctx, profile)
}

func (a *API) readStatement(ctx *fasthttp.RequestCtx) error {
	party, err := pathParty(ctx, "id")
	q := queryOf(ctx)
	before, limit := persistence.Cursor(q.cursor()), q.limit()
	if err := cmp.Or(err, q.err); err != nil {
		return err
	}
	statement, err := a.Store.Statement(party, before, limit)
	if err != nil {
		return err
	}
	return answer(ctx, statement)
}

func (a *API) readFeed(ctx *fasthttp.RequestCtx) error {
	party, err := pathParty(ctx, "id")
	q := queryOf(ctx)
	after, limit, waitMs := persistence.Cursor(q.cursor()), q.limit(), q.waitMs(0)
	if err := cmp.Or(err, q.err); err != nil {
		return err
	}
	var feed engine.Feed
	err = a.longPoll(ctx, waitMs, func(wait context.Context) (err error) {
		feed, err = a.Pacts.AwaitFeed(wait, party, after, limit)
		return err
	})
	if err != nil {
		return err
	}
	return answer(ctx, feed)
}
