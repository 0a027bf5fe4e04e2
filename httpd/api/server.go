package api

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/valyala/fasthttp"

	"pact/engine/refusal"
	"pact/engine/wire"
)

const (
	maxHeaderBytes = 32 << 10
	// ioTimeout bounds the reading of a request and the writing of an answer.
	ioTimeout   = 30 * time.Second
	idleTimeout = 75 * time.Second
	// A blob has ioTimeout, and a second more for each minBlobRate bytes.
	minBlobRate = 32 << 10
)

// Server returns the HTTP server, ready to serve a Listener.
func (a *API) Server() *fasthttp.Server {
	a.capacity = newCapacity()
	a.capacity.register(a.Metrics)
	return &fasthttp.Server{
		Handler:      a.router(),
		ErrorHandler: a.refuseUnreadable,
		Logger:       serverLog{a.Log},
		Concurrency:  2 * maxConnections, // never reached: the Listener holds the limit

		ReadTimeout: ioTimeout, WriteTimeout: ioTimeout, IdleTimeout: idleTimeout,
		ReadBufferSize: maxHeaderBytes,
		// Blobs are streamed. That switches the body limit off on every route, so readBody holds it.
		StreamRequestBody:            true,
		MaxRequestBodySize:           wire.MaxBodyBytes,
		DisablePreParseMultipartForm: true,

		NoDefaultServerHeader: true,
		SecureErrorLogMessage: true,
		CloseOnShutdown:       true,
	}
}

// refuseUnreadable answers a request that never reached a route.
func (a *API) refuseUnreadable(ctx *fasthttp.RequestCtx, err error) {
	refused := refusal.New(refusal.Malformed, "not a valid HTTP request")
	if _, ok := errors.AsType[*fasthttp.ErrSmallBuffer](err); ok {
		refused = refusal.New(refusal.TooLarge, "the headers are over the limit of %d bytes", maxHeaderBytes).
			With(refusal.Detail{Limit: maxHeaderBytes})
	} else if isTimeout(err) {
		refused = errTooSlow
	}
	a.refuse(ctx, "unknown", refused)
	closeUnread(ctx)
}

var errTooSlow = refusal.New(refusal.TimedOut, "the request came too slowly")

func isTimeout(err error) bool {
	netErr, ok := errors.AsType[net.Error](err)
	return ok && netErr.Timeout()
}

// blobDeadline is when a transfer that began at start must have moved that many bytes.
func blobDeadline(start time.Time, bytes int64) time.Time {
	return start.Add(ioTimeout + time.Duration(bytes/minBlobRate)*time.Second)
}

// serverLog takes fasthttp's notes on broken connections, which are the clients' affair.
type serverLog struct{ log *slog.Logger }

func (l serverLog) Printf(format string, args ...any) {
	l.log.Debug("http", "detail", fmt.Sprintf(format, args...))
}
