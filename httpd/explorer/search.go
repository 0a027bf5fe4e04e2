package explorer

import (
	"context"
	"errors"
	"net/url"
	"strings"

	"pact/engine/refusal"
	"pact/engine/wire"
	"pact/persistence"
)

// PathOf returns the page of a pact's, an offer's or a party's id, or "" for any other text.
func PathOf(text string) string {
	text = strings.TrimSpace(text)
	switch id := strings.ToLower(text); {
	case new(wire.PactID).UnmarshalText([]byte(id)) == nil:
		return "/explore/pacts/" + id
	case new(wire.OfferID).UnmarshalText([]byte(id)) == nil:
		return "/explore/offers/" + id
	}
	for _, party := range []wire.PartyID{wire.PartyID(text), wire.PartyID("ed25519:" + text)} {
		if party.Check() == nil {
			return "/explore/parties/" + string(party)
		}
	}
	return ""
}

// Search looks for text as a group, as a tag, and as words of an offer.
func (e *Explorer) Search(ctx context.Context, text string) (_ Page, err error) {
	view := struct {
		Text           string
		Group          pactList
		Tagged, Worded offerList
	}{Text: strings.TrimSpace(text)}
	if view.Text == "" {
		return Page{"search.html", view}, nil
	}
	if view.Group, err = e.listPacts(persistence.Query{GroupID: view.Text, Limit: previewLength}, "/explore/group", url.Values{"id": {view.Text}}); err != nil {
		return Page{}, err
	}
	// Text that is no valid tag or list of words matches none.
	find := func(search OfferSearch) (offerList, error) {
		list, err := e.listOffers(ctx, search, previewLength)
		if refused, ok := errors.AsType[*refusal.Error](err); ok && (refused.Code == refusal.Invalid || refused.Code == refusal.OverLimit) {
			err = nil
		}
		return list, err
	}
	if strings.Trim(view.Text, ", ") != "" {
		if view.Tagged, err = find(OfferSearch{Tags: view.Text}); err != nil {
			return Page{}, err
		}
	}
	view.Worded, err = find(OfferSearch{Words: view.Text})
	return Page{"search.html", view}, err
}
