package engine

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"pact/engine/ledger"
	"pact/engine/money"
	"pact/engine/wire"
)

// PayoutStatus says where a payout's money is.
type PayoutStatus string

// The statuses.
const (
	Pending  PayoutStatus = "pending"
	Blocked  PayoutStatus = "blocked" // still owed, but the rail cannot send it now
	Paid     PayoutStatus = "paid"
	Diverted PayoutStatus = "diverted" // it left the escrow but went elsewhere, and is never sent again
)

// Owed reports whether the money is still with the server.
func (s PayoutStatus) Owed() bool { return s == Pending || s == Blocked }

// Payout is money that a pact has released to one recipient.
type Payout struct {
	SettlementID wire.SettlementID `json:"settlementId"`
	Party        wire.PartyID      `json:"party"`
	Amount       money.Amount      `json:"amount"`
	Status       PayoutStatus      `json:"status"`
	Reference    string            `json:"reference,omitzero"`
	Reason       string            `json:"reason,omitzero"`
	// Returns is set on the return of a direct transfer, which goes to its sender and not to the party's address.
	Returns *Origin `json:"returns,omitzero"`
	// Withdrawal marks money that its sender took back by choice, and so could move in and out without end.
	Withdrawal bool `json:"-"`
}

// The reasons for which a payout is blocked only until they pass. Any other waits for the operator.
const (
	AwaitsAddress = "the recipient has bound no address on this rail; it is paid once it binds one"
	AwaitsBudget  = "today's budget for the fees of withdrawals and very small payouts is spent; it is paid from a later day's"
)

// Payable reports whether the rail should be asked to send the payout.
func (p Payout) Payable() bool {
	return p.Status == Pending || p.Status == Blocked && (p.Reason == AwaitsAddress || p.Reason == AwaitsBudget)
}

// Origin names a direct transfer.
type Origin struct {
	Sender    wire.Address `json:"sender"`
	Reference string       `json:"reference"`
}

// PendingPayouts returns the payouts that are Payable.
func (p *Pact) PendingPayouts() []Payout {
	return slices.DeleteFunc(slices.Clone(p.Payouts), func(payout Payout) bool { return !payout.Payable() })
}

func (s *step) refund(party wire.PartyID, amount money.Amount) {
	s.post(ledger.Refund, party, amount, "")
	s.owe(party, amount)
}

// handBack is a refund that the party brought about by itself.
func (s *step) handBack(party wire.PartyID, amount money.Amount) {
	if s.refund(party, amount); amount != 0 {
		s.Payouts[len(s.Payouts)-1].Withdrawal = true
	}
}

// owe adds a payout for the history entry that was just recorded.
func (s *step) owe(party wire.PartyID, amount money.Amount) {
	if amount == 0 {
		return
	}
	s.Payouts = append(s.Payouts, Payout{SettlementID: s.settlementID(s.Version-1, party), Party: party, Amount: amount, Status: Pending})
	if s.Memory.OwedSince == 0 {
		s.Memory.OwedSince = s.now
	}
}

func (p *Pact) settlementID(seq uint64, party wire.PartyID) wire.SettlementID {
	id := wire.Sum(append(binary.BigEndian.AppendUint64(p.ID[:], seq), party...))
	return wire.SettlementID(id[:])
}

// PayoutReport is the rail's word on one payout.
type PayoutReport struct {
	SettlementID wire.SettlementID `json:"settlementId"`
	Status       PayoutStatus      `json:"status"`
	Reference    string            `json:"reference,omitzero"`
	Reason       string            `json:"reason,omitzero"`
}

// PayoutReports moves payouts on. A report on money that has already left is
// ignored, so a rail may repeat itself.
type PayoutReports []PayoutReport

func (reports PayoutReports) apply(s *step) error {
	positions := make([]int, len(reports))
	for i, report := range reports {
		positions[i] = slices.IndexFunc(s.Payouts, func(p Payout) bool { return p.SettlementID == report.SettlementID })
		if positions[i] < 0 || !slices.Contains([]PayoutStatus{Pending, Blocked, Paid, Diverted}, report.Status) {
			return fmt.Errorf("pact %s has no payout %s that can become %q", s.ID, report.SettlementID, report.Status)
		}
	}
	var news PayoutReports
	for i, report := range reports {
		payout := &s.Payouts[positions[i]]
		report.Reason = strings.ToValidUTF8(report.Reason, "\uFFFD") // it may quote a remote error, and JSON holds only Unicode
		if !payout.Status.Owed() || payout.Status == report.Status && payout.Reason == report.Reason {
			continue
		}
		news = append(news, report)
		payout.Status, payout.Reference, payout.Reason = report.Status, report.Reference, report.Reason
		if !payout.Status.Owed() {
			s.post(ledger.Payout, payout.Party, payout.Amount, payout.Reference)
		}
	}
	if len(news) == 0 {
		return nil
	}
	s.recordFact(fact{Fact: factPayouts, Payouts: news})
	s.noteOwed()
	return nil
}

func (s *step) noteOwed() {
	if !slices.ContainsFunc(s.Payouts, func(p Payout) bool { return p.Status == Pending }) {
		s.Memory.OwedSince = 0
	} else if s.Memory.OwedSince == 0 {
		s.Memory.OwedSince = s.now
	}
}
