package reconciler

import (
	"errors"
	"fmt"
	"slices"

	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
	"pact/persistence"
	"pact/rails"
)

// ownClaim is the claim that marks a transfer as settled by a reconciliation. It names no pact if it was only acknowledged.
func ownClaim(m rails.Movement) wire.PaymentID { return wire.PaymentID("reconciled/" + m.ID) }

// pact returns nil for one that the store does not know on this rail.
func (r *run) pact(id wire.PactID) (*engine.Pact, error) {
	snapshot, err := r.Pacts.Read(id)
	if errors.Is(err, engine.ErrNoPact) || err == nil && snapshot.Pact.Rail != r.Rail {
		return nil, nil
	}
	return snapshot.State(), err
}

// match books what leaves no doubt, and finds the transfers that are still open.
func (r *run) match() (err error) {
	r.open, r.spare = nil, 0
	for _, m := range r.all { // in the order of the chain, so a payment comes before its refund
		claim, err := r.Store.Claim(r.Rail, ownClaim(m))
		booked := claim != nil && claim.Pact != wire.PactID{}
		switch {
		case err != nil || claim != nil:
		case m.Outgoing:
			booked, err = r.matchPayout(m)
		default:
			booked, err = r.matchPayment(m)
		}
		switch {
		case err != nil:
			return fmt.Errorf("transfer %s: %w", m.Reference, err)
		case booked:
			continue
		case claim == nil:
			r.open = append(r.open, m)
		}
		if !m.Outgoing {
			r.spare += m.Amount
		} else if m.Tagged() {
			r.spare -= m.Amount
		}
	}
	byPact := map[wire.PactID][]rails.Movement{}
	for _, m := range r.open {
		if m.Tagged() {
			byPact[m.Pact] = append(byPact[m.Pact], m)
		}
	}
	progress := false
	for id, paid := range byPact {
		booked, err := r.matchLostSteps(id, paid)
		if err != nil {
			return fmt.Errorf("pact %s: %w", id, err)
		}
		progress = progress || booked
	}
	if progress {
		return r.match()
	}
	return nil
}

// matchPayment knows a transfer by its claim, and confirms the attempt that waits for it.
func (r *run) matchPayment(m rails.Movement) (booked bool, _ error) {
	claim, err := r.Store.Claim(r.Rail, m.Payment)
	if claim == nil {
		return false, err
	}
	p, err := r.pact(claim.Pact)
	if p == nil {
		return false, err
	}
	if p.Returned(engine.Origin{Sender: m.Address, Reference: m.Reference}) ||
		slices.ContainsFunc(p.Memory.Receipts, func(receipt engine.Receipt) bool { return receipt.Reference == m.Reference }) {
		return true, nil
	}
	attempt := p.Attempt(claim.Party)
	if attempt == nil || attempt.Seq != claim.Attempt || attempt.Deposit+attempt.Bond != m.Amount {
		return false, nil
	}
	_, err = r.Pacts.Recover(p.ID, engine.PaymentConfirmed{Party: claim.Party, Attempt: attempt.Seq, Reference: m.Reference})
	return true, err
}

// matchPayout knows a transfer by its tag.
func (r *run) matchPayout(m rails.Movement) (booked bool, _ error) {
	p, err := r.pact(m.Pact)
	if p == nil || p.HasPaid(m.Reference) {
		return p != nil, err
	}
	for _, payout := range p.Payouts {
		if payout.SettlementID == m.Settlement && payout.Amount == m.Amount && payout.Status.Owed() {
			return true, r.bookAs(payout, m)
		}
	}
	return false, nil
}

func (r *run) bookAs(payout engine.Payout, m rails.Movement) error {
	if err := r.Sender.Adopt(payout.SettlementID, m); err != nil {
		return err
	}
	report := engine.PayoutReport{SettlementID: payout.SettlementID, Status: engine.Paid, Reference: m.Reference}
	if m.Diverted {
		report.Status = engine.Diverted
	}
	_, err := r.Pacts.Recover(m.Pact, engine.PayoutReports{report})
	return err
}

