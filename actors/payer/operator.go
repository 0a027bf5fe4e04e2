package payer

import (
	"iter"
	"math"
	"slices"

	"pact/engine"
	"pact/engine/refusal"
	"pact/engine/wire"
	"pact/persistence"
)

// Debt is a payout that is pending or blocked.
type Debt struct {
	Pact wire.PactID `json:"pact"`
	Rail wire.Rail   `json:"rail"`
	engine.Payout
}

// Debts yields what every rail still owes, the blocked payouts first.
func Debts(store persistence.Store) iter.Seq2[Debt, error] {
	return func(yield func(Debt, error) bool) {
		_ = eachDebt(store, engine.QueueBlocked, engine.Blocked, yield) && eachDebt(store, engine.QueuePayouts, engine.Pending, yield)
	}
}

func eachDebt(store persistence.Store, queue engine.Queue, status engine.PayoutStatus, yield func(Debt, error) bool) bool {
	for ticket, err := range persistence.EachDue(store, queue, math.MaxInt64) {
		var snapshot *persistence.Snapshot
		if err == nil {
			snapshot, err = store.Load(ticket.Pact)
		}
		if err != nil {
			yield(Debt{}, err)
			return false
		}
		for _, payout := range snapshot.Pact.Payouts {
			if payout.Status == status && !yield(Debt{ticket.Pact, snapshot.Pact.Rail, payout}, nil) {
				return false
			}
		}
	}
	return true
}

// Retry makes a blocked payout pending again. The rail's journal keeps it from being sent twice.
func (p *Payer) Retry(pact wire.PactID, settlement wire.SettlementID) error {
	snapshot, err := p.registry.Read(pact)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(snapshot.Pact.Payouts, func(p engine.Payout) bool { return p.SettlementID == settlement && p.Status == engine.Blocked }) {
		return refusal.New(refusal.Invalid, "pact %s has no blocked payout %s", pact, settlement)
	}
	_, err = p.registry.Report(pact, engine.PayoutReports{{SettlementID: settlement, Status: engine.Pending}})
	return err
}
