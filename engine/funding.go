package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"pact/engine/ledger"
	"pact/engine/money"
	"pact/engine/refusal"
	"pact/engine/wire"
)

// Funder is what a pact remembers of a party that has funded or withdrawn, even after it has left.
type Funder struct {
	Party       wire.PartyID
	Fundings    int
	OldestNonce uint64 // calls signed before its last fund or withdraw are stale
	Attempt     *Attempt
}

// Attempt is a payment whose outcome is not known yet.
type Attempt struct {
	Seq     uint64 // the history entry that made the reservation
	Call    wire.Digest
	Deposit money.Amount
	Bond    money.Amount
	Since   wire.Millis
}

// FundCall is the call of pacts.fund.
type FundCall struct {
	RailAddress wire.Address `json:"railAddress,omitzero"`
}

// Payment is a credential that the pact's rail has admitted.
type Payment struct {
	// Reference is set if the money has already arrived. Otherwise the place
	// stays reserved until a PaymentConfirmed or a PaymentFailed.
	Reference string
}

// Fund takes a place in a pact. Without a Payment it ends in PaymentDue, unless nothing is owed.
type Fund struct {
	signed
	FundCall
	Payment *Payment
}

// PaymentDue is the answer to a fund that passed every check and now needs its money.
type PaymentDue struct{ Amount money.Amount }

func (p PaymentDue) Error() string { return fmt.Sprintf("payment of %s required", p.Amount) }

// Requirement tells a payer what to pay. It is the `requirement` of a 402 answer.
type Requirement struct {
	Rail     wire.Rail    `json:"rail"`
	Amount   money.Money  `json:"amount"`
	Asset    money.Asset  `json:"asset"`
	PayTo    wire.Address `json:"payTo"`
	RailData RailData     `json:"railData"`
}

// RailData is the part of a Requirement that the rail fills in.
type RailData struct {
	Scheme string `json:"scheme"`
	Live   bool   `json:"live"`
}

// ParseFund turns a verified pacts.fund envelope into its input.
func ParseFund(envelope *wire.SignedCall) (Fund, error) {
	f := Fund{signed: signed{envelope}}
	err := wire.Decode(envelope.Call, "", &f.FundCall)
	return f, err
}

func (f Fund) apply(s *step) error {
	place, funder := s.placeFor(f.Signer), s.funder(f.Signer)
	switch {
	case funder.Attempt != nil: // first, since an attempt outlives a place that activation drops
		return refusal.New(refusal.PaymentPending, "an earlier payment by this party is still being confirmed; do not pay again")
	case place.Party == "":
		return forbidden(f.Signer, "the signer is not a party of this pact, and it has no open slots")
	case place.Confirmed && !s.State.Ended() && place.Stake() == 0:
		return nil
	case place.Confirmed && !s.State.Ended():
		return refusal.New(refusal.AlreadyFunded, "already funded")
	}
	if err := cmp.Or(s.needState("fund", Created), s.needRoom(funder), s.needNonce(f.signed, funder.OldestNonce)); err != nil {
		return err
	}
	if place.Stake() > 0 && f.Payment == nil {
		return PaymentDue{place.Stake()}
	}

	if s.position(f.Signer) < 0 {
		s.Parties = append(s.Parties, place)
		s.OpenSlots.Taken++
		s.Memory.SlotFundings++
	}
	funder.Fundings++
	if place.Stake() == 0 {
		s.advance(f.signed)
		s.confirm(funder)
		return nil
	}
	s.Party(f.Signer).Reserved = true
	funder.Attempt = &Attempt{Seq: s.Version, Call: f.Digest(), Deposit: place.Deposit.Amount, Bond: place.Bond.Amount, Since: s.now}
	s.setFunder(funder)
	s.record(f.Canonical(), nil)
	if f.Payment.Reference == "" {
		return nil
	}
	return PaymentConfirmed{Party: f.Signer, Attempt: funder.Attempt.Seq, Reference: f.Payment.Reference}.apply(s)
}

// placeFor returns the place that id has, or would get in an open slot, or else the zero Party.
func (p *Pact) placeFor(id wire.PartyID) Party {
	if party := p.Party(id); party != nil {
		return *party
	}
	if p.OpenSlots.Count > 0 {
		return Party{Party: id, Deposit: p.OpenSlots.Deposit, Bond: p.OpenSlots.Bond}
	}
	return Party{}
}

func (p *Pact) needRoom(funder Funder) error {
	if funder.Fundings >= MaxFundingsPerParty {
		return refusal.New(refusal.OverLimit, "this party has reached the limit of %d fundings of one pact", MaxFundingsPerParty)
	}
	if p.position(funder.Party) >= 0 {
		return nil
	}
	if p.OpenSlots.Taken == p.OpenSlots.Count {
		return p.conflict("every open slot is taken")
	}
	// The named parties' fundings are set aside, so that strangers cannot use them up.
	if p.Memory.SlotFundings >= MaxFundings-p.Memory.Named*MaxFundingsPerParty {
		return refusal.New(refusal.OverLimit, "this pact has reached the limit of %d fundings", MaxFundings)
	}
	return nil
}

