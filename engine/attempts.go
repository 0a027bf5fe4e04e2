package engine

import (
	"errors"
	"slices"

	"pact/engine/ledger"
	"pact/engine/money"
	"pact/engine/wire"
)

// Attempt is a payment whose outcome is not known yet.
type Attempt struct {
	Seq     uint64 // the history entry that made the reservation
	Call    wire.Digest
	Deposit money.Amount
	Bond    money.Amount
	Since   wire.Millis
	// Released is set once the place is let go. If the payment lands after all, it is refunded.
	Released bool
}

// Receipt is what the payer of a fund on a live rail is told, however often it asks.
type Receipt struct {
	Call      wire.Digest
	Reference string
	At        wire.Millis
}

// Receipt returns the receipt of a paid fund, or nil.
func (p *Pact) Receipt(call wire.Digest) *Receipt {
	if i := slices.IndexFunc(p.Memory.Receipts, func(r Receipt) bool { return r.Call == call }); i >= 0 {
		return &p.Memory.Receipts[i]
	}
	return nil
}

// Attempt returns the party's payment whose outcome is not known yet, or nil.
func (p *Pact) Attempt(party wire.PartyID) *Attempt { return p.funder(party).Attempt }

func (p *Pact) holdsPlace(attempt *Attempt) bool { return p.State == Created && !attempt.Released }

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
	if s.Rail.Live() {
		s.Memory.Receipts = append(s.Memory.Receipts, Receipt{attempt.Call, c.Reference, s.now})
	}
	s.recordFact(fact{Fact: factPaymentConfirmed, Party: c.Party, Attempt: c.Attempt, Reference: c.Reference})
	s.post(ledger.Deposit, c.Party, attempt.Deposit, c.Reference)
	s.post(ledger.Bond, c.Party, attempt.Bond, c.Reference)
	if s.holdsPlace(attempt) {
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
	attempt, err := funder.openAttempt(f.Attempt)
	if attempt == nil {
		return err
	}
	funder.Attempt = nil
	s.setFunder(funder)
	s.recordFact(fact{Fact: factPaymentFailed, Party: f.Party, Attempt: f.Attempt})
	if s.holdsPlace(attempt) {
		s.vacate(f.Party)
	}
	return nil
}

// PayerShort is the rail's word that an attempt's payer lacks the balance. Its place is let go,
// but the attempt stays open, since the payer may still come by the money.
type PayerShort struct {
	Party   wire.PartyID
	Attempt uint64 // its Seq
}

func (r PayerShort) apply(s *step) error {
	funder := s.funder(r.Party)
	attempt, err := funder.openAttempt(r.Attempt)
	if attempt == nil || !s.holdsPlace(attempt) {
		return err
	}
	funder.Attempt = new(*attempt)
	funder.Attempt.Released = true
	s.setFunder(funder)
	s.recordFact(fact{Fact: factPayerShort, Party: r.Party, Attempt: r.Attempt})
	s.vacate(r.Party)
	return nil
}
