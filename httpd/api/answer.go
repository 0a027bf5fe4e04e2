package api

import (
	"errors"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/valyala/fasthttp"

	"pact/actors/funding"
	"pact/engine/refusal"
	"pact/persistence"
	"pact/rails"
)

var statuses = map[refusal.Code]int{
	refusal.Malformed:       fasthttp.StatusBadRequest,
	refusal.BadSignature:    fasthttp.StatusUnauthorized,
	refusal.Misrouted:       fasthttp.StatusUnauthorized,
	refusal.StaleCall:       fasthttp.StatusUnauthorized,
	refusal.Unauthorized:    fasthttp.StatusUnauthorized,
	refusal.PaymentRequired: fasthttp.StatusPaymentRequired,
	refusal.Forbidden:       fasthttp.StatusForbidden,
	refusal.LinkExpired:     fasthttp.StatusForbidden,
	refusal.AccessRequired:  fasthttp.StatusForbidden,
	refusal.WrongCode:       fasthttp.StatusUnauthorized,
	refusal.RateLimited:     fasthttp.StatusTooManyRequests,
	refusal.OfferClosed:     fasthttp.StatusConflict,
	refusal.NotFound:        fasthttp.StatusNotFound,
	refusal.WrongMethod:     fasthttp.StatusMethodNotAllowed,
	refusal.TimedOut:        fasthttp.StatusRequestTimeout,
	refusal.WrongState:      fasthttp.StatusConflict,
	refusal.StaleNonce:      fasthttp.StatusConflict,
	refusal.AlreadyFunded:   fasthttp.StatusConflict,
	refusal.AddressBound:    fasthttp.StatusConflict,
	refusal.PaymentSpent:    fasthttp.StatusConflict,
	refusal.PaymentReturned: fasthttp.StatusConflict,
	refusal.TooLarge:        fasthttp.StatusRequestEntityTooLarge,
	refusal.Invalid:         fasthttp.StatusUnprocessableEntity,
	refusal.OverLimit:       fasthttp.StatusUnprocessableEntity,
	refusal.Internal:        fasthttp.StatusInternalServerError,
	refusal.Overloaded:      fasthttp.StatusServiceUnavailable,
	refusal.Unavailable:     fasthttp.StatusServiceUnavailable,
	refusal.PaymentPending:  fasthttp.StatusServiceUnavailable,
}

var errInternal = refusal.New(refusal.Internal, "the server failed on this call; sending the same bytes again is safe")

// refuse answers with a refusal. Any other error is logged, and the caller learns only that there was one.
func (a *API) refuse(ctx *fasthttp.RequestCtx, route string, err error) {
	refused, ok := errors.AsType[*refusal.Error](err)
	if !ok {
		a.Log.Error("a request failed", "route", route, "error", err)
		refused = errInternal
	}
	var body any = refused
	if challenge, ok := errors.AsType[*funding.Challenge](err); ok {
		body = challenge
		setHeaders(ctx, challenge.Headers)
	}
	ctx.SetStatusCode(statuses[refused.Code])
	if refused.Retry == refusal.Later {
		ctx.Response.Header.Set(fasthttp.HeaderRetryAfter, strconv.FormatInt(max(refused.WaitSeconds, 1), 10))
	}
	// A message may quote bytes of the request that are not Unicode.
	encoded, _ := json.Marshal(body, jsontext.AllowInvalidUTF8(true))
	answerRaw(ctx, encoded)
	if stillArriving(ctx) {
		closeUnread(ctx)
	}
}

func setHeaders(ctx *fasthttp.RequestCtx, headers []rails.Header) {
	for _, header := range headers {
		ctx.Response.Header.Set(header.Name, header.Value)
	}
}

func answer(ctx *fasthttp.RequestCtx, value any) error {
	encoded, err := json.Marshal(value)
	answerRaw(ctx, encoded)
	return err
}

func answerRaw(ctx *fasthttp.RequestCtx, body []byte) {
	ctx.SetContentType("application/json")
	ctx.Response.SetBodyRaw(body)
}

// answerRecord answers with the outcome of a read or a write of a pact.
func answerRecord(ctx *fasthttp.RequestCtx, snapshot *persistence.Snapshot, err error) error {
	if err != nil {
		return err
	}
	ctx.SetContentType("application/json")
	buffer, size := spareBuffer(ctx), 0
	parts := snapshot.RecordParts(make([][]byte, 0, 16), buffer)
	for _, part := range parts {
		size += len(part)
	}
	if size <= largeAnswerBytes {
		ctx.Response.SwapBody(snapshot.AppendRecord(buffer))
		return nil
	}
	// Hundreds of parties may be given one record of megabytes at once, so none gets a copy.
	ctx.SetBodyStream(&largeAnswer{Buffers: slices.Clone(parts), sharedBy: snapshot, buffer: buffer}, size)
	return nil
}

// answerPage answers {name: list, nextCursor?}.
func answerPage(ctx *fasthttp.RequestCtx, name string, list jsontext.Value, nextCursor string) {
	tail := "}"
	if nextCursor != "" {
		tail = `,"nextCursor":"` + nextCursor + `"}`
	}
	answerParts(ctx, []byte(`{"`+name+`":`), list, []byte(tail))
}

// answerParts answers with JSON whose middle may be too large to copy.
func answerParts(ctx *fasthttp.RequestCtx, head, middle, tail []byte) {
	if len(middle) <= largeAnswerBytes {
		answerRaw(ctx, slices.Concat(head, middle, tail))
		return
	}
	ctx.SetContentType("application/json")
	ctx.SetBodyStream(&largeAnswer{Buffers: [][]byte{head, middle, tail}, sharedBy: ctx}, len(head)+len(middle)+len(tail))
}
