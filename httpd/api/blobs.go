package api

import (
	"io"
	"strconv"
	"time"

	"github.com/valyala/fasthttp"

	"pact/engine"
	"pact/engine/refusal"
	"pact/engine/wire"
)

func (a *API) uploadBlob(ctx *fasthttp.RequestCtx) error {
	id, err := pactID(ctx)
	if err != nil {
		return err
	}
	headers := &ctx.Request.Header
	claim := engine.Upload{Signer: wire.PartyID(headers.Peek(wire.HeaderSigner)), Size: int64(headers.ContentLength())}
	if _, err := claim.Signer.PublicKey(); err != nil {
		return refusal.At(refusal.BadSignature, "x-pact-signer", "%v", err)
	}
	issuedAt, err := strconv.ParseInt(string(headers.Peek(wire.HeaderIssuedAt)), 10, 53)
	if claim.IssuedAt = wire.Millis(issuedAt); err != nil {
		return refusal.At(refusal.BadSignature, "x-pact-issued-at", "must be a time in Unix milliseconds")
	}
	if err := claim.Sig.UnmarshalText(headers.Peek(wire.HeaderSignature)); err != nil {
		return refusal.At(refusal.BadSignature, "x-pact-signature", "%v", err)
	}
	if a.Limits.On {
		release, err := a.Limits.Upload(a.addressOf(ctx), claim.Size)
		if err != nil {
			return err
		}
		defer release()
	}
	stored, err := a.Vault.Upload(id, claim, &pacedBody{body: bodyOf(ctx), ctx: ctx, start: time.Now()}, func(signed wire.Digest) error {
		return a.admitToPact(id, entrant{signer: claim.Signer, digest: signed, issuedAt: claim.IssuedAt})
	})
	if err != nil {
		return err
	}
	return answer(ctx, stored)
}

// pacedBody gives an upload time as its bytes come in, so that a large one can finish and a stalled one cannot stay.
type pacedBody struct {
	body     io.Reader
	ctx      *fasthttp.RequestCtx
	start    time.Time
	received int64
}

func (b *pacedBody) Read(p []byte) (int, error) {
	deadline := blobDeadline(b.start, b.received)
	if stalled := time.Now().Add(ioTimeout); stalled.Before(deadline) {
		deadline = stalled
	}
	_ = b.ctx.SetReadDeadline(deadline) // fails only on a closed connection, which Read reports
	n, err := b.body.Read(p)
	b.received += int64(n)
	return n, err
}

func (a *API) linkBlob(ctx *fasthttp.RequestCtx) error {
	id, err := pactID(ctx)
	if err != nil {
		return err
	}
	var hash wire.Digest
	if err := hash.UnmarshalText([]byte(pathValue(ctx, "hash"))); err != nil {
		return refusal.At(refusal.NotFound, "hash", "%v", err)
	}
	body, err := readBody(ctx)
	if err != nil {
		return err
	}
	var request wire.LinkRequest
	if err := wire.DecodeEnvelope(body, &request); err != nil {
		return err
	}
	link, err := a.Vault.Link(id, hash, request)
	if err != nil {
		return err
	}
	return answer(ctx, link)
}

func (a *API) downloadBlob(ctx *fasthttp.RequestCtx) error {
	blob, body, err := a.Vault.Open(pathValue(ctx, "token"))
	if err != nil {
		return err
	}
	// A party wrote these bytes, so no browser may render them on our origin.
	headers := &ctx.Response.Header
	headers.SetContentType("application/octet-stream")
	headers.Set(fasthttp.HeaderContentDisposition, `attachment; filename="`+blob.Hash.String()+`"`)
	headers.Set(fasthttp.HeaderXContentTypeOptions, "nosniff")
	headers.Set(fasthttp.HeaderContentSecurityPolicy, "default-src 'none'; sandbox")
	headers.Set(fasthttp.HeaderCacheControl, "private, no-store")
	ctx.SetBodyStream(body, int(blob.Size))
	return ctx.SetWriteDeadline(blobDeadline(time.Now(), blob.Size))
}
