package explorer

import (
	"cmp"
	"slices"

	"pact/engine/money"
	"pact/engine/wire"
)

// maxFlows is how many boxes a side of a pact has. The last stands for all that do not fit.
const maxFlows = 4

// flow is money between a pact and one party, or several.
type flow struct {
	party  wire.PartyID
	others int // set instead of party
	amount money.Amount
	// expected marks money that has yet to move, and may never.
	expected bool
}

func (s summary) inflows() (flows []flow) {
	for _, party := range s.Parties {
		if party.Confirmed {
			flows = append(flows, flow{party: party.Party, amount: party.PaidPot + party.PaidBond})
		} else if !s.State.Ended() {
			flows = append(flows, flow{party: party.Party, amount: party.Stake(), expected: true})
		}
	}
	return largest(flows)
}

// outflows is the payouts of an ended pact, or else what its proposal would give, bonds included.
func (s summary) outflows() (flows []flow) {
	if s.State.Ended() {
		places := map[wire.PartyID]int{}
		for _, payout := range s.Payouts {
			if payout.Withdrawal || payout.Returns != nil {
				continue // the way in is not drawn either
			}
			if _, seen := places[payout.Party]; !seen {
				places[payout.Party] = len(flows)
				flows = append(flows, flow{party: payout.Party})
			}
			flows[places[payout.Party]].amount += payout.Amount
		}
		return largest(flows)
	}
	if len(s.Proposal.Distribution) == 0 {
		return nil
	}
	proposed := map[wire.PartyID]money.BasisPoints{}
	for _, share := range s.Proposal.Distribution {
		proposed[share.Party] = share.BP
	}
	var pot money.Amount
	shares := make([]money.BasisPoints, len(s.Parties))
	for i, party := range s.Parties {
		pot, shares[i] = pot+party.PaidPot, proposed[party.Party]
	}
	for i, part := range money.Split(pot, shares) {
		flows = append(flows, flow{party: s.Parties[i].Party, amount: part + s.Parties[i].PaidBond, expected: true})
	}
	return largest(flows)
}

// largest drops empty flows, and sums up the smallest if there are too many.
func largest(flows []flow) []flow {
	flows = slices.DeleteFunc(flows, func(f flow) bool { return f.amount == 0 })
	if len(flows) <= maxFlows {
		return flows
	}
	slices.SortStableFunc(flows, func(a, b flow) int { return cmp.Compare(b.amount, a.amount) })
	var rest flow
	for _, f := range flows[maxFlows-1:] {
		rest = flow{others: rest.others + 1, amount: rest.amount + f.amount, expected: rest.expected || f.expected}
	}
	return append(flows[:maxFlows-1], rest)
}
