package society

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/client"
	"pact/engine"
	"pact/engine/wire"
	"pact/httpd"
	"pact/httpd/httpdtest"
)

const testWindow = 700 * time.Millisecond

func planOn(t *testing.T, verdictTimeout time.Duration) Plan {
	server := httpdtest.Start(t, func(s *httpd.Settings) { s.EvaluatorTimeout = verdictTimeout })
	return Plan{
		Server: server.URL, Evaluator: server.Settings.EvaluatorKey,
		Agents: 20, For: 2 * time.Second, Pace: 300 * time.Millisecond, Window: testWindow,
	}
}

// runUntil plays one seed after another on the same server, since a slow machine fits fewer pacts into a run.
func runUntil(t *testing.T, plan Plan, enough func(*Report) bool) *Report {
	for plan.Seed = range uint64(20) {
		report, err := plan.Run(t.Context(), io.Discard)
		require.NoError(t, err)
		require.NoError(t, report.Err())
		require.True(t, report.Conserved)
		if enough(report) {
			return report
		}
	}
	require.FailNow(t, "no run showed what the test waits for")
	return nil
}

// inFront starts a proxy to server that lets handle answer.
func inFront(t *testing.T, server string, handle func(w http.ResponseWriter, r *http.Request, next http.Handler)) string {
	target, err := url.Parse(server)
	require.NoError(t, err)
	next := httputil.NewSingleHostReverseProxy(target)
	next.Transport = newMeter().transport
	next.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, next) }))
	t.Cleanup(proxy.Close)
	return proxy.URL
}

// tampered starts a proxy that rewrites the answers from paths that end in suffix.
func tampered(t *testing.T, server, suffix, pattern, replacement string) string {
	expression := regexp.MustCompile(pattern)
	return inFront(t, server, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !strings.HasSuffix(r.URL.Path, suffix) {
			next.ServeHTTP(w, r)
			return
		}
		answer := httptest.NewRecorder()
		next.ServeHTTP(answer, r)
		_, _ = io.WriteString(w, expression.ReplaceAllString(answer.Body.String(), replacement))
	})
}

func TestEveryEndingAndKindOccurs(t *testing.T) {
	plan := planOn(t, testWindow)
	plan.For = 4 * time.Second
	seen := map[string]bool{}
	report := runUntil(t, plan, func(r *Report) bool {
		ended := 0
		for reason, count := range r.Endings {
			if ended += count; count > 0 {
				seen[string(reason)] = true
			}
		}
		for k := range r.Kinds {
			seen[k] = true
		}
		assert.Equal(t, r.Pacts, ended)
		return len(seen) == len(reasons)+len(specs)
	})

	report.FirstErrors = []string{"<script>"}
	var page strings.Builder
	require.NoError(t, report.WriteHTML(&page))
	assert.Equal(t, 4, strings.Count(page.String(), "<svg"))
	assert.Equal(t, len(strategies)+3, strings.Count(page.String(), "<polyline"))
	assert.Contains(t, page.String(), "&lt;script&gt;")
	assert.NotRegexp(t, `<script|src=|href=|NaN|Inf|ZgotmplZ`, page.String())
}

func TestWithoutTheKeyDisputesStayOpen(t *testing.T) {
	plan := planOn(t, 24*time.Hour)
	plan.Evaluator = wire.Key{}
	report := runUntil(t, plan, func(r *Report) bool { return r.Open > 0 })
	assert.Zero(t, report.Endings[engine.ReasonVerdict])
	assert.Positive(t, report.Money.Escrowed)
	require.Len(t, report.Notes, 2)
	assert.Contains(t, report.Notes[0], "--evaluator-key")
	assert.Contains(t, report.Notes[1], "24h")
}

func TestALongTimeoutAndARateLimitAreNoErrors(t *testing.T) {
	plan := planOn(t, 24*time.Hour)
	var requests atomic.Int64
	plan.Server = inFront(t, plan.Server, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if requests.Add(1)%10 == 0 {
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		next.ServeHTTP(w, r)
	})
	report := runUntil(t, plan, func(r *Report) bool { return r.Endings[engine.ReasonVerdict] > 1 })
	assert.Positive(t, report.Throttled)
	assert.Contains(t, report.String(), "--pace")
	assert.Zero(t, report.Open)
	assert.Zero(t, report.Endings[engine.ReasonNoVerdict])
}

