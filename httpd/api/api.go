// Package api is the HTTP face of the server. A handler parses, checks the
// signature on the request's own goroutine, and hands the call to an actor.
package api

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/VictoriaMetrics/metrics"
	"github.com/fasthttp/router"
	"github.com/valyala/fasthttp"

	"pact/actors/access"
	"pact/actors/evaluator"
	"pact/actors/funding"
	"pact/actors/market"
	"pact/actors/pacts"
	"pact/actors/stream"
	"pact/actors/vault"
	"pact/engine"
	"pact/engine/refusal"
	"pact/engine/wire"
	"pact/httpd/explorer"
	"pact/httpd/limits"
	"pact/httpd/onboarding"
	"pact/httpd/signatures"
	"pact/persistence"
)

// API holds what the handlers work with.
type API struct {
	Pacts      *pacts.Registry
	Store      persistence.Store
	Disks      Disks
	Funding    *funding.Desk
	Vault      *vault.Vault
	Evaluator  *evaluator.Evaluator
	Market     *market.Market
	Stream     *stream.Stream
	Access     *access.Access
	Limits     *limits.Limits
	Site       *onboarding.Site
	Explorer   *explorer.Explorer
	Signatures *signatures.Checker
	Policy     *engine.Policy
	// EvaluatorKeys, the present and the retired, sign the heads of histories.
	EvaluatorKeys map[wire.PartyID]wire.Key
	Clock         wire.Clock
	Log           *slog.Logger
	Metrics       *metrics.Set
	MetricsToken  string
	Version       string
	// Running ends when the server starts to stop, and every long poll with it.
	Running context.Context

	capacity  *capacity
	longPolls atomic.Int64
}

// handler writes a 200 answer, or returns why not.
type handler func(*fasthttp.RequestCtx) error

const get, post = fasthttp.MethodGet, fasthttp.MethodPost

// Route is one endpoint.
type Route struct {
	Method, Path string
	handle       handler
}

// Routes lists every endpoint.
func (a *API) Routes() []Route {
	return slices.Concat([]Route{
		{post, "/pacts", a.starting(a.createPact)},
		{get, "/pacts", a.paging(a.listPacts)},
		{get, "/pacts/{id}", a.readPact},
		{get, "/pacts/{id}/outcomes", a.readOutcomes},
		{get, "/pacts/{id}/history", a.paging(a.readHistory)},
		{post, "/pacts/{id}/fund", a.fundPact},
		{post, "/pacts/{id}/withdraw", a.finishing(a.callPact(wire.ActionWithdraw))},
		{post, "/pacts/{id}/propose", a.finishing(a.callPact(wire.ActionPropose))},
		{post, "/pacts/{id}/cosign", a.finishing(a.callPact(wire.ActionCosign))},
		{post, "/pacts/{id}/object", a.finishing(a.callPact(wire.ActionObject))},
		{post, "/pacts/{id}/cancel", a.finishing(a.callPact(wire.ActionCancel))},
		{post, "/pacts/{id}/verdict", a.finishing(a.callPact(wire.ActionVerdict))},
		{post, "/pacts/{id}/poke", a.finishing(a.pokePact)},
		{post, "/pacts/{id}/blobs", a.needingRoom(withFile(a.uploadBlob))},
		{post, "/pacts/{id}/blobs/{hash}/link", a.finishing(a.linkBlob)},
		{get, "/dl/{token}", withFile(a.downloadBlob)},
		{post, "/rails/{rail}/address", a.finishing(a.bindAddress)},
		{post, "/rails/{rail}/address/change", a.finishing(a.changeAddress)},
		{get, "/health", a.readHealth},
		{get, "/metrics", a.readMetrics},
	}, a.marketRoutes(), a.partyRoutes(), a.streamRoutes(), a.accessRoutes(), a.onboardingRoutes())
}

func (a *API) router() fasthttp.RequestHandler {
	r := router.New()
	// A redirect would echo the request's Host.
	r.RedirectTrailingSlash, r.RedirectFixedPath = false, false
	for _, route := range slices.Concat(a.Routes(), a.explorerRoutes()) {
		handler := a.serve(route.Method+" "+route.Path, route.handle)
		r.Handle(route.Method, route.Path, handler)
		if route.Method == fasthttp.MethodGet {
			r.HEAD(route.Path, handler)
		}
	}
	r.NotFound = a.serve("unknown", func(*fasthttp.RequestCtx) error {
		return refusal.New(refusal.NotFound, "there is no such route")
	})
	r.MethodNotAllowed = a.serve("unknown", func(*fasthttp.RequestCtx) error {
		return refusal.New(refusal.WrongMethod, "this route takes another method; see the Allow header")
	})
	return r.Handler
}

// serve adds to a handler what every route needs: the limits on addresses, connections and answers, panic recovery, the error's answer, and metrics.
func (a *API) serve(route string, handle handler) fasthttp.RequestHandler {
	if a.Limits.On && route != "GET /health" {
		handle = a.limited(handle)
	}
	alwaysOpen := route == "GET /health" || route == "GET /metrics"
	mayShedAnswer := !alwaysOpen && strings.HasPrefix(route, get) || route == "POST /v0/pull"
	handle = seated(handle, alwaysOpen)
	latency := a.Metrics.GetOrCreatePrometheusHistogramExt(
		fmt.Sprintf("pact_http_request_seconds{route=%q}", route), metrics.ExponentialBuckets(0.00025, 2, 18))
	var counters sync.Map // by status
	return func(ctx *fasthttp.RequestCtx) {
		started := time.Now()
		err := guard(ctx, handle)
		if err == nil {
			err = a.capacity.send(ctx, mayShedAnswer)
		}
		if err != nil {
			a.refuse(ctx, route, err)
		}
		latency.UpdateDuration(started)
		status := ctx.Response.StatusCode()
		counter, ok := counters.Load(status)
		if !ok {
			counter = a.Metrics.GetOrCreateCounter(fmt.Sprintf(`pact_http_requests_total{route=%q,status="%d"}`, route, status))
			counters.Store(status, counter)
		}
		counter.(*metrics.Counter).Inc()
	}
}

func guard(ctx *fasthttp.RequestCtx, handle handler) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return handle(ctx)
}
