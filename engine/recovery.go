package engine

import (
	"cmp"
	"slices"

	"pact/engine/ledger"
	"pact/engine/money"
	"pact/engine/refusal"
	"pact/engine/wire"
)

// Recovered is money that moved, or is to move, by steps which a restore from a backup has lost.
type Recovered struct {
	Amount    money.Amount `json:"amount"`
	Diverted  bool         `json:"diverted,omitzero"`
	Party     wire.PartyID `json:"party"`
	Reference string       `json:"reference,omitzero"`
}

// Recovery ends a pact by what the chain shows. All that the pact holds and the Deposits must be either Paid or Owed.
// Of a pact that has ended already, it replaces the payouts that are Recallable.
type Recovery struct {
	Deposits []Recovered `json:"deposits,omitempty"`
	Owed     []Recovered `json:"owed,omitempty"`
	Paid     []Recovered `json:"paid"`
}

// Recallable reports whether a Recovery replaces the payout.
func (p *Pact) Recallable(payout Payout) bool {
	return p.State.Ended() && payout.Status.Owed() && !payout.Withdrawal
}

// Recoverable is the money that a Recovery must account for.
func (p *Pact) Recoverable() (held money.Amount) {
	for _, payout := range p.Payouts {
		if p.Recallable(payout) {
			held += payout.Amount
		}
	}
	if !p.State.Ended() {
		for _, party := range p.Parties {
			held += party.PaidPot + party.PaidBond
		}
	}
	return held
}

// Frozen returns the time for a step that must let no deadline pass.
func (p *Pact) Frozen(now wire.Millis) wire.Millis {
	if name, at := p.Deadline(); name != "" {
		return min(now, at-1)
	}
	return now
}

func (r Recovery) check(p *Pact) error {
	if !p.Rail.Live() || len(r.Paid) == 0 {
		return refusal.New(refusal.Invalid, "only a pact on a live rail that has paid out can be closed by the chain")
	}
	in, out := money.TotalOf(p.Recoverable()), money.Total{}
	for i, part := range slices.Concat(r.Deposits, r.Paid, r.Owed) {
		if part.Amount <= 0 || part.Amount > money.Max {
			return refusal.New(refusal.Invalid, "each part needs an amount from 1 unit to %s", money.Max)
		}
		if err := part.Party.Check(); err != nil {
			return refusal.New(refusal.Invalid, "the party %q %v", part.Party, err)
		}
		if i < len(r.Deposits) {
			in = in.Plus(money.TotalOf(part.Amount))
		} else {
			out = out.Plus(money.TotalOf(part.Amount))
		}
	}
	if in != out {
		return refusal.New(refusal.Invalid, "the pact's money and the deposits make %s, but what was paid and what is owed make %s", in, out)
	}
	for i, owed := range r.Owed {
		known := func(other Recovered) bool { return other.Party == owed.Party }
		if slices.ContainsFunc(r.Owed[:i], known) {
			return refusal.New(refusal.Invalid, "%s is owed twice", owed.Party)
		}
	}
	for i, paid := range r.Paid {
		if slices.ContainsFunc(r.Paid[:i], func(other Recovered) bool { return other.Reference == paid.Reference }) {
			return refusal.New(refusal.Invalid, "the transfer %s is named twice", paid.Reference)
		}
		if err := p.needUnbooked(paid); err != nil {
			return err
		}
	}
	return nil
}

// HasPaid reports whether the transfer is booked as one of the pact's payouts.
func (p *Pact) HasPaid(reference string) bool {
	return slices.ContainsFunc(p.Payouts, func(payout Payout) bool { return !payout.Status.Owed() && payout.Reference == reference })
}

func (p *Pact) needUnbooked(paid Recovered) error {
	if paid.Reference == "" || p.HasPaid(paid.Reference) {
		return refusal.New(refusal.Invalid, "the transfer %q is booked already, or has no name", paid.Reference)
	}
	return nil
}

