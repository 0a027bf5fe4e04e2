package engine

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"pact/engine/wire"
)

// Record is the answer to a read or a write of a pact.
type Record struct {
	Pact *Pact  `json:"pact"`
	Next []Move `json:"next"`
}

// PactPage is one page of a list of pacts, newest first.
type PactPage struct {
	Pacts      []*Pact `json:"pacts"`
	NextCursor string  `json:"nextCursor,omitzero"`
}

// Move is something that can be done now.
type Move struct {
	Action Verb        `json:"action"`
	By     Movers      `json:"by"`
	Before wire.Millis `json:"before"`
}

// Verb names a move.
type Verb string

// The verbs.
const (
	VerbFund     Verb = "fund"
	VerbWithdraw Verb = "withdraw"
	VerbUpload   Verb = "upload"
	VerbPropose  Verb = "propose"
	VerbCosign   Verb = "cosign"
	VerbObject   Verb = "object"
	VerbCancel   Verb = "cancel"
	VerbVerdict  Verb = "verdict"
)

// Movers are those who may make a move. In JSON they are a list of parties, or "anyone".
type Movers struct {
	Anyone  bool
	Parties []wire.PartyID
}

// MarshalJSONTo implements json.MarshalerTo.
func (m Movers) MarshalJSONTo(encoder *jsontext.Encoder) error {
	if m.Anyone {
		return encoder.WriteToken(jsontext.String("anyone"))
	}
	return json.MarshalEncode(encoder, m.Parties)
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (m *Movers) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if m.Anyone = decoder.PeekKind() == '"'; m.Anyone {
		return decoder.SkipValue()
	}
	return json.UnmarshalDecode(decoder, &m.Parties)
}

// Next lists what can be done now, by whom, and until when.
func (p *Pact) Next() []Move {
	_, deadline := p.Deadline()
	var moves []Move
	add := func(verb Verb, parties []wire.PartyID) {
		if len(parties) > 0 {
			moves = append(moves, Move{verb, Movers{Parties: parties}, deadline})
		}
	}
	if p.State.Ended() {
		return nil
	}
	if p.Judging() {
		add(VerbVerdict, []wire.PartyID{p.Evaluator.Pubkey})
		return moves
	}

	confirmed := p.partiesWhere(func(party *Party) bool { return party.Confirmed })
	switch p.State {
	case Created:
		add(VerbFund, p.partiesWhere(func(party *Party) bool {
			return !party.Confirmed && !party.Reserved && p.needRoom(p.funder(party.Party)) == nil
		}))
		if p.OpenSlots.Count > 0 && p.needRoom(Funder{}) == nil {
			moves = append(moves, Move{VerbFund, Movers{Anyone: true}, deadline})
		}
		add(VerbWithdraw, confirmed)
	case Active:
		add(VerbPropose, p.partiesWhere(func(party *Party) bool { return p.mayPropose(party.Party) }))
	default:
		silent := p.partiesWhere(func(party *Party) bool { return p.mayAnswer(party.Party) })
		add(VerbCosign, silent)
		add(VerbObject, silent)
	}
	add(VerbUpload, confirmed)
	if p.State == Active || p.State == Proposed {
		add(VerbCancel, confirmed)
	}
	return moves
}

// mayAnswer reports whether a party has yet to answer the proposal, and still can.
func (p *Pact) mayAnswer(id wire.PartyID) bool {
	return id != p.Proposal.By && !p.cosigned(id) && !p.objected(id) && !p.Judging()
}

func (p *Pact) partiesWhere(keep func(*Party) bool) []wire.PartyID {
	ids := make([]wire.PartyID, 0, len(p.Parties))
	for i := range p.Parties {
		if keep(&p.Parties[i]) {
			ids = append(ids, p.Parties[i].Party)
		}
	}
	return ids
}
