package engine

import (
	"cmp"
	"fmt"
	"slices"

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
	s.handBack(w.Signer, party.PaidPot+party.PaidBond)
	return nil
}
