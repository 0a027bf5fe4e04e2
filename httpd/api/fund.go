package api

import (
	"context"
	"errors"

	"github.com/valyala/fasthttp"

	"pact/actors/funding"
	"pact/engine"
	"pact/engine/access"
	"pact/engine/wire"
)

// fundPact gives up its place before it waits on a chain, so that a slow one holds up no other call.
func (a *API) fundPact(ctx *fasthttp.RequestCtx) error {
	var request funding.Request
	fund := func(wait context.Context) error {
		funded, err := a.Funding.Fund(wait, request)
		setHeaders(ctx, funded.Receipt)
		return answerRecord(ctx, funded.Snapshot, err)
	}
	err := a.capacity.work(ctx, a.capacity.forAll, func(ctx *fasthttp.RequestCtx) (err error) {
		if request, err = a.openFund(ctx); err != nil || request.Pact.Rail.Live() {
			return err
		}
		return fund(a.Running)
	})
	if err != nil || !request.Pact.Rail.Live() {
		return err
	}
	return a.longPoll(ctx, maxWaitMs, fund)
}

func (a *API) openFund(ctx *fasthttp.RequestCtx) (request funding.Request, err error) {
	if request.Body, err = readBody(ctx); err != nil {
		return request, err
	}
	call, err := wire.OpenCall(request.Body, wire.ActionFund, pathValue(ctx, "id"), a.Signatures.VerifyTwice)
	if err != nil {
		return request, err
	}
	id, err := pactID(ctx)
	if err != nil {
		return request, err
	}
	request.Headers = ctx.Request.Header.Peek
	switch err := a.admitToPact(id, entrantOf(call, true)); {
	case errors.Is(err, access.ErrNotInvited) && len(request.Headers(wire.HeaderPayment)) > 0:
		request.Barred = err
	case err != nil:
		return request, err
	}
	if request.Call, err = engine.ParseFund(call); err != nil {
		return request, err
	}
	snapshot, err := a.Pacts.Read(id)
	request.Pact = snapshot.State()
	return request, err
}
