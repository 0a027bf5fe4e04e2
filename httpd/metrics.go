package httpd

import (
	"fmt"
	"io"

	"github.com/VictoriaMetrics/metrics"

	"pact/engine"
	"pact/persistence"
)

// registerTally adds the metrics that are read from the store at each scrape.
// They all come from one commit, so the accounts of a rail always add up.
func registerTally(set *metrics.Set, store persistence.Store, settings *Settings) {
	set.RegisterMetricsWriter(func(w io.Writer) {
		gauge := func(value float64, name string, labels ...any) {
			metrics.WriteGaugeFloat64(w, fmt.Sprintf(name, labels...), value)
		}
		tally, now := store.Tally(), settings.Clock()
		for _, state := range engine.States {
			gauge(float64(tally.Pacts[state]), "pact_pacts{state=%q}", state)
		}
		for _, rail := range settings.Rails {
			const account = "pact_ledger_units{rail=%q,account=%q}"
			book := tally.Books[rail]
			gauge(book.PaidIn.Float64(), account, rail, "paid_in")
			gauge(book.Escrowed.Float64(), account, rail, "escrowed")
			gauge(book.Owed.Float64(), account, rail, "owed")
			gauge(book.PaidOut.Float64(), account, rail, "paid_out")
			gauge(book.Liabilities().Float64(), "pact_liabilities_units{rail=%q}", rail)
		}
		oldestSeconds := func(queue engine.Queue) float64 {
			return persistence.Overdue(store, queue, now).Duration().Seconds()
		}
		pending := func(kind string, count int64, queue engine.Queue) {
			gauge(float64(count), "pact_pending{kind=%q}", kind)
			gauge(oldestSeconds(queue), "pact_pending_oldest_seconds{kind=%q}", kind)
		}
		pending("payouts", tally.Pending.Payouts, engine.QueuePayouts)
		pending("evaluator_jobs", tally.Pending.EvaluatorJobs, engine.QueueVerdicts)
		pending("funding_attempts", tally.Pending.FundingAttempts, engine.QueueAttempts)
		gauge(oldestSeconds(engine.QueueDeadlines), "pact_deadline_overdue_seconds")
		gauge(float64(tally.Pending.BlockedPayouts), "pact_blocked_payouts")
		gauge(float64(store.Referrals()), "pact_referred_disputes")
		gauge(float64(store.LiveReferrals()), "pact_referred_live_disputes")
		gauge(float64(tally.MockBlobBytes), "pact_mock_blob_bytes")
		writable := 0.0
		if store.Health() == nil {
			writable = 1
		}
		gauge(writable, "pact_store_writable")
	})
}
