package engine

import (
	"slices"

	"pact/engine/money"
	"pact/engine/wire"
)

// MaxCounterparties is where a track record stops counting them.
const MaxCounterparties = 1000

// TrackRecord is what a party's ended pacts on one rail say about it.
type TrackRecord struct {
	Pacts   uint64  `json:"pacts"`
	Endings Endings `json:"endings"`
	// FailedToDeliver counts the undelivered pacts in which it was the named proposer.
	FailedToDeliver uint64      `json:"failedToDeliver"`
	Disputes        Disputes    `json:"disputes"`
	Volume          money.Total `json:"volume"` // the pots of its settled pacts
	Counterparties  uint64      `json:"counterparties"`
}

// Endings counts pacts by their settlement's reason.
type Endings struct {
	Cosigned    uint64 `json:"cosigned"`
	Silence     uint64 `json:"silence"`
	Verdict     uint64 `json:"verdict"`
	NoVerdict   uint64 `json:"no_verdict"`
	Unfunded    uint64 `json:"unfunded"`
	Undelivered uint64 `json:"undelivered"`
	Mutual      uint64 `json:"mutual"`
}

func (e *Endings) of(reason Reason) *uint64 {
	switch reason {
	case ReasonCosigned:
		return &e.Cosigned
	case ReasonSilence:
		return &e.Silence
	case ReasonVerdict:
		return &e.Verdict
	case ReasonNoVerdict:
		return &e.NoVerdict
	case ReasonUnfunded:
		return &e.Unfunded
	case ReasonUndelivered:
		return &e.Undelivered
	default:
		return &e.Mutual
	}
}

// Disputes counts the verdicts on a party's own proposals and objections.
type Disputes struct {
	Won   uint64 `json:"won"`
	Lost  uint64 `json:"lost"`
	Split uint64 `json:"split"`
}

// Accountable returns the parties in whose track records an ended pact counts.
// A party must have signed something, so that no one can harm a stranger by naming it.
func (p *Pact) Accountable() (parties []wire.PartyID) {
	if p.Settlement.Reason == ReasonRecovered {
		return nil // how it ended is lost
	}
	if p.Settlement.Reason == ReasonUnfunded {
		// The buyer of an offer is the pact's creator.
		if creator := p.Party(p.Creator); creator != nil && !creator.Confirmed {
			return []wire.PartyID{p.Creator}
		}
		return nil
	}
	for i, party := range p.Parties {
		funded := party.Stake() > 0 || i >= p.Memory.Named
		if funded || p.Settlement.Reason == ReasonMutual || p.hasSigned(party.Party) {
			parties = append(parties, party.Party)
		}
	}
	return parties
}

func (p *Pact) hasSigned(id wire.PartyID) bool {
	return id == p.Creator || p.SourceOffer != nil && id == p.SourceOffer.By ||
		p.Proposal != nil && id == p.Proposal.By || p.cosigned(id) || p.objected(id) ||
		slices.ContainsFunc(p.Blobs, func(b Blob) bool { return b.By == id })
}

// Add counts an ended pact for which party is accountable. Counterparties are the caller's to count.
func (r *TrackRecord) Add(p *Pact, party wire.PartyID) {
	r.Pacts++
	*r.Endings.of(p.Settlement.Reason)++
	if p.State == Settled {
		r.Volume = r.Volume.Plus(money.TotalOf(p.Pot()))
	}
	if p.Settlement.Reason == ReasonUndelivered && party == p.Proposer {
		r.FailedToDeliver++
	}
	if p.Verdict == nil {
		return
	}
	switch proposed := party == p.Proposal.By; {
	case !proposed && !p.objected(party):
	case p.Verdict.Objection == Split:
		r.Disputes.Split++
	case proposed == (p.Verdict.Objection == Rejected):
		r.Disputes.Won++
	default:
		r.Disputes.Lost++
	}
}
