package explorer

import (
	"context"
	"maps"
	"net/url"
	"slices"

	"pact/engine"
	"pact/engine/ledger"
	"pact/persistence"
)

type overview struct {
	Troubles []string
	Counts   []stateCount
	Rails    []railBook
	Recent   pactList
	Offers   offerList
}

type stateCount struct {
	State engine.State
	Pacts int64
}

type railBook struct {
	Rail railView
	Book ledger.Book
}

func countStates(tally *engine.Tally) (counts []stateCount) {
	for _, state := range engine.States {
		counts = append(counts, stateCount{state, tally.Pacts[state]})
	}
	return counts
}

// Overview shows the server's health, its money, and its newest pacts and offers.
func (e *Explorer) Overview(ctx context.Context) (_ Page, err error) {
	tally := e.Store.Tally()
	view := overview{Counts: countStates(tally)}
	if e.Store.Health() != nil {
		view.Troubles = append(view.Troubles, "The server cannot store anything now, so no pact can move.")
	}
	for _, name := range slices.Sorted(maps.Keys(e.Rails)) {
		rail, book := e.Rails[name], tally.Books[name]
		view.Rails = append(view.Rails, railBook{e.rail(name), book})
		if err := rail.Ready(); err != nil {
			view.Troubles = append(view.Troubles, "The "+string(name)+" rail takes no payments now: "+err.Error())
		} else if !rail.Status(book).Solvent {
			view.Troubles = append(view.Troubles, "The "+string(name)+" rail holds less than it owes.")
		}
	}
	if view.Recent, err = e.listPacts(persistence.Query{Limit: previewLength}, "/explore/pacts", url.Values{}); err != nil {
		return Page{}, err
	}
	view.Offers, err = e.listOffers(ctx, OfferSearch{}, previewLength)
	return Page{"overview.html", view}, err
}
