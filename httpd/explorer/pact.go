package explorer

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
)

// These keep the page of the largest pact small. Its record and its history hold the rest.
const (
	objectionsPerPage = 5
	maxNamed          = 8
	maxRows           = engine.MaxParties + 1 // a payout for each party, and the treasury's
)

type pactView struct {
	*engine.Pact
	Summary summary
	Money   railView
	Agreed  termsView
	Graph   graph
	Due     wire.Millis
	Waits   []wait
	// ShownObjections is a page of them, and LaterObjections the cursor of the next.
	ShownObjections []engine.Objection
	LaterObjections int
	ShownPayouts    []engine.Payout
	ShownBlobs      []engine.Blob
	ShownReceipts   []engine.Receipt
}

// wait is a move that the pact is waiting for.
type wait struct {
	Verb   engine.Verb
	Anyone bool
	Named  []wire.PartyID
	Others int
}

// Pact shows a pact, with its objections from the one at firstObjection.
func (e *Explorer) Pact(p *engine.Pact, firstObjection uint64) Page {
	view := pactView{
		Pact: p, Money: e.rail(p.Rail), Agreed: termsView{p.Terms},
		ShownPayouts: first(p.Payouts, maxRows), ShownBlobs: first(p.Blobs, maxRows), ShownReceipts: first(p.Memory.Receipts, maxRows),
	}
	view.Summary = summary{ID: p.ID, State: p.State, Parties: p.Parties, Payouts: p.Payouts, Rail: view.Money}
	if p.Proposal != nil {
		view.Summary.Proposal.Distribution = p.Proposal.Distribution
	}
	view.Graph = draw([]summary{view.Summary})
	_, view.Due = p.Deadline()
	for _, move := range p.Next() {
		if verbWords[move.Action] != "" {
			named := first(move.By.Parties, maxNamed)
			view.Waits = append(view.Waits, wait{move.Action, move.By.Anyone, named, len(move.By.Parties) - len(named)})
		}
	}
	skipped := int(min(firstObjection, uint64(len(p.Objections))))
	view.ShownObjections = first(p.Objections[skipped:], objectionsPerPage)
	if next := skipped + objectionsPerPage; next < len(p.Objections) {
		view.LaterObjections = next
	}
	return Page{"pact.html", view}
}

func first[T any](list []T, most int) []T { return list[:min(len(list), most)] }

// Abridged reports whether any list was cut short.
func (v pactView) Abridged() bool {
	return max(len(v.Payouts), len(v.Blobs), len(v.Memory.Receipts)) > maxRows
}

// Owed is what the pact has released and the rail has yet to send.
func (v pactView) Owed() (sum money.Amount) {
	for _, payout := range v.Payouts {
		if payout.Status.Owed() {
			sum += payout.Amount
		}
	}
	return sum
}

// termsView is terms as they were signed. They may have members that the rules do not read.
type termsView struct{ raw jsontext.Value }

func (t termsView) Known() (engine.Terms, error) { return engine.ReadTerms(t.raw) }

// JSON is indented only when it is shallow, since indentation grows with the square of the depth.
func (t termsView) JSON() string {
	const maxBrackets = 64
	brackets := len(slices.DeleteFunc(slices.Clone(t.raw), func(b byte) bool { return b != '[' && b != '{' }))
	indented := t.raw.Clone()
	if brackets > maxBrackets || indented.Indent(jsontext.WithIndent("  ")) != nil {
		return string(t.raw)
	}
	return string(indented)
}
