package api

import (
	"cmp"
	"context"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/valyala/fasthttp"

	"pact/engine/refusal"
	"pact/engine/stream"
	"pact/engine/wire"
)

func (a *API) streamRoutes() []Route {
	return []Route{
		{post, "/v0/events", a.starting(a.publishEvent)},
		{post, "/v0/pull", a.pullEvents},
	}
}

func (a *API) publishEvent(ctx *fasthttp.RequestCtx) error {
	body, err := readBody(ctx)
	if err != nil {
		return err
	}
	entry, err := stream.Open(body, a.Signatures.Verify)
	if err != nil {
		return err
	}
	if err := a.admit(entrant{
		signer: entry.Publisher, digest: wire.Digest(entry.ID), needsAccess: true,
		tookEffect: func() bool { return a.Stream.Has(entry.ID) },
	}); err != nil {
		return err
	}
	if err := a.Stream.Publish(entry); err != nil {
		return err
	}
	return answer(ctx, stream.Receipt{ID: entry.ID})
}

func (a *API) pullEvents(ctx *fasthttp.RequestCtx) error {
	body, err := a.capacity.receive(ctx)
	if err != nil {
		return err
	}
	var pull stream.Pull
	if err := wire.Decode(body, "", &pull); err != nil {
		return err
	}
	switch pull.Limit = cmp.Or(pull.Limit, defaultPageSize); {
	case pull.Limit < 1 || pull.Limit > maxPageSize:
		return refusal.Field("limit", "must be a whole number from 1 to %d", maxPageSize)
	case pull.WaitMs < 0 || pull.WaitMs > maxWaitMs:
		return refusal.Field("waitMs", "must be a whole number from 0 to %d", maxWaitMs)
	}
	return a.longPoll(ctx, pull.WaitMs, func(wait context.Context) error {
		page, err := a.Stream.Pull(wait, &pull)
		if err != nil {
			return err
		}
		// A stream.Page whose events stay as they are stored.
		return answer(ctx, struct {
			Events     []jsontext.Value `json:"events"`
			NextCursor string           `json:"nextCursor"`
			More       bool             `json:"more,omitzero"`
		}{page.Events, page.Next.Cursor(), page.More})
	})
}
