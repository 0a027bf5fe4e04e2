package engine

import (
	"pact/engine/ledger"
	"pact/engine/money"
)

func (s *step) cancel(reason Reason) {
	if s.State == Created {
		s.releaseReservations()
	}
	s.end(Cancelled, reason, Award{Refund: true}, "")
}

func (s *step) settleAsProposed(reason Reason) {
	s.end(Settled, reason, Award{Shares: s.Proposal.Distribution}, "")
}

// end empties the escrow into payouts, one for each recipient. ruling is "" when there is no verdict.
func (s *step) end(state State, reason Reason, award Award, ruling Ruling) {
	s.State, s.Settlement, s.ClosedAt = state, Settlement{Reason: reason}, s.now

	var shares []money.Amount
	if !award.Refund {
		shares = s.splitPot(award.Shares)
	}
	var fee money.Amount
	due := make([]money.Amount, len(s.Parties))
	for i, party := range s.Parties {
		lost := forfeit(party.PaidBond, ruling, ruling != "" && s.Proposal.By == party.Party, s.objected(party.Party))
		fee += lost
		due[i] = party.PaidBond - lost
		s.post(ledger.Forfeit, party.Party, lost, "")
		if award.Refund {
			due[i] += party.PaidPot
			s.post(ledger.Refund, party.Party, due[i], "")
			continue
		}
		s.post(ledger.Refund, party.Party, due[i], "")
		s.post(ledger.Pooled, party.Party, party.PaidPot, "")
		s.post(ledger.Share, party.Party, shares[i], "")
		due[i] += shares[i]
	}

	s.post(ledger.Fee, s.ArbitrationFeeRecipient, fee, "")
	if i := s.position(s.ArbitrationFeeRecipient); i >= 0 {
		due[i], fee = due[i]+fee, 0
	}
	for i, party := range s.Parties {
		s.owe(party.Party, due[i])
	}
	s.owe(s.ArbitrationFeeRecipient, fee)
}

// splitPot returns each party's part of the pot, in the pact's order.
func (p *Pact) splitPot(shares []Share) []money.Amount {
	ordered := make([]money.BasisPoints, len(p.Parties))
	for _, share := range shares {
		ordered[p.position(share.Party)] = share.BP
	}
	return money.Split(p.Pot(), ordered)
}

// forfeit is the part of a bond that a ruling takes.
func forfeit(bond money.Amount, ruling Ruling, proposed, objected bool) money.Amount {
	switch {
	case ruling == Rejected && objected, ruling == Upheld && proposed:
		return bond
	case ruling == Split && (objected || proposed):
		return bond / 2
	default:
		return 0
	}
}
