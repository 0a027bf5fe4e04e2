package api

import (
	"net/netip"

	"github.com/valyala/fasthttp"

	"pact/engine/access"
	"pact/engine/wire"
	"pact/httpd/limits"
)

// entrant is a call whose signature has been checked.
type entrant struct {
	signer wire.PartyID
	digest wire.Digest
	// issuedAt, if set, keeps a stale call from counting: anyone may have copied it from another server.
	issuedAt wire.Millis
	// needsAccess is set for what starts something new: creating, funding, publishing and accepting.
	needsAccess bool
	// tookEffect reports whether these very bytes were applied before. A repeat passes every gate.
	tookEffect func() bool
}

func (e entrant) repeats() bool { return e.tookEffect != nil && e.tookEffect() }

// admit refuses a signer that is not invited, or that is over its rate.
func (a *API) admit(e entrant) error {
	if e.needsAccess {
		status, err := a.Access.Status(e.signer)
		if err != nil {
			return err
		}
		if status != access.Allowed && !e.repeats() {
			return access.ErrNotInvited
		}
	}
	if !a.Limits.On {
		return nil
	}
	if stale := wire.CheckFresh(e.issuedAt, a.Clock()); e.issuedAt != 0 && stale != nil && !e.repeats() {
		return stale
	}
	return a.Limits.Call(e.signer, e.digest, e.repeats)
}

// admitToPact is admit for a call that the pact id would remember.
func (a *API) admitToPact(id wire.PactID, e entrant) error {
	if !a.Limits.On && a.Access.Mode == access.Open {
		return nil // before the closure below is allocated
	}
	signer, digest := e.signer, e.digest
	e.tookEffect = func() bool {
		snapshot, err := a.Pacts.Read(id)
		return err == nil && snapshot.Pact.HasTaken(signer, digest)
	}
	return a.admit(e)
}

func entrantOf(call *wire.SignedCall, needsAccess bool) entrant {
	return entrant{signer: call.Signer, digest: call.Digest(), issuedAt: call.IssuedAt, needsAccess: needsAccess}
}

func (a *API) addressOf(ctx *fasthttp.RequestCtx) limits.Address {
	peer, _ := netip.AddrFromSlice(ctx.RemoteIP()) // a TCP peer always has one
	return a.Limits.AddressOf(peer, ctx.Request.Header.PeekAll(fasthttp.HeaderXForwardedFor))
}

// limited counts each request against its address before handle sees it.
func (a *API) limited(handle handler) handler {
	return func(ctx *fasthttp.RequestCtx) error {
		if err := a.Limits.Request(a.addressOf(ctx)); err != nil {
			return err
		}
		return handle(ctx)
	}
}