func (p *Pact) funder(id wire.PartyID) Funder {
	for _, funder := range p.Memory.Funders {
		if funder.Party == id {
			return funder
		}
	}
	return Funder{Party: id}
}

func (s *step) setFunder(funder Funder) {
	funders := s.Memory.Funders
	if i := slices.IndexFunc(funders, func(f Funder) bool { return f.Party == funder.Party }); i >= 0 {
		funders[i] = funder
		return
	}
	s.Memory.Funders = append(funders, funder)
}

// confirm gives the funder its place for good.
func (s *step) confirm(funder Funder) {
	funder.Attempt, funder.OldestNonce = nil, s.StateNonce
	s.setFunder(funder)
	i := s.position(funder.Party)
	party := s.Parties[i]
	party.Confirmed, party.Reserved = true, false
	party.PaidPot, party.PaidBond = party.Deposit.Amount, party.Bond.Amount
	if i < s.Memory.Named {
		s.Parties[i] = party
	} else {
		// Joiners stand in the order of their confirmation.
		s.Parties = append(slices.Delete(s.Parties, i, i+1), party)
	}
	s.activateIfFull()
}

// vacate frees a slot, or leaves a named party free to fund again.
func (s *step) vacate(id wire.PartyID) {
	i := s.position(id)
	if i >= s.Memory.Named {
		s.Parties = slices.Delete(s.Parties, i, i+1)
		s.OpenSlots.Taken--
		return
	}
	party := &s.Parties[i]
	party.Confirmed, party.Reserved, party.PaidPot, party.PaidBond = false, false, 0, 0
}

// openAttempt returns the party's attempt with that Seq, or nil if it is resolved.
// A rail may repeat itself, and its word on one attempt must never decide the party's next.
func (f Funder) openAttempt(seq uint64) (*Attempt, error) {
	if seq == 0 {
		return nil, errors.New("a report on a payment must set Attempt to the Seq of the attempt that it decides")
	}
	if f.Attempt == nil || f.Attempt.Seq != seq {
		return nil, nil
	}
	return f.Attempt, nil
}

// PaymentConfirmed is the rail's word that an attempt has been paid.
type PaymentConfirmed struct {
	Party     wire.PartyID
	Attempt   uint64 // its Seq
	Reference string
}

func (c PaymentConfirmed) apply(s *step) error {
	funder := s.funder(c.Party)
	attempt, err := funder.openAttempt(c.Attempt)
	if attempt == nil {
		return err
	}
	s.remember(idOf(c.Party, attempt.Call))
	s.recordFact(fact{Fact: factPaymentConfirmed, Party: c.Party, Attempt: c.Attempt, Reference: c.Reference})
	s.post(ledger.Deposit, c.Party, attempt.Deposit, c.Reference)
	s.post(ledger.Bond, c.Party, attempt.Bond, c.Reference)
	if s.State == Created {
		s.StateNonce++
		s.confirm(funder)
		return nil
	}
	// The place is gone, so the money goes back in full.
	funder.Attempt = nil
	s.setFunder(funder)
	s.refund(c.Party, attempt.Deposit+attempt.Bond)
	return nil
}

// PaymentFailed is the rail's word that an attempt can never be paid.
type PaymentFailed struct {
	Party   wire.PartyID
	Attempt uint64 // its Seq
}

func (f PaymentFailed) apply(s *step) error {
	funder := s.funder(f.Party)
	if attempt, err := funder.openAttempt(f.Attempt); attempt == nil {
		return err
	}
	funder.Attempt = nil
	s.setFunder(funder)
	s.recordFact(fact{Fact: factPaymentFailed, Party: f.Party, Attempt: f.Attempt})
	if s.State == Created {
		s.vacate(f.Party)
	}
	return nil
}

type withdraw struct{ signed }

func (w withdraw) apply(s *step) error {
	if err := cmp.Or(s.needParty(w.Signer), s.needState("withdraw", Created)); err != nil {
		return err
	}
	party, funder := *s.Party(w.Signer), s.funder(w.Signer)
	if party.Reserved {
		return refusal.New(refusal.PaymentPending, "this party's payment is still being confirmed")
	}
	if !party.Confirmed {
		return s.conflict("this party has not funded, so there is nothing to withdraw")
	}
	if err := s.needNonce(w.signed, funder.OldestNonce); err != nil {
		return err
	}
	s.advance(w.signed)
	funder.OldestNonce = s.StateNonce
	s.setFunder(funder)
	s.vacate(w.Signer)
	s.refund(w.Signer, party.PaidPot+party.PaidBond)
	return nil
}
