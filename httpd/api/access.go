package api

import (
	"github.com/valyala/fasthttp"

	"pact/engine/access"
	"pact/engine/wire"
)

func (a *API) accessRoutes() []Route {
	return []Route{
		{post, "/access/request", a.starting(a.requestAccess)},
		{post, "/access/verify", a.starting(a.verifyAccess)},
		{post, "/access/admin", a.finishing(a.administerAccess)},
		{get, "/access/{party}", a.readAccess},
	}
}

func (a *API) openAccessCall(ctx *fasthttp.RequestCtx, action wire.Action) (*wire.SignedCall, error) {
	call, err := a.openCall(ctx, action, "")
	if err != nil {
		return nil, err
	}
	caller := entrantOf(call, false)
	caller.tookEffect = func() bool { return a.Access.TookEffect(call) }
	return call, a.admit(caller)
}

func (a *API) requestAccess(ctx *fasthttp.RequestCtx) error {
	call, err := a.openAccessCall(ctx, access.ActionRequest)
	if err != nil {
		return err
	}
	requested, err := a.Access.Request(call, func(to access.Email) error { return a.Limits.Code(a.addressOf(ctx), call, to) })
	if err != nil {
		return err
	}
	return answer(ctx, requested)
}

func (a *API) verifyAccess(ctx *fasthttp.RequestCtx) error {
	call, err := a.openAccessCall(ctx, access.ActionVerify)
	if err != nil {
		return err
	}
	verified, err := a.Access.Verify(call)
	if err != nil {
		return err
	}
	return answer(ctx, verified)
}

func (a *API) administerAccess(ctx *fasthttp.RequestCtx) error {
	call, err := a.openAccessCall(ctx, access.ActionAdmin)
	if err != nil {
		return err
	}
	result, err := a.Access.Administer(call)
	if err != nil {
		return err
	}
	return answer(ctx, result)
}

func (a *API) readAccess(ctx *fasthttp.RequestCtx) error {
	party, err := pathParty(ctx, "party")
	if err != nil {
		return err
	}
	status, err := a.Access.Status(party)
	if err != nil {
		return err
	}
	return answer(ctx, access.Standing{Mode: a.Access.Mode, Status: status})
}
