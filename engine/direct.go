package engine

import (
	"errors"
	"fmt"

	"pact/engine/ledger"
	"pact/engine/money"
	"pact/engine/refusal"
	"pact/engine/wire"
)

// Arrival is money that its sender has moved into escrow unasked, and that is final.
type Arrival struct {
	Sender    wire.Address
	Amount    money.Amount
	Reference string
}

// DirectTransfer is a fund whose money has arrived already. If it can never fund the pact, the money goes back.
// The rules cannot tell whether the transfer was taken before, here or in another pact: that is a condition of the commit.
type DirectTransfer struct {
	Fund    Fund
	Arrival Arrival
	// Barred is a reason, from outside these rules, why it may not fund.
	Barred error
	// Foreign is set if the sender is not the party's paying address. It may then be anyone who has read the signed fund.
	Foreign bool
}

func (d DirectTransfer) apply(s *step) error {
	cause, party := d.Barred, d.Fund.Signer
	if cause == nil {
		cause = d.fund(s)
	}
	if refused, ok := errors.AsType[*refusal.Error](cause); !ok || refused.Retry != refusal.No {
		return cause
	}
	if err := (returnedTransfer{party, d.Arrival, d.Foreign}).apply(s); err != nil {
		return err
	}
	return refusal.New(refusal.PaymentReturned, "%v; the transfer goes back to its sender", cause)
}

func (d DirectTransfer) fund(s *step) error {
	stake := s.placeFor(d.Fund.Signer).Stake()
	if stake != 0 && stake != d.Arrival.Amount {
		return refusal.New(refusal.Invalid, "the transfer is of %s, and the stake is %s", d.Arrival.Amount, stake)
	}
	if s.tookEffect(idOf(d.Fund.Signer, d.Fund.Digest())) {
		return refusal.New(refusal.AlreadyFunded, "already funded")
	}
	if stake == 0 {
		return refusal.New(refusal.Invalid, "the signer owes this pact nothing")
	}
	d.Fund.Payment = &Payment{Reference: d.Arrival.Reference}
	return s.take(d.Fund)
}

// Returned reports whether the pact has taken a direct transfer only to send it back.
func (p *Pact) Returned(origin Origin) bool {
	for i := range p.Payouts {
		if returns := p.Payouts[i].Returns; returns != nil && *returns == origin {
			return true
		}
	}
	return false
}

// returnedTransfer books an arrival as owed to its sender.
type returnedTransfer struct {
	party wire.PartyID
	Arrival
	foreign bool
}

func (r returnedTransfer) apply(s *step) error {
	if r.Amount <= 0 || r.Sender == "" || !s.Rail.Live() {
		return fmt.Errorf("pact %s cannot return %+v", s.ID, r.Arrival)
	}
	all, own := 0, 0
	for i := range s.Payouts {
		if payout := &s.Payouts[i]; payout.Returns != nil {
			if all++; all > MaxReturns && payout.Party == r.party {
				own++
			}
		}
	}
	// Past the common limit, those who have a place have returns of their own, which strangers cannot use up.
	if all >= MaxReturns && (r.foreign || s.position(r.party) < 0 || own >= MaxFundingsPerParty) {
		return refusal.New(refusal.OverLimit, "this pact has reached the limit of %d returned transfers; this one is unspent, so ask the operator for it", MaxReturns)
	}
	s.recordFact(fact{Fact: factTransferReturned, Party: r.party, Sender: r.Sender, Amount: r.Amount, Reference: r.Reference})
	s.post(ledger.Deposit, r.party, r.Amount, r.Reference)
	s.handBack(r.party, r.Amount)
	s.Payouts[len(s.Payouts)-1].Returns = &Origin{r.Sender, r.Reference}
	return nil
}
