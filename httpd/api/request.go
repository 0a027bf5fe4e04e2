package api

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/valyala/fasthttp"

	"pact/engine"
	"pact/engine/refusal"
	"pact/engine/wire"
)

const (
	defaultPageSize = 200
	maxPageSize     = 1000
	maxWaitMs       = 25_000
	maxLongPolls    = 10_000
	// prefetchedBytes is how much of a body fasthttp has read before a handler runs.
	prefetchedBytes = 8 << 10
)

// bodyOf returns the request's body as a stream whose errors are refusals.
func bodyOf(ctx *fasthttp.RequestCtx) io.Reader {
	if stream := ctx.RequestBodyStream(); stream != nil {
		return requestBody{stream}
	}
	return bytes.NewReader(nil)
}

type requestBody struct{ io.Reader }

func (b requestBody) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	switch {
	case err == nil || errors.Is(err, io.EOF):
		return n, err
	case isTimeout(err):
		return n, errTooSlow
	default:
		return n, refusal.New(refusal.Malformed, "the body broke off before its end")
	}
}

// stillArriving reports whether reading the body may wait on the client.
func stillArriving(ctx *fasthttp.RequestCtx) bool {
	length := ctx.Request.Header.ContentLength()
	return length > prefetchedBytes || length == -1
}

// receivedBody is the key of a body that was read before its handler ran.
type receivedBody struct{}

// readBody returns a JSON body that is within the limit.
func readBody(ctx *fasthttp.RequestCtx) ([]byte, error) {
	if body, ok := ctx.UserValue(receivedBody{}).([]byte); ok {
		return body, nil
	}
	length := ctx.Request.Header.ContentLength()
	if length > wire.MaxBodyBytes {
		return nil, refusal.Bytes("body", wire.MaxBodyBytes)
	}
	// The announced length is trusted only so far: memory follows the bytes that come.
	body := bytes.NewBuffer(make([]byte, 0, min(max(length, 0), 16<<10)+bytes.MinRead))
	if _, err := body.ReadFrom(io.LimitReader(bodyOf(ctx), wire.MaxBodyBytes+1)); err != nil {
		return nil, err
	}
	if body.Len() > wire.MaxBodyBytes {
		return nil, refusal.Bytes("body", wire.MaxBodyBytes)
	}
	return body.Bytes(), nil
}

// openCall reads the body as a call that was signed for action and subject.
func (a *API) openCall(ctx *fasthttp.RequestCtx, action wire.Action, subject string) (*wire.SignedCall, error) {
	body, err := readBody(ctx)
	if err != nil {
		return nil, err
	}
	return wire.OpenCall(body, action, subject, a.Signatures.Verify)
}

func pathValue(ctx *fasthttp.RequestCtx, name string) string {
	value, _ := ctx.UserValue(name).(string)
	return value
}

func pactID(ctx *fasthttp.RequestCtx) (id wire.PactID, err error) {
	if id.UnmarshalText([]byte(pathValue(ctx, "id"))) != nil {
		return id, engine.ErrNoPact
	}
	return id, nil
}

// query reads a query string, and keeps the first fault in it. An empty value counts as left out.
type query struct {
	args *fasthttp.Args
	err  error
}

func queryOf(ctx *fasthttp.RequestCtx) *query { return &query{args: ctx.QueryArgs()} }

func (q *query) refuse(name, format string, args ...any) {
	if q.err == nil {
		q.err = refusal.Field(name, format, args...)
	}
}

func (q *query) text(name string) string { return string(q.args.Peek(name)) }

func (q *query) has(name string) bool { return len(q.args.Peek(name)) > 0 }

func (q *query) number(name string, fallback, least, most uint64) uint64 {
	if !q.has(name) {
		return fallback
	}
	value, err := strconv.ParseUint(q.text(name), 10, 64)
	if err != nil || value < least || value > most {
		q.refuse(name, "must be a whole number from %d to %d", least, most)
	}
	return value
}

func (q *query) party(name string) wire.PartyID {
	party := wire.PartyID(strings.TrimSpace(q.text(name)))
	if party != "" {
		if _, err := party.PublicKey(); err != nil {
			q.refuse(name, "%v", err)
		}
	}
	return party
}

func (q *query) limit() int { return int(q.number("limit", defaultPageSize, 1, maxPageSize)) }

func (q *query) waitMs(fallback wire.Millis) wire.Millis {
	return wire.Millis(q.number("waitMs", uint64(fallback), 0, maxWaitMs))
}

// cursor returns 0 if there is none.
func (q *query) cursor() uint64 {
	if !q.has("cursor") {
		return 0
	}
	cursor, err := strconv.ParseUint(q.text("cursor"), 10, 64)
	if err != nil || cursor > math.MaxInt64 {
		q.refuse("cursor", "must be the nextCursor of an earlier answer")
	}
	return cursor
}

// longPoll runs wait with a context that ends after waitMs. A handler cannot see
// that its client has gone, so polls are capped in number as well as in time.
func (a *API) longPoll(request *fasthttp.RequestCtx, waitMs wire.Millis, wait func(context.Context) error) error {
	if a.Limits.On && waitMs > 0 {
		release, err := a.Limits.Poll(a.addressOf(request))
		if err != nil {
			return err
		}
		defer release()
	}
	defer a.longPolls.Add(-1)
	if a.longPolls.Add(1) > maxLongPolls && waitMs > 0 {
		return refusal.New(refusal.Overloaded, "the server is at its limit of %d long polls", maxLongPolls)
	}
	ctx, cancel := context.WithTimeout(a.Running, waitMs.Duration())
	defer cancel()
	return wait(ctx)
}
