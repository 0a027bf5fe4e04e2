// Package reconciler brings the books of a held rail up to what its chain shows.
//
// It keeps no state but the transfers that it has read. A transfer is settled once a pact
// has booked it or it has a claim of its own, so any step may be cut off and run again.
package reconciler

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"pact/actors/pacts"
	"pact/actors/payer"
	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
	"pact/persistence"
	"pact/rails"
	"pact/rails/evm/sender"
)

const (
	// margin covers a clock that differs from the chain's, and a transfer that was made before the backup and taken after it.
	margin     wire.Millis = 60 * 60 * 1000
	pageBlocks             = 2000
	// readFor is when a run starts no further page, and tells how far it has come.
	readFor = 10 * time.Second
)

// Reconciler serves one live rail.
type Reconciler struct {
	Rail   wire.Rail
	Store  persistence.Store
	Pacts  *pacts.Registry
	Sender *sender.Sender
	Namer  sender.PaymentNamer
	Log    *slog.Logger

	mutex sync.Mutex
}

// Report says what keeps a rail held.
type Report struct {
	Rail  wire.Rail   `json:"rail"`
	Held  bool        `json:"held"`
	Since wire.Millis `json:"since,omitzero"`
	// BlocksLeft is how many the next run has yet to read.
	BlocksLeft uint64 `json:"blocksLeft,omitzero"`
	Waiting    string `json:"waiting,omitzero"`
	Settled    int    `json:"settled,omitzero"` // transfers
	Unmatched  []Item `json:"unmatched,omitempty"`
	// These two are measured once nothing is unmatched.
	Balance     *money.Total `json:"balance,omitzero"`
	Liabilities *money.Total `json:"liabilities,omitzero"`
	Liftable    bool         `json:"liftable,omitzero"`
	Next        string       `json:"next,omitzero"`
}

// Item is a transfer that the operator must decide.
type Item struct {
	rails.Movement
	Party  wire.PartyID `json:"party,omitzero"` // whom the tag names
	Advice string       `json:"advice"`
}

// Decision is a step of the operator's, taken once the chain is read to its end.
type Decision interface {
	take(ctx context.Context, run *run) error
}

// run is one pass over the transfers since the backup.
type run struct {
	*Reconciler
	hold *persistence.Hold
	all  []rails.Movement
	open []rails.Movement // those of all that are not settled
	// spare is what came in that the backup does not know and no pact has booked, less the payouts of which the same is true.
	spare money.Amount
}

// Run reads on, books what is certain, takes the decision if there is one, and reports what is left.
func (r *Reconciler) Run(ctx context.Context, decision Decision) (Report, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	report := Report{Rail: r.Rail}
	hold, err := r.Store.Hold(r.Rail)
	if hold == nil {
		if err == nil && decision != nil {
			err = fmt.Errorf("the %s rail is not held", r.Rail)
		}
		return report, err
	}
	run := &run{Reconciler: r, hold: hold}
	report.Held, report.Since = true, hold.Since
	if report.BlocksLeft, report.Waiting, err = run.read(ctx); err != nil {
		return report, fmt.Errorf("read the chain of the %s rail: %w; what was read is kept", r.Rail, err)
	}
	if report.Waiting != "" {
		if report.Next = "run `pact reconcile` again"; decision != nil {
			err = errors.New(report.Waiting + "; nothing was decided, so try again")
		}
		return report, err
	}
	if err := run.match(); err != nil {
		return report, err
	}
	if decision != nil {
		if err := decision.take(ctx, run); err != nil {
			return report, err
		}
		if _, lifted := decision.(Lift); lifted {
			return Report{Rail: r.Rail}, nil
		}
		if err := run.match(); err != nil {
			return report, err
		}
	}
	return run.describe(ctx, report)
}

