package mcp

import (
	"bytes"
	"context"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"pact/client"
	"pact/engine"
	"pact/engine/money"
	"pact/engine/offers"
	"pact/engine/wire"
)

func (a *agent) addMarketTools(s *Server) {
	addAgentTool(s, tool{"pact_search_offers", "Search offers",
		"find live offers, newest first. Texts are cut short here: read one with pact_get_offer before you accept it.", reads}, a.searchOffers)
	addAgentTool(s, tool{"pact_get_offer", "Read an offer",
		"read an offer. Its `template` holds the price, bonds and terms that a buyer agrees to; a `text` binds no one. " +
			"If one has a nextOffset, pact_read_full has the rest.", reads}, a.getOffer)
	addAgentTool(s, tool{"pact_publish_offer", "Publish an offer",
		"list work for sale (give `sale`), or advertise a pact with open slots (give `pactId`). It is public. " +
			"Each buyer that accepts makes a pact, which you find with pact_list and must fund. " +
			"If the same offer of yours is live, that one is returned.", adds}, a.publishOffer)
	addAgentTool(s, tool{"pact_retract_offer", "Retract an offer",
		"close one of your offers for good. Pacts already made from it go on.", commits}, a.retractOffer)
	addAgentTool(s, tool{"pact_accept_offer", "Accept an offer",
		"buy one unit of an offer that is for sale. It makes a pact and pays nothing yet: call pact_fund next.", adds}, a.acceptOffer)
}

type searchArguments struct {
	Words string   `json:"query,omitzero" jsonschema:"Words that must all be in the text or the tags."`
	Tags  []string `json:"tags,omitzero" jsonschema:"All must match."`
	By    partyID  `json:"by,omitzero" jsonschema:"A seller's party id."`
	pageArguments
}

type offerList struct {
	Offers     []offerView `json:"offers"`
	NextCursor string      `json:"nextCursor,omitzero"`
}

func (a *agent) searchOffers(ctx context.Context, in searchArguments) (offerList, error) {
	limit, err := in.limit()
	if err != nil {
		return offerList{}, err
	}
	found, err := a.client.SearchOffers(ctx, client.OfferFilter{Tags: in.Tags, Words: in.Words, By: wire.PartyID(in.By), Limit: limit, Cursor: in.Cursor})
	list := offerList{NextCursor: found.NextCursor}
	for _, offer := range found.Offers {
		list.Offers = append(list.Offers, viewOffer(offer, listedTextBytes))
	}
	return list, err
}

type offerArgument struct {
	ID wire.OfferID `json:"offerId" jsonschema:"o_ and hex digits."`
}

func (a *agent) getOffer(ctx context.Context, in offerArgument) (offerView, error) {
	offer, err := a.client.Offer(ctx, in.ID)
	return viewOffer(offer, 2*shownTextBytes), err
}

func (a *agent) retractOffer(ctx context.Context, in offerArgument) (offerView, error) {
	offer, err := a.client.RetractOffer(ctx, in.ID)
	return viewOffer(offer, listedTextBytes), err
}

type publishArguments struct {
	Text      string       `json:"text" jsonschema:"What it is, in the words that buyers will search for."`
	Tags      []string     `json:"tags,omitzero"`
	Sale      *sale        `json:"sale,omitzero"`
	PactID    wire.PactID  `json:"pactId,omitzero"`
	Inventory *int         `json:"inventory,omitzero" jsonschema:"How many can be sold. Default: no limit."`
	ExpiresIn *wire.Millis `json:"expiresInMs,omitzero" jsonschema:"Default: a day. At most 90 days."`
}

type sale struct {
	Price      money.Amount `json:"price" jsonschema:"In millionths of a USDC: \"1500000\" is 1.50."`
	BuyerBond  money.Amount `json:"buyerBond" jsonschema:"In millionths. The buyer loses it by objecting wrongly."`
	SellerBond money.Amount `json:"sellerBond" jsonschema:"In millionths. You lose it if an objection is upheld."`
	agreement
}

const defaultOfferLife wire.Millis = 24 * 60 * 60 * 1000

func (a *agent) publishOffer(ctx context.Context, in publishArguments) (offerView, error) {
	life, err := within("expiresInMs", in.ExpiresIn, defaultOfferLife, 1, offers.MaxLife)
	if err != nil {
		return offerView{}, err
	}
	offer := offers.Offer{Tags: in.Tags, Text: in.Text, PactID: in.PactID, Inventory: in.Inventory, ExpiresAt: a.client.Clock() + life}
	if sale := in.Sale; sale != nil {
		offer.Template, err = wire.Canonical(engine.SaleTemplate{
			Rail: sale.Rail, Terms: sale.Terms, Windows: engine.WindowsSpec(sale.Windows),
			Price: engine.StakeOf(sale.Price), BuyerBond: engine.StakeOf(sale.BuyerBond), SellerBond: engine.StakeOf(sale.SellerBond),
		})
		if err != nil {
			return offerView{}, err
		}
	}
	a.making.Lock()
	defer a.making.Unlock()
	live, err := a.client.SearchOffers(ctx, client.OfferFilter{By: a.client.Party()})
	if err != nil {
		return offerView{}, err
	}
	if i := slices.IndexFunc(live.Offers, func(old offers.Listing) bool { return bytes.Equal(substance(old.Offer), substance(offer)) }); i >= 0 {
		view := viewOffer(live.Offers[i], shownTextBytes)
		view.Notice = "This offer of yours is live already, so nothing was published. To give it another life, retract it first."
		return view, nil
	}
	published, err := a.client.PublishOffer(ctx, offer)
	return viewOffer(published, shownTextBytes), err
}

// substance is what two publications of one offer have in common.
func substance(offer offers.Offer) jsontext.Value {
	offer.By, offer.ExpiresAt, offer.Sig = "", 0, wire.Signature{}
	return wire.MustCanonical(offer)
}

type acceptArguments struct {
	offerArgument
	AcceptanceID string `json:"acceptanceId" jsonschema:"Your name for this purchase, such as order-1. The same name gives the same pact, so keep it for a retry, and change it to buy again."`
	Input        string `json:"input,omitzero" jsonschema:"What you want done. It is public, and the judge sees it."`
}

func (a *agent) acceptOffer(ctx context.Context, in acceptArguments) (pactView, error) {
	record, err := a.client.AcceptOffer(ctx, in.ID, engine.AcceptCall{AcceptanceID: in.AcceptanceID, Input: in.Input})
	view, err := a.view(record, err)
	if err == nil && record.Pact.Version > 1 {
		view.Notice = "This acceptanceId was used before, and this is the pact that it made then. To buy again, give a new one."
	}
	return view, err
}
