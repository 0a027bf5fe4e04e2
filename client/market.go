package client

import (
	"context"
	"net/url"
	"strconv"
	"strings"

	"pact/engine"
	"pact/engine/offers"
	"pact/engine/wire"
)

func (c *Client) listing(ctx context.Context, r request) (offers.Listing, error) {
	answer, err := exchange[struct {
		Offer offers.Listing `json:"offer"`
	}](ctx, c, r)
	return answer.Offer, err
}

// PublishOffer signs an offer and lists it. By and Sig are filled in. A Template is an
// engine.SaleTemplate, which buyers can accept, or a draft engine.Spec.
func (c *Client) PublishOffer(ctx context.Context, offer offers.Offer) (offers.Listing, error) {
	if err := c.needKey(); err != nil {
		return offers.Listing{}, err
	}
	body, err := offers.Sign(c.key, offer)
	if err != nil {
		return offers.Listing{}, err
	}
	return c.listing(ctx, c.post("/offers", body))
}

// Offer reads one offer, whatever its status.
func (c *Client) Offer(ctx context.Context, id wire.OfferID) (offers.Listing, error) {
	return c.listing(ctx, c.get("/offers/"+id.String()))
}

// AcceptOffer buys one unit, and returns the pact to fund. It is safe to call again with the same purchase.
func (c *Client) AcceptOffer(ctx context.Context, id wire.OfferID, purchase engine.AcceptCall) (engine.Record, error) {
	return c.acceptOffer(ctx, id.String(), purchase)
}

func (c *Client) acceptOffer(ctx context.Context, id string, purchase engine.AcceptCall) (engine.Record, error) {
	r, err := c.signed("/offers/"+id+"/accept", offers.ActionAccept, purchase, id, 0)
	if err != nil {
		return engine.Record{}, err
	}
	return c.record(ctx, r)
}

// RetractOffer closes one of this party's offers for good.
func (c *Client) RetractOffer(ctx context.Context, id wire.OfferID) (offers.Listing, error) {
	r, err := c.signed("/offers/"+id.String()+"/retract", offers.ActionRetract, struct{}{}, id.String(), 0)
	if err != nil {
		return offers.Listing{}, err
	}
	return c.listing(ctx, r)
}

// OfferFilter selects live offers. Its zero value selects all.
type OfferFilter struct {
	Tags   []string // all must match
	Words  string   // all must be in the text or the tags
	By     wire.PartyID
	Limit  int
	Cursor string // the NextCursor of the page before
}

func (f OfferFilter) query() url.Values {
	query := url.Values{"tags": {strings.Join(f.Tags, ",")}, "q": {f.Words}, "by": {string(f.By)}, "cursor": {f.Cursor}}
	if f.Limit != 0 {
		query.Set("limit", strconv.Itoa(f.Limit))
	}
	return query
}

// SearchOffers reads one page of offers, newest first.
func (c *Client) SearchOffers(ctx context.Context, filter OfferFilter) (offers.Page, error) {
	return exchange[offers.Page](ctx, c, c.get(withQuery("/offers", filter.query())))
}

// WatchOffers waits up to wait, at most 25 seconds, for offers that are published after
// filter.Cursor, or from now on if that is "". Pass each page's NextCursor to the next call.
func (c *Client) WatchOffers(ctx context.Context, filter OfferFilter, wait wire.Millis) (offers.Page, error) {
	query := filter.query()
	query.Set("waitMs", strconv.FormatInt(int64(wait), 10))
	return exchange[offers.Page](ctx, c, c.get(withQuery("/offers/watch", query)))
}
