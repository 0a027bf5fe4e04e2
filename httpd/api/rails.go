package api

import (
	"errors"
	"fmt"
	"io"

	"github.com/VictoriaMetrics/metrics"

	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
	"pact/persistence"
)

type railHealth struct {
	Live          bool         `json:"live"`
	Ready         bool         `json:"ready"`
	Held          bool         `json:"held,omitzero"`
	Reason        string       `json:"reason,omitzero"`
	EscrowAccount wire.Address `json:"escrowAccount"`
	Solvency      solvency     `json:"solvency"`

	inFlight int
}

type solvency struct {
	OK          bool        `json:"ok"`
	Balance     money.Total `json:"balance"`
	Liabilities money.Total `json:"liabilities"`
	// These are only for a live rail.
	Reserve    *money.Amount `json:"reserve,omitzero"`
	BudgetLeft *money.Amount `json:"feeBudgetLeft,omitzero"`
	PolledAt   wire.Millis   `json:"polledAt,omitzero"`
}

// railHealth gives a rail's last poll, and so never waits on a network.
func (a *API) railHealth(name wire.Rail, tally *engine.Tally) railHealth {
	rail := a.Funding.Rails[name]
	status := rail.Status(tally.Books[name])
	health := railHealth{
		Live: name.Live(), Ready: true, EscrowAccount: rail.EscrowAccount(), inFlight: status.InFlight,
		Solvency: solvency{OK: status.Solvent, Balance: status.Balance, Liabilities: status.Liabilities, PolledAt: status.PolledAt},
	}
	if err := rail.Ready(); err != nil {
		health.Ready, health.Reason = false, err.Error()
		health.Held = errors.Is(err, persistence.ErrHeld)
	}
	if name.Live() {
		health.Solvency.Reserve, health.Solvency.BudgetLeft = new(max(status.Reserve, 0)), new(max(status.BudgetLeft, 0))
	}
	return health
}

// treasuryReady gates nothing: forfeits stay owed until the treasury binds an address.
func (a *API) treasuryReady(rail wire.Rail) bool {
	if !rail.Live() {
		return true
	}
	address, err := a.Store.Address(rail, a.Policy.Treasury)
	return err == nil && address != ""
}

// WriteRailMetrics writes what /health says of each rail.
func (a *API) WriteRailMetrics(w io.Writer) {
	tally := a.Store.Tally()
	for name := range a.Funding.Rails {
		gauge := func(metric string, value float64) {
			metrics.WriteGaugeFloat64(w, fmt.Sprintf("pact_rail_%s{rail=%q}", metric, name), value)
		}
		flag := func(metric string, set bool) { gauge(metric, map[bool]float64{true: 1}[set]) }
		health := a.railHealth(name, tally)
		flag("live", health.Live)
		flag("ready", health.Ready)
		flag("held", health.Held)
		flag("solvent", health.Solvency.OK)
		flag("treasury_ready", a.treasuryReady(name))
		gauge("balance_units", health.Solvency.Balance.Float64())
		if health.Live {
			gauge("reserve_units", float64(*health.Solvency.Reserve))
			gauge("fee_budget_left_units", float64(*health.Solvency.BudgetLeft))
			gauge("transactions_in_flight", float64(health.inFlight))
			gauge("polled_timestamp_seconds", health.Solvency.PolledAt.Duration().Seconds())
		}
	}
}
