package engine

import (
	"pact/engine/money"
	"pact/engine/refusal"
	"pact/engine/wire"
)

// Outlook is what one party pays, and what it can get back.
type Outlook struct {
	Party    wire.PartyID `json:"party"`
	Pays     money.Money  `json:"pays"`
	Outcomes []Outcome    `json:"outcomes"`
}

// Outcome bounds what the party receives, its bond included, under one ending.
type Outcome struct {
	State     State       `json:"state"`
	Reason    Reason      `json:"reason"`
	Objection Ruling      `json:"objection,omitzero"`
	Best      money.Money `json:"best"`
	Worst     money.Money `json:"worst"`
}

// Outlook lists the endings that the pact can still reach, or the one that it
// did. For a party that has not funded yet, it assumes that it will.
func (p *Pact) Outlook(id wire.PartyID) (Outlook, error) {
	place := p.placeFor(id)
	if place.Party == "" || p.State != Created && p.position(id) < 0 {
		return Outlook{}, refusal.Field("party", "is not a party of this pact and cannot join it")
	}
	if p.State.Ended() {
		return p.hindsight(place), nil
	}
	outlook := Outlook{Party: id, Pays: money.Units(place.Stake())}
	add := func(state State, reason Reason, ruling Ruling, worst, best money.Amount) {
		outlook.Outcomes = append(outlook.Outcomes, Outcome{state, reason, ruling, money.Units(best), money.Units(worst)})
	}
	refunded := func(reason Reason) { add(Cancelled, reason, "", place.Stake(), place.Stake()) }
	bond, pot := place.Bond.Amount, p.largestPot()
	least, most := money.Amount(0), pot
	if p.Proposal != nil {
		least = p.splitPot(p.Proposal.Distribution)[p.position(id)]
		most = least
	}

	if p.State == Created {
		refunded(ReasonUnfunded)
	}
	if p.Proposal == nil {
		refunded(ReasonUndelivered)
	}
	if p.State != Disputed {
		refunded(ReasonMutual)
	}
	if p.places() == 1 { // there is no one to object, so a proposal settles at once
		add(Settled, ReasonCosigned, "", pot+bond, pot+bond)
		return outlook, nil
	}
	if p.State != Disputed {
		add(Settled, ReasonCosigned, "", least+bond, most+bond)
		add(Settled, ReasonSilence, "", least+bond, most+bond)
	}
	for _, ruling := range []Ruling{Rejected, Upheld, Split} {
		leastLost, mostLost := p.forfeitRange(place, ruling)
		if ruling == Rejected {
			add(Settled, ReasonVerdict, ruling, least+bond-mostLost, most+bond-leastLost)
		} else {
			add(Settled, ReasonVerdict, ruling, bond-mostLost, pot+bond-leastLost)
		}
	}
	if p.Evaluator.OnFailure == FailToProposal {
		add(Settled, ReasonNoVerdict, "", least+bond, most+bond)
	} else {
		refunded(ReasonNoVerdict)
	}
	return outlook, nil
}

// places is the most parties that the pact can still have.
func (p *Pact) places() int {
	if p.State == Created {
		return p.Memory.Named + p.OpenSlots.Count
	}
	return len(p.Parties)
}

// largestPot is the pot if every place that is still open gets funded.
func (p *Pact) largestPot() money.Amount {
	if p.State != Created {
		return p.Pot()
	}
	pot := p.OpenSlots.Deposit.Amount * money.Amount(p.OpenSlots.Count)
	for _, party := range p.Parties[:p.Memory.Named] {
		pot += party.Deposit.Amount
	}
	return pot
}

// forfeitRange bounds what a ruling takes, over the roles that the party can still have in a dispute.
func (p *Pact) forfeitRange(place Party, ruling Ruling) (least, most money.Amount) {
	id, bond := place.Party, place.Bond.Amount
	least = bond
	role := func(possible, proposed, objected bool) {
		if lost := forfeit(bond, ruling, proposed, objected); possible {
			least, most = min(least, lost), max(most, lost)
		}
	}
	places := p.places()
	// A dispute needs a proposer and an objector, so only a third party can stand by.
	if p.Proposal == nil {
		role(p.mayPropose(id), true, false)
		role(p.Proposer != id, false, true)
		role(p.Proposer != id && places > 2, false, false)
	} else {
		role(p.Proposal.By == id, true, false)
		role(p.objected(id) || p.mayAnswer(id), false, true)
		role(p.Proposal.By != id && !p.objected(id) && places > 2, false, false)
	}
	return least, most
}

// hindsight is the outlook of an ended pact.
func (p *Pact) hindsight(place Party) Outlook {
	award, ruling := Award{Refund: true}, Ruling("")
	if p.Verdict != nil {
		award, ruling = p.Verdict.Distribution, p.Verdict.Objection
	}
	if p.State == Settled && p.Proposal != nil && (p.Verdict == nil || ruling == Rejected) {
		award = Award{Shares: p.Proposal.Distribution}
	}
	got := place.PaidPot
	if !award.Refund {
		got = p.splitPot(award.Shares)[p.position(place.Party)]
	}
	got += place.PaidBond - forfeit(place.PaidBond, ruling, p.Proposal != nil && p.Proposal.By == place.Party, p.objected(place.Party))
	if p.Settlement.Reason == ReasonRecovered {
		got = 0
		for _, payout := range p.Payouts {
			if payout.Party == place.Party && !payout.Withdrawal {
				got += payout.Amount
			}
		}
	}
	return Outlook{
		Party: place.Party, Pays: money.Units(place.PaidPot + place.PaidBond),
		Outcomes: []Outcome{{p.State, p.Settlement.Reason, ruling, money.Units(got), money.Units(got)}},
	}
}
