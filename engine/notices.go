package engine

import "pact/engine/wire"

// Notice is a line for a party's feed: its pact has entered a state, or now waits for it alone to fund.
type Notice struct {
	Party wire.PartyID
	State State
}

// announce adds the notices for what has happened since it was last called.
func (s *step) announce() {
	if s.Pact == nil {
		return
	}
	awaited := s.lastToFund()
	switch {
	case s.State != s.announced:
		for i := range s.Parties {
			s.notices = append(s.notices, Notice{s.Parties[i].Party, s.State})
		}
		if s.announced == Created {
			s.announceToDropped()
		}
	case awaited != "" && awaited != s.awaited:
		s.notices = append(s.notices, Notice{awaited, s.State})
	}
	s.announced, s.awaited = s.State, awaited
}

// announceToDropped tells those who had not funded that the pact has gone on without them.
func (s *step) announceToDropped() {
	for _, party := range s.origin.Parties {
		if !party.Confirmed && s.position(party.Party) < 0 {
			s.notices = append(s.notices, Notice{party.Party, s.State})
		}
	}
}

// lastToFund returns the one required party that has yet to fund, or "".
func (p *Pact) lastToFund() (last wire.PartyID) {
	if p.State != Created {
		return ""
	}
	for i := range p.Parties {
		if party := &p.Parties[i]; party.Required && !party.Confirmed {
			if last != "" {
				return ""
			}
			last = party.Party
		}
	}
	return last
}
