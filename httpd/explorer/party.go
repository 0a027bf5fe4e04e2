package explorer

import (
	"context"
	"maps"
	"net/url"
	"slices"

	"pact/engine"
	"pact/engine/wire"
	"pact/persistence"
)

type partyView struct {
	ID     wire.PartyID
	Rails  []standing
	Pacts  pactList
	Offers offerList
}

// standing is a party's money and track record on one rail.
type standing struct {
	railBook
	Record  engine.TrackRecord
	Address wire.Address
}

// Party shows a party's money, track record, pacts and offers.
func (e *Explorer) Party(ctx context.Context, id wire.PartyID, before persistence.Serial) (Page, error) {
	profile, err := e.Store.Profile(id)
	if err != nil {
		return Page{}, err
	}
	statement, err := e.Store.Statement(id, 0, 1)
	if err != nil {
		return Page{}, err
	}
	view := partyView{ID: id}
	used := slices.Concat(slices.Collect(maps.Keys(profile.Rails)), slices.Collect(maps.Keys(statement.Totals)), slices.Collect(maps.Keys(profile.Addresses)))
	slices.Sort(used)
	for _, name := range slices.Compact(used) {
		view.Rails = append(view.Rails, standing{railBook{e.rail(name), statement.Totals[name]}, profile.Rails[name], profile.Addresses[name]})
	}
	if view.Pacts, err = e.listPacts(persistence.Query{Party: id, Before: before, Limit: pageLength}, "/explore/parties/"+string(id), url.Values{}); err != nil {
		return Page{}, err
	}
	view.Offers, err = e.listOffers(ctx, OfferSearch{By: string(id)}, previewLength)
	return Page{"party.html", view}, err
}