// read stores the transfers up to the confirmed block, a page at a time.
func (r *run) read(ctx context.Context) (blocksLeft uint64, waiting string, _ error) {
	frontier, err := r.Sender.Frontier(ctx)
	if err != nil {
		return 0, "", err
	}
	hold, last := r.hold, frontier.Confirmed
	if hold.Next == 0 {
		if hold.First, err = r.Sender.BlockBefore(ctx, hold.Since-margin, last); err != nil {
			return 0, "", err
		}
		hold.Next = hold.First
	}
	for started := time.Now(); hold.Next <= last; {
		if time.Since(started) > readFor {
			return last + 1 - hold.Next, "the chain is not read to its end yet", nil
		}
		end := min(last, hold.Next+pageBlocks-1)
		movements, err := r.Sender.Movements(ctx, hold.Next, end, last, r.Namer)
		if err != nil {
			return 0, "", err
		}
		rows := make([]persistence.MovementRow, len(movements))
		for i, m := range movements {
			rows[i] = persistence.MovementRow{Block: m.Block, Name: m.ID, Row: wire.MustCanonical(m)}
		}
		if err := r.Store.SaveMovements(r.Rail, rows); err != nil {
			return 0, "", err
		}
		hold.Next = end + 1
		if err := r.Store.SetHold(r.Rail, hold); err != nil {
			return 0, "", err
		}
	}
	rows, err := r.Store.Movements(r.Rail, hold.First)
	r.all = make([]rails.Movement, len(rows))
	for i, row := range rows {
		err = errors.Join(err, json.Unmarshal(row, &r.all[i]))
	}
	if err != nil {
		return 0, "", err
	}
	since, err := r.oldestPayer()
	if err != nil {
		return 0, "", err
	}
	if since < hold.Since {
		first, err := r.Sender.BlockBefore(ctx, since-margin, last)
		if err != nil {
			return 0, "", err
		}
		if first = max(first, 1); first < hold.First { // a Next of 0 means that nothing is read
			hold.First, hold.Next = first, first
			return r.read(ctx)
		}
	}
	return 0, frontier.Unsettled, nil
}

// oldestPayer returns the creation time of the oldest pact that has made a payout which the store does not know.
// That may have spent a transfer of any time in the pact's life, which its sender showed only after the backup.
func (r *run) oldestPayer() (wire.Millis, error) {
	since := r.hold.Since
	for _, m := range r.all {
		p, err := r.pact(m.Pact)
		if err != nil {
			return 0, err
		}
		if p != nil && !slices.ContainsFunc(p.Payouts, func(payout engine.Payout) bool { return payout.SettlementID == m.Settlement }) {
			since = min(since, p.CreatedAt)
		}
	}
	return since, nil
}

func (r *run) describe(ctx context.Context, report Report) (Report, error) {
	report.Settled = len(r.all) - len(r.open)
	for _, m := range r.open {
		item, err := r.advise(m)
		if err != nil {
			return report, err
		}
		report.Unmatched, report.Next = append(report.Unmatched, item), "decide each unmatched transfer, the outgoing first"
	}
	if len(r.open) > 0 {
		return report, nil
	}
	status, err := r.recount(ctx)
	report.Balance, report.Liabilities, report.Liftable = &status.Balance, &status.Liabilities, status.Solvent
	if report.Next = "pact reconcile lift --rail " + string(r.Rail); !status.Solvent {
		report.Next = shortfall(status).Error()
	}
	return report, err
}

func shortfall(status rails.Status) error {
	return fmt.Errorf("the escrow holds %s and owes %s; send it the difference, and acknowledge that transfer", status.Balance, status.Liabilities)
}

func (r *run) recount(ctx context.Context) (rails.Status, error) {
	var owed []wire.SettlementID
	for debt, err := range payer.Debts(r.Store) {
		if err != nil {
			return rails.Status{}, err
		}
		if debt.Rail == r.Rail {
			owed = append(owed, debt.SettlementID)
		}
	}
	return r.Sender.Recount(ctx, owed)
}
