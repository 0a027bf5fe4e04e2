package httpd

import (
	"errors"
	"io"

	"github.com/VictoriaMetrics/metrics"

	"pact/actors/stream"
	"pact/actors/supervise"
	rules "pact/engine/stream"
	"pact/httpd/api"
)

func (s *Server) startStream(system *supervise.System, handlers *api.API) (err error) {
	budget := rules.Budget{PerPublisher: s.settings.StreamPublisherBudget, Total: s.settings.StreamBudget}
	if budget.PerPublisher < 0 || budget.Total < 0 {
		return errors.New("PACT_STREAM_BUDGET and PACT_STREAM_PUBLISHER_BUDGET must be numbers of bytes, 0 or more")
	}
	if handlers.Stream, err = stream.Start(system, handlers.Store, s.settings.Clock, budget); err != nil {
		return err
	}
	s.onStop(handlers.Stream.Stop)
	s.metrics.RegisterMetricsWriter(func(w io.Writer) {
		metrics.WriteGaugeFloat64(w, "pact_stream_parked_pulls", float64(handlers.Stream.Parked()))
		if totals, err := handlers.Store.EventTotals(); err == nil {
			metrics.WriteGaugeFloat64(w, "pact_stream_events", float64(totals.Count))
			metrics.WriteGaugeFloat64(w, "pact_stream_bytes", float64(totals.Cost))
		}
	})
	return nil
}
