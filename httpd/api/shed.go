package api

import (
	"cmp"
	"errors"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/VictoriaMetrics/metrics"
	"github.com/valyala/fasthttp"

	"pact/engine/refusal"
	"pact/engine/wire"
	"pact/httpd/limits"
)

const (
	maxPageWait = 2 * time.Second

	// A burst may fill the room for new work. Once that overflows it is a flood, in which a long
	// queue would only delay everyone, so new work keeps to a share until none has been shed for a moment.
	floodShare              = 4
	floodMemory wire.Millis = 250
)

var errOverloaded = refusal.New(refusal.Overloaded, "the server has too much in hand; send the same bytes again later")

// capacity is how much the server takes on at once. A place is held only while
// the server works: never while it waits for a client, or for a long poll's news.
type capacity struct {
	// New work is refused first, which leaves the rest to the pacts that exist.
	forNew, forAll limits.Load
	lastShed       atomic.Int64 // of new work, in Unix milliseconds
	places         limits.Places
	bodies         limits.Transit
	answers        limits.Transit
	pageTurns      chan struct{}
}

func newCapacity() *capacity {
	return &capacity{
		forNew:    limits.Load{Requests: 2048, Bytes: 32 << 20},
		forAll:    limits.Load{Requests: 4096, Bytes: 64 << 20},
		bodies:    limits.Transit{Budget: 64 << 20},
		answers:   limits.Transit{Budget: 256 << 20},
		pageTurns: make(chan struct{}, max(runtime.GOMAXPROCS(0), 4)),
	}
}

func (c *capacity) register(set *metrics.Set) {
	set.NewGauge("pact_requests_in_hand", func() float64 { return float64(c.places.Held().Requests) })
	set.NewGauge(`pact_held_bytes{by="calls"}`, func() float64 { return float64(c.places.Held().Bytes) })
	set.NewGauge(`pact_held_bytes{by="arriving_bodies"}`, func() float64 { return float64(c.bodies.Held()) })
	set.NewGauge(`pact_held_bytes{by="leaving_answers"}`, func() float64 { return float64(c.answers.Held()) })
}

// starting marks a handler that takes on new work.
func (a *API) starting(handle handler) handler {
	return func(ctx *fasthttp.RequestCtx) error {
		c, limit := a.capacity, a.capacity.forNew
		now := a.Clock()
		if calm := now - wire.Millis(c.lastShed.Load()); calm >= 0 && calm < floodMemory {
			limit.Requests, limit.Bytes = limit.Requests/floodShare, limit.Bytes/floodShare
		}
		err := c.work(ctx, limit, handle)
		if errors.Is(err, errOverloaded) {
			c.lastShed.Store(int64(now))
		}
		return err
	}
}

// finishing marks a handler that brings earlier work nearer to its end.
func (a *API) finishing(handle handler) handler {
	return func(ctx *fasthttp.RequestCtx) error { return a.capacity.work(ctx, a.capacity.forAll, handle) }
}

// paging marks a read whose size is not known until it is built, so that only a few are built at once.
func (a *API) paging(handle handler) handler {
	return a.starting(func(ctx *fasthttp.RequestCtx) error {
		select {
		case a.capacity.pageTurns <- struct{}{}:
			defer func() { <-a.capacity.pageTurns }()
			return handle(ctx)
		case <-time.After(maxPageWait):
			return errOverloaded
		}
	})
}

// work runs handle in a place, or refuses before anything is parsed.
func (c *capacity) work(ctx *fasthttp.RequestCtx, limit limits.Load, handle handler) error {
	size := max(ctx.Request.Header.ContentLength(), 0)
	if stillArriving(ctx) {
		if size <= wire.MaxBodyBytes && !c.places.Held().Fits(size, limit) {
			return errOverloaded
		}
		body, err := c.receive(ctx)
		if err != nil {
			return err
		}
		ctx.SetUserValue(receivedBody{}, body)
		size = len(body)
	}
	if !c.places.Enter(size, limit) {
		return errOverloaded
	}
	defer c.places.Leave(size)
	return handle(ctx)
}

// receive is readBody for a request that holds no place.
func (c *capacity) receive(ctx *fasthttp.RequestCtx) ([]byte, error) {
	if length := ctx.Request.Header.ContentLength(); stillArriving(ctx) && length <= wire.MaxBodyBytes {
		conn := ctx.Conn()
		defer c.bodies.Hold(ctx, cmp.Or(max(length, 0), wire.MaxBodyBytes), time.Now(), func() { _ = conn.SetReadDeadline(time.Now()) })()
	}
	return readBody(ctx)
}