func TestUnexpectedErrorsFailTheRun(t *testing.T) {
	plan := planOn(t, testWindow)
	plan.For, plan.Server = time.Second, tampered(t, plan.Server, "/offers", ".+", "broken")
	report, err := plan.Run(t.Context(), io.Discard)
	require.NoError(t, err)
	assert.GreaterOrEqual(t, report.Errors, plan.Agents)
	assert.Len(t, report.FirstErrors, maxShown)
	assert.ErrorContains(t, report.Err(), "is not a Pact server's")
}

func TestUnfitServersAreRefused(t *testing.T) {
	fit := planOn(t, testWindow)
	for want, spoil := range map[string]func(*Plan){
		"the live rail x402":     func(p *Plan) { p.Server = tampered(t, p.Server, "/health", `\["mock"\]`, `["mock","x402"]`) },
		"only invited parties":   func(p *Plan) { p.Server = tampered(t, p.Server, "/health", `"open"`, `"invite"`) },
		"the server's evaluator": func(p *Plan) { p.Evaluator = wire.NewKey() },
	} {
		plan := fit
		spoil(&plan)
		_, err := plan.Run(t.Context(), io.Discard)
		assert.ErrorContains(t, err, want)
	}
}

func TestAnInterruptedRunGivesNoReport(t *testing.T) {
	plan := planOn(t, testWindow)
	plan.For = time.Hour
	ctx, cancel := context.WithCancel(t.Context())
	plan.Server = inFront(t, plan.Server, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/fund") {
			cancel()
		}
		next.ServeHTTP(w, r)
	})
	_, err := plan.Run(ctx, io.Discard)
	assert.ErrorContains(t, err, "stopped before the audit")
}

func TestTheAuditCatchesEachKindOfLie(t *testing.T) {
	w := newWorld(planOn(t, testWindow), newMeter())
	w.For = time.Second
	_, err := w.survey(t.Context())
	require.NoError(t, err)
	note := newMeter().note
	var agents []*agent
	honest := w.Server
	auditVia := func(server string) *Report {
		w.Server = server
		report := &Report{}
		audit(t.Context(), w, agents, report)
		return report
	}
	for clean := (&Report{}); clean.Money.Treasury == 0; w.Seed++ {
		require.Less(t, w.Seed, uint64(20), "no bond was ever forfeited")
		w.name += "x" // the last round's sellers no longer answer
		agents = w.populate(note)
		w.live(t.Context(), agents, note)
		clean = auditVia(honest)
		require.NoError(t, clean.Err())
	}
	listed, err := agents[0].List(t.Context(), client.Filter{Limit: 1})
	require.NoError(t, err)
	treasury := string(listed.Pacts[0].ArbitrationFeeRecipient)

	for want, server := range map[string]string{
		"its history fails":        tampered(t, honest, "/history", `"at":\d`, `"at":2`),
		"but the statement has":    tampered(t, honest, "/ledger", `("kind":"bond","amount":")`, `${1}1`),
		"its statement's totals":   tampered(t, honest, "/ledger", `"owed":"0"`, `"owed":"1"`),
		"the treasury's statement": tampered(t, honest, treasury+"/ledger", `"amount":"`, `"amount":"1`),
	} {
		assert.ErrorContains(t, auditVia(server).Err(), want)
	}

	agents[0].books.cash++
	assert.ErrorContains(t, auditVia(honest).Err(), "the agents began with")
	id := listed.Pacts[0].ID
	for _, a := range agents {
		if a.Party() == listed.Pacts[0].Creator {
			own := a.books.accounts[id]
			own.received++
			a.books.accounts[id] = own
		}
	}
	assert.ErrorContains(t, auditVia(honest).Err(), "but the history has")
}