// matchLostSteps explains a pact's payouts whose history entries the backup lacks, if only one story fits.
func (r *run) matchLostSteps(id wire.PactID, paid []rails.Movement) (booked bool, _ error) {
	p, err := r.pact(id)
	if p == nil {
		return false, err
	}
	parts := recovered(p, paid)
	// The same debt under another entry's number, as when a late payment was confirmed here and there.
	for i, part := range parts {
		for _, payout := range p.Payouts {
			if !payout.Status.Owed() || payout.Returns != nil || payout.Party != part.Party || payout.Amount != part.Amount {
				continue
			}
			if signed, err := r.Sender.Signed(payout.SettlementID); err != nil {
				return false, err
			} else if !signed {
				return true, r.bookAs(payout, paid[i])
			}
		}
	}
	var sum money.Amount
	withdrawals, named := true, true
	for i, part := range parts {
		sum, named = sum+part.Amount, named && part.Party != ""
		again := slices.ContainsFunc(parts[:i], func(other engine.Recovered) bool { return other.Party == part.Party })
		withdrawals = withdrawals && !again && engine.RecoveredWithdrawal(part).Fits(p)
	}
	switch {
	case withdrawals: // Had it been an ending, each would have just the same.
		_, err = r.Pacts.Recover(id, engine.RecoveredWithdrawal(parts[0]))
		return true, err
	case p.State == engine.Created || p.State.Ended() || !named || sum != p.Recoverable():
		return false, nil
	case slices.ContainsFunc(paid, func(m rails.Movement) bool { return r.twin(m) != nil }):
		return false, nil
	}
	_, err = r.Pacts.Recover(id, engine.Recovery{Paid: parts})
	return true, err
}

func recovered(p *engine.Pact, paid []rails.Movement, others ...wire.PartyID) (parts []engine.Recovered) {
	for _, m := range paid {
		parts = append(parts, engine.Recovered{Party: p.Recipient(m.Settlement, others...), Amount: m.Amount, Reference: m.Reference, Diverted: m.Diverted})
	}
	return parts
}

// twin returns an open deposit that a payout may only have sent back, or nil.
func (r *run) twin(out rails.Movement) *rails.Movement {
	if i := slices.IndexFunc(r.open, func(in rails.Movement) bool { return sentBack(in, out) }); i >= 0 {
		return &r.open[i]
	}
	return nil
}

func sentBack(in, out rails.Movement) bool {
	return !in.Outgoing && in.Address == out.Address && in.Amount == out.Amount && in.Block <= out.Block
}

// claims settles transfers, and spends the payments among them, so that no pact can take one afterwards.
// Those that a pact books are for a party each, by their ids.
func (r *run) claims(pact wire.PactID, parties map[string]wire.PartyID, movements ...rails.Movement) (claims []persistence.Claim, _ error) {
	for _, m := range movements {
		claims = append(claims, persistence.Claim{Payment: ownClaim(m), Pact: pact, Party: parties[m.ID]})
		taken, err := r.Store.Claim(r.Rail, m.Payment)
		if err != nil {
			return nil, err
		}
		if m.Payment != "" && taken == nil && !slices.ContainsFunc(claims, func(c persistence.Claim) bool { return c.Payment == m.Payment }) {
			claims = append(claims, persistence.Claim{Payment: m.Payment})
		}
	}
	return claims, nil
}

func (r *run) advise(m rails.Movement) (Item, error) {
	item := Item{Movement: m}
	p, err := r.pact(m.Pact)
	switch {
	case !m.Outgoing:
		item.Advice = fmt.Sprintf("No pact in the backup took this money. If it is your own reserve, or has been paid out since, run `pact reconcile ack %[1]s`. "+
			"If a pact that you close paid it out, add `--deposit %[1]s=PARTY` there. Otherwise run `pact reconcile return %[1]s --via PACT`.", m.ID)
	case !m.Tagged():
		item.Advice = fmt.Sprintf("No server sent this. If you did, run `pact reconcile ack %s`. If not, someone else has the escrow key.", m.ID)
	case p == nil:
		item.Advice = fmt.Sprintf("The backup never knew this pact. Run `pact reconcile ack %s`, and add the ids of the deposits that paid for it.", m.ID)
	default:
		item.Party = p.Recipient(m.Settlement)
		item.Advice = fmt.Sprintf("The pact is %s here, and holds %s. If it has ended since, run `pact reconcile close %s`, with `--owe PARTY=AMOUNT` for what is not paid yet.",
			p.State, p.Recoverable(), p.ID)
		if twin := r.twin(m); twin != nil {
			item.Advice += fmt.Sprintf(" If this only sent back a deposit made since, run `pact reconcile ack %s %s`.", m.ID, twin.ID)
		}
	}
	return item, err
}
