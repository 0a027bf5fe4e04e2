package mcp

import (
	"slices"

	"pact/engine"
	"pact/engine/money"
	"pact/engine/offers"
	"pact/engine/wire"
)

// maxOthers is how many entries about other parties a list in a pactView holds.
const maxOthers = 8

// pactView is a pact as a model gets it: bounded, and with all free text marked.
type pactView struct {
	pactSummary
	Notice     string         `json:"notice,omitzero"`
	Version    uint64         `json:"version"`
	YouCan     []engine.Verb  `json:"youCan"`
	OthersCan  []engine.Verb  `json:"othersCan"`
	Proposer   wire.PartyID   `json:"proposer"`
	Parties    []partyView    `json:"parties"`
	OpenSlots  *slotsView     `json:"openSlots,omitzero"`
	Windows    engine.Windows `json:"windowsMs"`
	Input      untrusted      `json:"input,omitzero"`
	Files      []engine.Blob  `json:"files,omitempty"`
	Proposal   *proposalView  `json:"proposal,omitzero"`
	Objections untrusted      `json:"objections,omitzero"`
	Ruling     engine.Ruling  `json:"ruling,omitzero"`
	Verdict    untrusted      `json:"verdict,omitzero"`
	Payouts    []payoutView   `json:"payouts,omitempty"`
	Abridged   bool           `json:"abridged,omitzero" jsonschema:"Something is left out; pact_read_full has it."`
}

type pactSummary struct {
	ID         wire.PactID   `json:"pactId"`
	State      engine.State  `json:"state"`
	Ending     engine.Reason `json:"ending,omitzero"`
	Rail       wire.Rail     `json:"rail"`
	Creator    wire.PartyID  `json:"creator"`
	PartyCount int           `json:"partyCount"`
	Deadline   wire.Millis   `json:"deadline,omitzero" jsonschema:"When this state ends by itself, in Unix ms."`
	Terms      untrusted     `json:"terms"`
}

type partyView struct {
	Party    wire.PartyID `json:"party"`
	You      bool         `json:"you,omitzero"`
	Deposit  money.Amount `json:"deposit"`
	Bond     money.Amount `json:"bond"`
	Required bool         `json:"required"`
	Funded   bool         `json:"funded"`
}

type slotsView struct {
	Free    int          `json:"free"`
	Deposit money.Amount `json:"deposit"`
	Bond    money.Amount `json:"bond"`
}

type proposalView struct {
	By           wire.PartyID   `json:"by"`
	Distribution []engine.Share `json:"distribution"`
	Cosigners    int            `json:"cosigners"`
	Evidence     untrusted      `json:"evidence"`
}

type payoutView struct {
	Party  wire.PartyID        `json:"party"`
	Amount money.Amount        `json:"amount"`
	Status engine.PayoutStatus `json:"status"`
}

func summarize(p *engine.Pact, termsBytes int) pactSummary {
	_, deadline := p.Deadline()
	return pactSummary{p.ID, p.State, p.Settlement.Reason, p.Rail, p.Creator, len(p.Parties), deadline, quoteJSON(p.Terms, termsBytes)}
}

func viewPact(record engine.Record, you wire.PartyID) pactView {
	p := record.Pact
	v := pactView{
		pactSummary: summarize(p, shownTextBytes), Version: p.Version, Proposer: p.Proposer, Windows: p.Windows,
		Input: quote(p.Input, shownTextBytes),
	}
	v.addMoves(record, you)
	for _, party := range abridge(&v, p.Parties, func(party engine.Party) bool { return party.Party == you }) {
		v.Parties = append(v.Parties, partyView{party.Party, party.Party == you, party.Deposit.Amount, party.Bond.Amount, party.Required, party.Confirmed})
	}
	if slots := p.OpenSlots; slots.Count > 0 {
		v.OpenSlots = &slotsView{slots.Count - slots.Taken, slots.Deposit.Amount, slots.Bond.Amount}
	}
	v.Files = abridge(&v, p.Blobs, func(blob engine.Blob) bool { return blob.By == p.Proposer })
	if proposal := p.Proposal; proposal != nil {
		shares := abridge(&v, proposal.Distribution, func(share engine.Share) bool { return share.Party == you })
		v.Proposal = &proposalView{proposal.By, shares, len(proposal.Cosigners), quoteJSON(proposal.Evidence, shownTextBytes)}
		v.Abridged = v.Abridged || v.Proposal.Evidence.NextOffset != 0
	}
	if len(p.Objections) > 0 {
		v.Objections = quoteJSON(p.Objections, shownTextBytes)
	}
	if p.Verdict != nil {
		v.Ruling, v.Verdict = p.Verdict.Objection, quoteJSON(p.Verdict, shownTextBytes)
	}
	for _, payout := range abridge(&v, p.Payouts, func(payout engine.Payout) bool { return payout.Party == you }) {
		v.Payouts = append(v.Payouts, payoutView{payout.Party, payout.Amount, payout.Status})
	}
	for _, text := range []untrusted{v.Terms, v.Input, v.Objections, v.Verdict} {
		v.Abridged = v.Abridged || text.NextOffset != 0
	}
	return v
}

func (v *pactView) addMoves(record engine.Record, you wire.PartyID) {
	outsider := !slices.ContainsFunc(record.Pact.Parties, func(party engine.Party) bool { return party.Party == you })
	for _, move := range record.Next {
		if move.By.Anyone && outsider || slices.Contains(move.By.Parties, you) {
			v.YouCan = append(v.YouCan, move.Action)
		}
		if move.By.Anyone || slices.ContainsFunc(move.By.Parties, func(party wire.PartyID) bool { return party != you }) {
			v.OthersCan = append(v.OthersCan, move.Action)
		}
	}
	v.OthersCan = slices.Compact(v.OthersCan)
}

// abridge keeps the first few items that matter most, and the first few of the rest.
func abridge[T any](v *pactView, items []T, matters func(T) bool) (kept []T) {
	seen := map[bool]int{}
	for _, item := range items {
		kind := matters(item)
		if seen[kind]++; seen[kind] <= maxOthers {
			kept = append(kept, item)
		} else {
			v.Abridged = true
		}
	}
	return kept
}

type offerView struct {
	ID        wire.OfferID  `json:"offerId"`
	Notice    string        `json:"notice,omitzero"`
	By        wire.PartyID  `json:"by"`
	Status    offers.Status `json:"status"`
	ExpiresAt wire.Millis   `json:"expiresAt"`
	Remaining *int          `json:"remaining,omitzero"`
	ForSale   bool          `json:"forSale" jsonschema:"Whether pact_accept_offer can buy it."`
	PactID    wire.PactID   `json:"pactId,omitzero" jsonschema:"A pact to join with pact_fund."`
	Tags      untrusted     `json:"tags"`
	Text      untrusted     `json:"text"`
	Template  untrusted     `json:"template,omitzero"`
}

func viewOffer(offer offers.Listing, textBytes int) offerView {
	v := offerView{
		ID: offer.ID, By: offer.By, Status: offer.Status, ExpiresAt: offer.ExpiresAt, Remaining: offer.Remaining,
		ForSale: offer.ForSale(), PactID: offer.PactID, Tags: quoteJSON(offer.Tags, textBytes/3), Text: quote(offer.Text, textBytes),
	}
	if offer.Template != nil {
		v.Template = quoteJSON(offer.Template, textBytes)
	}
	return v
}
