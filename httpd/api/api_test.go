package api

import (
	"bytes"
	"log/slog"
	"testing"

	"github.com/VictoriaMetrics/metrics"
	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"

	"pact/httpd/limits"
)

func TestAPanicAnswers500AndShowsItsCauseOnlyInTheLog(t *testing.T) {
	var log bytes.Buffer
	a := &API{Limits: &limits.Limits{}, Log: slog.New(slog.NewJSONHandler(&log, nil)), Metrics: metrics.NewSet()}
	var ctx fasthttp.RequestCtx
	ctx.Init2(&connection{}, nil, false)
	a.serve("GET /", func(*fasthttp.RequestCtx) error { panic("the cause") })(&ctx)

	require.Equal(t, 500, ctx.Response.StatusCode())
	require.Contains(t, string(ctx.Response.Body()), `"code":"internal","retry":"later"`)
	require.NotContains(t, string(ctx.Response.Body()), "the cause")
	require.Contains(t, log.String(), "the cause")
}
