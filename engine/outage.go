package engine

import "pact/engine/wire"

const (
	// OutageAfter is how long a server can be down before deadlines move.
	OutageAfter wire.Millis = 60_000
	// MaxGrace is the most time after an outage that a moved deadline leaves.
	MaxGrace wire.Millis = 3_600_000
)

// Outage is a time in which no party could act, because the server could store nothing.
type Outage struct {
	From wire.Millis `json:"from"`
	// Relapsed means that the server came back in between, never for long, or lost what it took then.
	// That time was of no use to the parties, so all deadlines that fall within the grace move too.
	Relapsed bool        `json:"relapsed,omitzero"`
	To       wire.Millis `json:"to"`
}

// movable returns the next deadline and the grace that it gets after an outage, or nil if it never moves.
func (p *Pact) movable() (deadline *wire.Millis, grace wire.Millis) {
	switch name, _ := p.Deadline(); {
	case !p.Rail.Live():
		return nil, 0
	case name == PerformBy:
		return &p.PerformBy, min(MaxGrace, p.Windows.Perform)
	case name == ObjectBy:
		return &p.ObjectBy, min(MaxGrace, p.Windows.Object)
	case name == VerdictBy:
		return &p.VerdictBy, min(MaxGrace, p.Evaluator.TimeoutMs)
	}
	return nil, 0
}

func (o Outage) moves(deadline, grace wire.Millis) bool {
	return 0 < o.From && o.From <= deadline && o.From+OutageAfter < o.To && deadline < o.To+grace && (deadline <= o.To || o.Relapsed)
}

// moveDeadline moves a due deadline for the last of the outages that it fell in, and reports whether there was one.
// The nonce stays, so that what a party signed during the outage is still good.
func (s *step) moveDeadline(outages []Outage) bool {
	deadline, grace := s.movable()
	if deadline == nil {
		return false
	}
	var last Outage
	for _, outage := range outages {
		// No entry can claim an outage that ends after the entry's own time.
		if outage.To = min(outage.To, s.now); outage.moves(*deadline, grace) && outage.To > last.To {
			last = outage
		}
	}
	if last == (Outage{}) {
		return false
	}
	name, _ := s.Deadline()
	*deadline = last.To + grace
	s.recordFact(fact{Fact: factOutage, Deadline: name, MovedTo: *deadline, Outage: last})
	return true
}
