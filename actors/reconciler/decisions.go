package reconciler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
	"pact/rails"
)

func (r *run) find(id string) (rails.Movement, error) {
	if i := slices.IndexFunc(r.open, func(m rails.Movement) bool { return m.ID == id }); i >= 0 {
		return r.open[i], nil
	}
	return rails.Movement{}, fmt.Errorf("the %s rail has no unmatched transfer %q; see `pact reconcile`", r.Rail, id)
}

func (r *run) findDeposit(id string) (rails.Movement, error) {
	m, err := r.find(id)
	if m.Outgoing {
		err = fmt.Errorf("the transfer %s left the escrow, so it is no deposit", id)
	}
	return m, err
}

func (r *run) needPact(id wire.PactID) (*engine.Pact, error) {
	p, err := r.pact(id)
	if p == nil && err == nil {
		err = fmt.Errorf("this data folder has no pact %s on the %s rail", id, r.Rail)
	}
	return p, err
}

// Acknowledge leaves transfers out of the books.
type Acknowledge struct {
	IDs []string `json:"ids"`
}

func (a Acknowledge) take(_ context.Context, r *run) error {
	var named []rails.Movement
	for _, id := range slices.Compact(slices.Sorted(slices.Values(a.IDs))) {
		m, err := r.find(id)
		if err != nil {
			return err
		}
		named = append(named, m)
	}
	// A pact that still holds money would pay it again, unless what it paid was other money.
	unused := slices.Clone(named)
	slices.SortFunc(named, func(a, b rails.Movement) int { return cmp.Compare(a.Block, b.Block) })
	for _, m := range named {
		p, err := r.pact(m.Pact)
		if err != nil {
			return err
		}
		if p == nil || p.Recoverable() == 0 {
			continue
		}
		i := slices.IndexFunc(unused, func(in rails.Movement) bool { return sentBack(in, m) })
		if i < 0 {
			return fmt.Errorf("the pact %s made the payout %s, and would pay again: close it, or name with it the deposit that it only sent back", p.ID, m.ID)
		}
		unused = slices.Delete(unused, i, i+1)
	}
	claims, err := r.claims(wire.PactID{}, nil, named...)
	if err == nil {
		err = r.Store.Spend(r.Rail, claims)
	}
	if err == nil {
		r.Log.Warn("the operator has acknowledged transfers", "rail", r.Rail, "ids", a.IDs)
	}
	return err
}

// Close ends a pact by all of its unmatched payouts.
type Close struct {
	Pact     wire.PactID                   `json:"pact"`
	Deposits map[string]wire.PartyID       `json:"deposits"` // who paid each that funded the pact since
	Owed     map[wire.PartyID]money.Amount `json:"owed"`
}

func (c Close) take(_ context.Context, r *run) error {
	p, err := r.needPact(c.Pact)
	if err != nil {
		return err
	}
	for _, payout := range slices.DeleteFunc(slices.Clone(p.Payouts), func(payout engine.Payout) bool { return !p.Recallable(payout) }) {
		if signed, err := r.Sender.Signed(payout.SettlementID); signed || err != nil {
			return cmp.Or(err, fmt.Errorf("this server has signed the payout %s already, so it cannot be called back", payout.SettlementID))
		}
	}
	var recovery engine.Recovery
	var deposits []rails.Movement
	for _, id := range slices.Sorted(maps.Keys(c.Deposits)) {
		m, err := r.findDeposit(id)
		if err != nil {
			return err
		}
		deposits = append(deposits, m)
		recovery.Deposits = append(recovery.Deposits, engine.Recovered{Party: c.Deposits[id], Amount: m.Amount, Reference: m.Reference})
	}
	creditors := slices.Sorted(maps.Keys(c.Owed))
	for _, party := range creditors {
		recovery.Owed = append(recovery.Owed, engine.Recovered{Party: party, Amount: c.Owed[party]})
	}
	paid := slices.DeleteFunc(slices.Clone(r.open), func(m rails.Movement) bool { return m.Pact != c.Pact })
	recovery.Paid = recovered(p, paid, slices.AppendSeq(creditors, maps.Values(c.Deposits))...)
	for i := range recovery.Paid { // the ledger needs a party, also for one who joined since and is not named
		recovery.Paid[i].Party = cmp.Or(recovery.Paid[i].Party, p.ArbitrationFeeRecipient)
	}
	claims, err := r.claims(p.ID, c.Deposits, deposits...)
	if err == nil {
		_, err = r.Pacts.Recover(p.ID, recovery, claims...)
	}
	return err
}

// Return sends a deposit back to its sender once the hold is lifted. It is booked in the pact Via, for Party or else the treasury.
type Return struct {
	ID    string       `json:"id"`
	Via   wire.PactID  `json:"via"`
	Party wire.PartyID `json:"party,omitzero"`
}

func (b Return) take(_ context.Context, r *run) error {
	m, err := r.findDeposit(b.ID)
	if err != nil {
		return err
	}
	p, err := r.needPact(b.Via)
	switch {
	case err != nil:
		return err
	case slices.ContainsFunc(r.open, func(m rails.Movement) bool { return m.Outgoing }):
		return errors.New("decide the outgoing transfers first, since one of them may have paid this money out")
	case m.Amount > r.spare:
		return fmt.Errorf("of the unbooked deposits only %s has not been paid out since, so this one of %s cannot go back", max(r.spare, 0), m.Amount)
	}
	party := cmp.Or(b.Party, p.ArbitrationFeeRecipient)
	if err := party.Check(); err != nil {
		return fmt.Errorf("the party %q %w", party, err)
	}
	claims, err := r.claims(p.ID, map[string]wire.PartyID{m.ID: party}, m)
	if err == nil {
		_, err = r.Pacts.Recover(p.ID, engine.ReturnArrival(party, engine.Arrival{Sender: m.Address, Amount: m.Amount, Reference: m.Reference}), claims...)
	}
	return err
}

// Lift ends the hold, if nothing is left and the escrow covers its debts.
type Lift struct{}

func (Lift) take(ctx context.Context, r *run) error {
	if len(r.open) > 0 {
		return fmt.Errorf("%d transfers are unmatched; see `pact reconcile`", len(r.open))
	}
	status, err := r.recount(ctx)
	if err != nil {
		return err
	}
	if !status.Solvent {
		return shortfall(status)
	}
	if err := r.Pacts.EndOutage(r.Rail, r.hold.Since); err != nil {
		return err
	}
	if err := r.Store.SetHold(r.Rail, nil); err != nil {
		return err
	}
	r.Log.Warn("the operator has lifted the hold", "rail", r.Rail)
	return nil
}