func (r Recovery) apply(s *step) error {
	if err := r.check(s.Pact); err != nil {
		return err
	}
	s.recordFact(fact{Fact: factRecovered, Recovery: &r})
	for _, payout := range s.Payouts {
		if s.Recallable(payout) {
			s.post(ledger.Recalled, payout.Party, payout.Amount, "")
		}
	}
	s.Payouts = slices.DeleteFunc(s.Payouts, s.Recallable)
	if !s.State.Ended() {
		if s.State == Created {
			s.releaseReservations()
		}
		for _, party := range s.Parties {
			s.post(ledger.Pooled, party.Party, party.PaidPot+party.PaidBond, "")
		}
		s.StateNonce++
		s.State, s.Settlement, s.ClosedAt = Settled, Settlement{Reason: ReasonRecovered}, s.now
	}
	for _, deposit := range r.Deposits {
		s.post(ledger.Deposit, deposit.Party, deposit.Amount, deposit.Reference)
		s.post(ledger.Pooled, deposit.Party, deposit.Amount, "")
	}
	for _, paid := range r.Paid {
		s.post(ledger.Share, paid.Party, paid.Amount, "")
		s.bookPaid(paid)
	}
	for _, owed := range r.Owed {
		s.post(ledger.Share, owed.Party, owed.Amount, "")
		s.owe(owed.Party, owed.Amount)
	}
	s.noteOwed()
	return nil
}

// bookPaid gives the payout an id of its own: the one on chain derives from a lost entry, whose number will be used again.
func (s *step) bookPaid(paid Recovered) {
	id, status := wire.Sum(slices.Concat(s.ID[:], []byte("recovered "+paid.Reference))), Paid
	if paid.Diverted {
		status = Diverted
	}
	s.Payouts = append(s.Payouts, Payout{SettlementID: wire.SettlementID(id[:]), Party: paid.Party, Amount: paid.Amount, Status: status, Reference: paid.Reference})
	s.post(ledger.Payout, paid.Party, paid.Amount, paid.Reference)
}

// RecoveredWithdrawal books that a party has had its whole stake back. The pact stays open.
type RecoveredWithdrawal Recovered

// Fits reports whether the party could have withdrawn just that.
func (w RecoveredWithdrawal) Fits(p *Pact) bool {
	party := p.Party(w.Party)
	return p.Rail.Live() && p.State == Created && party != nil && w.Amount > 0 && party.PaidPot+party.PaidBond == w.Amount
}

func (w RecoveredWithdrawal) apply(s *step) error {
	var misfit error
	if !w.Fits(s.Pact) {
		misfit = s.conflict("%s has no stake of %s to withdraw", w.Party, w.Amount)
	}
	if err := cmp.Or(misfit, s.needUnbooked(Recovered(w))); err != nil {
		return err
	}
	s.StateNonce++
	s.recordFact(fact{Fact: factWithdrawalRecovered, Withdrawal: &w})
	funder := s.funder(w.Party)
	funder.OldestNonce = s.StateNonce
	s.setFunder(funder)
	s.vacate(w.Party)
	s.post(ledger.Refund, w.Party, w.Amount, "")
	s.bookPaid(Recovered(w))
	s.Payouts[len(s.Payouts)-1].Withdrawal = true
	return nil
}

// maxLostEntries bounds the search for the entry that made a payout.
const maxLostEntries = 2048

// Recipient returns whose payout a settlement id names, among the pact's parties and payees, its treasury and others. It is "" if none fits.
func (p *Pact) Recipient(settlement wire.SettlementID, others ...wire.PartyID) wire.PartyID {
	candidates := append(slices.Clone(others), p.ArbitrationFeeRecipient)
	for _, party := range p.Parties {
		candidates = append(candidates, party.Party)
	}
	for _, payout := range p.Payouts {
		candidates = append(candidates, payout.Party)
	}
	slices.Sort(candidates)
	candidates = slices.Compact(candidates)
	for seq := range p.Version + maxLostEntries {
		for _, party := range candidates {
			if p.settlementID(seq, party) == settlement {
				return party
			}
		}
	}
	return ""
}

// ReturnArrival sends money that no pact has taken back to its sender, through any pact of its rail.
func ReturnArrival(party wire.PartyID, arrival Arrival) Input {
	return returnedTransfer{party: party, Arrival: arrival}
}
