package engine

import (
	"slices"

	"pact/engine/wire"
)

// DeadlineName is the member of the record that holds a deadline.
type DeadlineName string

// The deadlines.
const (
	FundBy    DeadlineName = "fundBy"
	PerformBy DeadlineName = "performBy"
	ObjectBy  DeadlineName = "objectBy"
	VerdictBy DeadlineName = "verdictBy"
)

// Deadline returns the next deadline. An ended pact has none: "" and 0.
func (p *Pact) Deadline() (DeadlineName, wire.Millis) {
	switch {
	case p.State == Created:
		return FundBy, p.FundBy
	case p.State == Active:
		return PerformBy, p.PerformBy
	case p.Judging():
		return VerdictBy, p.VerdictBy
	case p.State.Ended():
		return "", 0
	default:
		return ObjectBy, p.ObjectBy
	}
}

func (s *step) due() bool {
	name, at := s.Deadline()
	return name != "" && s.now >= at
}

// meetDeadline makes the one entry that a due deadline calls for.
func (s *step) meetDeadline(outages []Outage) {
	if !s.moveDeadline(outages) {
		s.passDeadline()
	}
}

func (s *step) passDeadline() {
	name, at := s.Deadline()
	s.StateNonce++
	s.recordFact(fact{Fact: factDeadline, Deadline: name})
	switch {
	case name == FundBy && s.quorate():
		s.activate()
	case name == FundBy:
		s.cancel(ReasonUnfunded)
	case name == PerformBy:
		s.cancel(ReasonUndelivered)
	case name == ObjectBy && s.State == Proposed:
		s.settleAsProposed(ReasonSilence)
	case name == ObjectBy:
		s.startJudging(at)
	case s.Evaluator.OnFailure == FailToProposal:
		s.settleAsProposed(ReasonNoVerdict)
	default:
		s.cancel(ReasonNoVerdict)
	}
}

// quorate reports whether every required party is confirmed and minParties is met.
func (p *Pact) quorate() bool {
	confirmed := 0
	for i := range p.Parties {
		if p.Parties[i].Confirmed {
			confirmed++
		} else if p.Parties[i].Required {
			return false
		}
	}
	return confirmed >= p.MinParties
}

func (s *step) activateIfFull() {
	filled := s.OpenSlots.Taken == s.OpenSlots.Count && !slices.ContainsFunc(s.Parties[s.Memory.Named:], unconfirmed)
	if filled && s.quorate() {
		s.activate()
	}
}

func (s *step) activate() {
	s.releaseReservations()
	before := len(s.Parties)
	s.Parties = slices.DeleteFunc(s.Parties, unconfirmed)
	s.Memory.Named -= before - len(s.Parties)
	s.State, s.ActiveAt, s.PerformBy = Active, s.now, s.now+s.Windows.Perform
}

// releaseReservations runs as a pact leaves CREATED. The attempts stay open, and are refunded if they land.
func (s *step) releaseReservations() {
	for _, funder := range s.Memory.Funders {
		if funder.Attempt != nil && !funder.Attempt.Released {
			s.vacate(funder.Party)
		}
	}
	// No one can fund or withdraw again, so only open attempts are worth keeping.
	s.Memory.Funders = slices.DeleteFunc(s.Memory.Funders, func(f Funder) bool { return f.Attempt == nil })
}

func unconfirmed(p Party) bool { return !p.Confirmed }
