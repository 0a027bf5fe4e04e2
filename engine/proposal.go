package engine

import (
	"cmp"
	"fmt"
	"slices"

	"pact/engine/money"
	"pact/engine/refusal"
	"pact/engine/wire"
)

// Share is one party's part of the pot.
type Share struct {
	Party wire.PartyID      `json:"party"`
	BP    money.BasisPoints `json:"bp"`
}

// Evidence is exactly one of a blob of the pact, a URL or a note.
type Evidence struct {
	Blob wire.Digest `json:"blob,omitzero"`
	URL  string      `json:"url,omitzero"`
	Note string      `json:"note,omitzero"`
}

// ProposeCall is the call of pacts.propose.
type ProposeCall struct {
	Evidence     []Evidence `json:"evidence"`
	Distribution []Share    `json:"distribution"`
}

// Proposal is a party's claim that the work is done, and how the pot should be split.
type Proposal struct {
	By           wire.PartyID   `json:"by"`
	Distribution []Share        `json:"distribution"`
	Evidence     []Evidence     `json:"evidence"`
	Cosigners    []wire.PartyID `json:"cosigners"`
}

// ObjectCall is the call of pacts.object.
type ObjectCall struct {
	Reason   string     `json:"reason"`
	Evidence []Evidence `json:"evidence,omitempty"`
}

// Objection is a party's case against the proposal.
type Objection struct {
	By       wire.PartyID `json:"by"`
	Reason   string       `json:"reason"`
	Evidence []Evidence   `json:"evidence"`
}

type propose struct {
	signed
	ProposeCall
}

func parsePropose(call signed) (Input, error) {
	p := &propose{signed: call}
	if err := wire.Decode(call.Call, "", &p.ProposeCall); err != nil {
		return nil, err
	}
	return p, cmp.Or(checkEvidence(p.Evidence), checkShares(p.Distribution))
}

func (p *propose) apply(s *step) error {
	if err := s.needParty(p.Signer); err != nil {
		return err
	}
	if !s.mayPropose(p.Signer) {
		return forbidden(p.Signer, "only the pact's named proposer may propose")
	}
	if err := cmp.Or(s.needState("propose", Active), s.needNonce(p.signed, s.StateNonce),
		s.needRecipients(p.Distribution), s.needBlobs(p.Evidence)); err != nil {
		return err
	}
	s.advance(p.signed)
	s.State, s.ProposedAt, s.ObjectBy = Proposed, s.now, s.now+s.Windows.Object
	s.Proposal = &Proposal{By: p.Signer, Distribution: p.Distribution, Evidence: p.Evidence}
	s.Memory.ProposalNonce = s.StateNonce
	s.concludeIfAnswered()
	return nil
}

func (p *Pact) mayPropose(id wire.PartyID) bool { return p.Proposer == AnyProposer || p.Proposer == id }

type cosign struct{ signed }

func (c cosign) apply(s *step) error {
	if err := s.needUnanswered("cosign", c.signed); err != nil {
		return err
	}
	s.advance(c.signed)
	s.Proposal.Cosigners = append(s.Proposal.Cosigners, c.Signer)
	s.concludeIfAnswered()
	return nil
}

type object struct {
	signed
	ObjectCall
}

func parseObject(call signed) (Input, error) {
	o := &object{signed: call}
	if err := wire.Decode(call.Call, "", &o.ObjectCall); err != nil {
		return nil, err
	}
	return o, cmp.Or(checkText("reason", o.Reason), checkEvidence(o.Evidence))
}

func (o *object) apply(s *step) error {
	if err := cmp.Or(s.needUnanswered("object", o.signed), s.needBlobs(o.Evidence)); err != nil {
		return err
	}
	s.advance(o.signed)
	s.Objections = append(s.Objections, Objection{By: o.Signer, Reason: o.Reason, Evidence: o.Evidence})
	if s.State == Proposed {
		s.State, s.DisputedAt = Disputed, s.now
	}
	s.concludeIfAnswered()
	return nil
}

// needUnanswered admits the one answer that each party may give to the proposal.
func (p *Pact) needUnanswered(verb string, call signed) error {
	if err := cmp.Or(p.needParty(call.Signer), p.needState(verb, Proposed, Disputed)); err != nil {
		return err
	}
	switch {
	case call.Signer == p.Proposal.By:
		return forbidden(call.Signer, "the proposer cannot "+verb+": only the other parties answer a proposal")
	case p.cosigned(call.Signer):
		return p.conflict("cannot %s: this party has already cosigned", verb)
	case p.objected(call.Signer):
		return p.conflict("cannot %s: this party has already objected", verb)
	case p.Judging():
		return p.conflict("cannot %s: objectBy has passed and the dispute is being judged", verb)
	}
	return p.needNonce(call, p.Memory.ProposalNonce)
}

func (p *Pact) cosigned(id wire.PartyID) bool {
	return p.Proposal != nil && slices.Contains(p.Proposal.Cosigners, id)
}

func (p *Pact) objected(id wire.PartyID) bool {
	return slices.ContainsFunc(p.Objections, func(o Objection) bool { return o.By == id })
}

func (s *step) concludeIfAnswered() {
	switch {
	case len(s.Proposal.Cosigners)+len(s.Objections) < len(s.Parties)-1:
	case s.State == Proposed:
		s.settleAsProposed(ReasonCosigned)
	default:
		s.startJudging(s.now)
	}
}

func checkEvidence(items []Evidence) error {
	if len(items) > MaxEvidenceItems {
		return refusal.Count("evidence", MaxEvidenceItems)
	}
	for i, item := range items {
		var err error
		switch item {
		case Evidence{}:
			err = refusal.Field(fmt.Sprintf("evidence[%d]", i), "is empty; give a blob, a url or a note")
		case Evidence{Blob: item.Blob}:
		case Evidence{URL: item.URL}:
			err = checkText(fmt.Sprintf("evidence[%d].url", i), item.URL)
		case Evidence{Note: item.Note}:
			err = checkText(fmt.Sprintf("evidence[%d].note", i), item.Note)
		default:
			err = refusal.Field(fmt.Sprintf("evidence[%d]", i), "must hold only one of blob, url and note")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *Pact) needBlobs(items []Evidence) error {
	for i, item := range items {
		if item.Blob != (wire.Digest{}) && !slices.ContainsFunc(p.Blobs, func(b Blob) bool { return b.Hash == item.Blob }) {
			return refusal.Field(fmt.Sprintf("evidence[%d].blob", i), "has not been uploaded to this pact")
		}
	}
	return nil
}

func checkShares(shares []Share) error {
	if len(shares) > MaxParties {
		return refusal.Count("distribution", MaxParties)
	}
	var sum money.BasisPoints
	seen := make(map[wire.PartyID]bool, len(shares))
	for i, share := range shares {
		if share.BP < 0 || share.BP > money.Whole {
			return refusal.Field(fmt.Sprintf("distribution[%d].bp", i), "must be between 0 and %d", money.Whole)
		}
		if seen[share.Party] {
			return refusal.Field(fmt.Sprintf("distribution[%d].party", i), "is named twice")
		}
		seen[share.Party] = true
		sum += share.BP
	}
	if sum != money.Whole {
		return refusal.Field("distribution", "must sum to %d basis points, but sums to %d", money.Whole, sum)
	}
	return nil
}

func (p *Pact) needRecipients(shares []Share) error {
	for i, share := range shares {
		if p.position(share.Party) < 0 {
			return refusal.Field(fmt.Sprintf("distribution[%d].party", i), "is not a party of this pact")
		}
	}
	return nil
}
