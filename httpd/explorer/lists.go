package explorer

import (
	"context"
	"fmt"
	"net/url"
	"slices"

	"github.com/go-json-experiment/json"

	"pact/actors/market"
	"pact/engine"
	"pact/engine/money"
	"pact/engine/offers"
	"pact/engine/refusal"
	"pact/engine/wire"
	"pact/persistence"
)

const (
	pageLength    = 20
	previewLength = 6
)

// summary is as much of a pact as a list or a graph needs.
type summary struct {
	ID        wire.PactID     `json:"id"`
	State     engine.State    `json:"state"`
	RailName  wire.Rail       `json:"rail"`
	CreatedAt wire.Millis     `json:"createdAt"`
	Parties   []engine.Party  `json:"parties"`
	Payouts   []engine.Payout `json:"-"` // from the store, since JSON does not mark withdrawals
	Proposal  struct {
		Distribution []engine.Share `json:"distribution"`
	} `json:"proposal"`
	Terms struct {
		Spec string `json:"spec"`
	} `json:"terms"`
	Rail railView `json:"-"`
}

// PaidIn is the deposits and bonds that were paid.
func (s summary) PaidIn() (sum money.Amount) {
	for _, party := range s.Parties {
		sum += party.PaidPot + party.PaidBond
	}
	return sum
}

type pactList struct {
	Pacts []summary
	Older string // the next page's URL
}

// listPacts reads one page. The next is at path, with filter and a cursor as its query.
func (e *Explorer) listPacts(query persistence.Query, path string, filter url.Values) (list pactList, _ error) {
	page, err := e.Store.List(query)
	if err != nil {
		return list, err
	}
	if err := json.Unmarshal(page.Pacts, &list.Pacts); err != nil {
		return list, err
	}
	for i := range list.Pacts {
		list.Pacts[i].Rail = e.rail(list.Pacts[i].RailName)
	}
	if page.Next != 0 {
		list.Older = pageURL(path, filter, uint64(page.Next))
	}
	return list, nil
}

func pageURL(path string, filter url.Values, cursor uint64) string {
	filter.Set("cursor", fmt.Sprint(cursor))
	return path + "?" + filter.Encode()
}

// PactsIn lists the pacts in a state, or all for "".
func (e *Explorer) PactsIn(state engine.State, before persistence.Serial) (Page, error) {
	if state != "" && !slices.Contains(engine.States[:], state) {
		return Page{}, refusal.Field("state", "must be one of %v", engine.States)
	}
	list, err := e.listPacts(persistence.Query{State: state, Before: before, Limit: pageLength}, "/explore/pacts", url.Values{"state": {string(state)}})
	return Page{"pacts.html", struct {
		State  engine.State
		Counts []stateCount
		List   pactList
	}{state, countStates(e.Store.Tally()), list}}, err
}

type offerView struct {
	offers.Listing
	Sale *saleView // nil unless it can be bought
}

func (o offerView) LeadsToPact() bool { return o.PactID != wire.PactID{} }

type saleView struct {
	Rail                         railView
	Price, BuyerBond, SellerBond money.Amount
	Terms                        termsView
}

func (e *Explorer) viewOffer(listing offers.Listing) offerView {
	view := offerView{Listing: listing}
	var sale engine.SaleTemplate
	if !listing.ForSale() || json.Unmarshal(listing.Template, &sale) != nil {
		return view
	}
	amount := func(stake engine.Stake) money.Amount {
		if stake.Amount == nil {
			return 0
		}
		return *stake.Amount
	}
	view.Sale = &saleView{e.rail(sale.Rail), amount(sale.Price), amount(sale.BuyerBond), amount(sale.SellerBond), termsView{sale.Terms}}
	return view
}

type offerList struct {
	Offers []offerView
	Older  string
}

// OfferSearch selects live offers, as GET /offers does.
type OfferSearch struct {
	Tags, Words, By string
	Cursor          *uint64
}

func (e *Explorer) listOffers(ctx context.Context, search OfferSearch, limit int) (list offerList, _ error) {
	keywords, err := offers.ParseSearch(search.Tags, search.Words, search.By)
	if err != nil {
		return list, err
	}
	page, err := e.Market.Search(ctx, market.Query{Keywords: keywords, Limit: limit, Cursor: search.Cursor})
	if err != nil {
		return list, err
	}
	var listings []offers.Listing
	if err := json.Unmarshal(page.AppendOffers(nil), &listings); err != nil {
		return list, err
	}
	for _, listing := range listings {
		list.Offers = append(list.Offers, e.viewOffer(listing))
	}
	if page.Next != nil {
		list.Older = pageURL("/explore/offers", url.Values{"tags": {search.Tags}, "q": {search.Words}, "by": {search.By}}, *page.Next)
	}
	return list, nil
}

// Offers lists live offers.
func (e *Explorer) Offers(ctx context.Context, search OfferSearch) (Page, error) {
	list, err := e.listOffers(ctx, search, pageLength)
	return Page{"offers.html", struct {
		OfferSearch
		List offerList
	}{search, list}}, err
}

// Offer shows one offer, live or not.
func (e *Explorer) Offer(offer *offers.Signed, stock offers.Stock) Page {
	listing := offers.Listing{Offer: offer.Offer, ID: offer.ID, Status: stock.Status(e.Clock())}
	if stock.Limited {
		listing.Remaining = &stock.Remaining
	}
	return Page{"offer.html", e.viewOffer(listing)}
}
