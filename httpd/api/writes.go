package api

import (
	"github.com/valyala/fasthttp"

	"pact/actors/pacts"
	"pact/engine"
	"pact/engine/wire"
)

func (a *API) createPact(ctx *fasthttp.RequestCtx) error {
	call, err := a.openCall(ctx, wire.ActionCreate, "")
	if err != nil {
		return err
	}
	create, err := engine.ParseCreate(call, a.Policy)
	if err != nil {
		return err
	}
	if err := a.admitToPact(create.ID, entrantOf(call, true)); err != nil {
		return err
	}
	return a.submit(ctx, create.ID, create)
}

func (a *API) callPact(action wire.Action) handler {
	return func(ctx *fasthttp.RequestCtx) error {
		id, call, err := a.openPactCall(ctx, action)
		if err != nil {
			return err
		}
		input, err := wire.VerifyTogether(func(verify wire.Verifier) (engine.Input, error) { return engine.ParseCall(call, verify) })
		if err != nil {
			return err
		}
		return a.submit(ctx, id, input)
	}
}

func (a *API) pokePact(ctx *fasthttp.RequestCtx) error {
	id, err := pactID(ctx)
	if err != nil {
		return err
	}
	snapshot, err := a.Pacts.Current(id)
	return answerRecord(ctx, snapshot, err)
}

func (a *API) bindAddress(ctx *fasthttp.RequestCtx) error {
	call, err := a.openCall(ctx, wire.ActionBindAddress, "")
	if err != nil {
		return err
	}
	rail, binder := wire.Rail(pathValue(ctx, "rail")), entrantOf(call, false)
	// Once a party has an address, no call changes it.
	binder.tookEffect = func() bool {
		bound, err := a.Store.Address(rail, call.Signer)
		return err == nil && bound != ""
	}
	if err := a.admit(binder); err != nil {
		return err
	}
	binding, err := a.Funding.Bind(rail, call)
	if err != nil {
		return err
	}
	return answer(ctx, binding)
}

func (a *API) openPactCall(ctx *fasthttp.RequestCtx, action wire.Action) (wire.PactID, *wire.SignedCall, error) {
	call, err := a.openCall(ctx, action, pathValue(ctx, "id"))
	if err != nil {
		return wire.PactID{}, nil, err
	}
	id, err := pactID(ctx)
	if err != nil {
		return id, nil, err
	}
	return id, call, a.admitToPact(id, entrantOf(call, false))
}

func (a *API) submit(ctx *fasthttp.RequestCtx, id wire.PactID, input engine.Input) error {
	snapshot, err := a.Pacts.Submit(id, pacts.Call{Input: input})
	return answerRecord(ctx, snapshot, err)
}
