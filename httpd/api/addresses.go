package api

import (
	"github.com/valyala/fasthttp"

	"pact/engine/wire"
)

func (a *API) changeAddress(ctx *fasthttp.RequestCtx) error {
	call, err := a.openCall(ctx, wire.ActionChangeAddress, "")
	if err != nil {
		return err
	}
	asker := entrantOf(call, false)
	asker.tookEffect = func() bool {
		filed, err := a.Store.AddressRequested(call.Digest())
		return err == nil && filed
	}
	if err := a.admit(asker); err != nil {
		return err
	}
	change, err := a.Funding.RequestAddress(wire.Rail(pathValue(ctx, "rail")), call)
	if err != nil {
		return err
	}
	return answer(ctx, change)
}
