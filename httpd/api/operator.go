package api

import (
	"crypto/subtle"
	"maps"
	"slices"

	"github.com/VictoriaMetrics/metrics"
	"github.com/valyala/fasthttp"

	"pact/engine"
	"pact/engine/access"
	"pact/engine/refusal"
	"pact/engine/wire"
	"pact/persistence"
)

type health struct {
	OK              bool                            `json:"ok"`
	Time            wire.Millis                     `json:"time"`
	Version         string                          `json:"version"`
	AccessMode      access.Mode                     `json:"accessMode"`
	Rails           []wire.Rail                     `json:"rails"`
	Evaluator       engine.Evaluator                `json:"evaluator"`
	Images          map[engine.Image]engine.ImageID `json:"images"`
	Referrals       int64                           `json:"referrals"`
	DurableKeys     bool                            `json:"durableKeys"`
	Disk            diskHealth                      `json:"disk"`
	Pending         engine.Backlog                  `json:"pending"`
	OldestMs        oldestMs                        `json:"oldestMs"`
	PaymentRails    map[wire.Rail]railHealth        `json:"paymentRails"`
	PayoutReadiness struct {
		Treasury map[wire.Rail]bool `json:"treasury"`
	} `json:"payoutReadiness"`
}

type oldestMs struct {
	Payout         wire.Millis `json:"payout"` // that is pending, not blocked
	FundingAttempt wire.Millis `json:"fundingAttempt"`
}

func (a *API) readHealth(ctx *fasthttp.RequestCtx) error {
	tally := a.Store.Tally()
	report := health{
		OK: a.Store.Health() == nil, Time: a.Clock(), Version: a.Version, AccessMode: a.Access.Mode,
		Rails: slices.Sorted(maps.Keys(a.Funding.Rails)), Evaluator: a.Policy.Evaluator,
		Images: a.Policy.Images(), Referrals: a.Store.Referrals(), Disk: a.Disks.health(),
		DurableKeys: true, // the server never makes up keys: without them it does not start
		Pending:     tally.Pending, PaymentRails: map[wire.Rail]railHealth{},
	}
	report.PayoutReadiness.Treasury = map[wire.Rail]bool{}
	for _, rail := range report.Rails {
		report.PaymentRails[rail], report.PayoutReadiness.Treasury[rail] = a.railHealth(rail, tally), a.treasuryReady(rail)
	}
	report.OldestMs.Payout = persistence.Overdue(a.Store, engine.QueuePayouts, report.Time)
	report.OldestMs.FundingAttempt = persistence.Overdue(a.Store, engine.QueueAttempts, report.Time)
	if !report.OK {
		ctx.SetStatusCode(fasthttp.StatusServiceUnavailable)
	}
	return answer(ctx, report)
}

func (a *API) readMetrics(ctx *fasthttp.RequestCtx) error {
	given := ctx.Request.Header.Peek(fasthttp.HeaderAuthorization)
	if a.MetricsToken != "" && subtle.ConstantTimeCompare(given, []byte("Bearer "+a.MetricsToken)) != 1 {
		ctx.Response.Header.Set(fasthttp.HeaderWWWAuthenticate, "Bearer")
		return refusal.New(refusal.Unauthorized, "the metrics need the header Authorization: Bearer and the operator's token")
	}
	ctx.SetContentType("text/plain; version=0.0.4; charset=utf-8")
	a.Metrics.WritePrometheus(ctx)
	metrics.WriteProcessMetrics(ctx)
	return nil
}
