package badgerstore

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"

	"pact/engine/access"
	"pact/engine/offers"
	"pact/engine/stream"
	"pact/engine/wire"
)

func (c *check) checkOffers() error {
	var last offers.Serial
	_, lastErr := c.decode(keyLastOffer, &last)
	err := c.each(table(tableOffer), func(k key, signed []byte) error {
		id := wire.OfferID(k[1:])
		sold := c.sales[id].units
		delete(c.sales, id)
		offer, _, err := offers.Open(bytes.Clone(signed), wire.Verify)
		if err != nil {
			return err
		}
		if offer.ID != id {
			return fmt.Errorf("it holds the offer %s", offer.ID)
		}
		owner := "offer " + id.String()
		var stock offers.Stock
		c.inspect(owner, offerKey(tableStock, id), func(row []byte) error {
			if err := json.Unmarshal(row, &stock); err != nil {
				return err
			}
			want := offer.FullStock(min(stock.Serial, last))
			if want.Retracted = stock.Retracted; want.Limited {
				want.Remaining -= sold
			}
			if stock != want {
				return fmt.Errorf("is %+v, and should be %+v", stock, want)
			}
			return nil
		})
		c.expect(owner, offerExpiryKey(id, offer.ExpiresAt), nil)
		if !stock.Retracted {
			c.expect(owner, openOfferKey(id, offer.ExpiresAt), nil)
		}
		return nil
	})
	var dropped wire.Millis
	_, droppedErr := c.decode(keyOffersDropped, &dropped)
	for id, sold := range c.sales {
		if sold.soldAt >= dropped { // else retention may have taken it
			c.fault("offer %s: %s is missing, and %d pacts came from it", id, describe(offerKey(tableOffer, id)), sold.units)
		}
	}
	for k, count := range c.unfunded {
		c.expectJSON("offer "+wire.OfferID([]byte(k[1:])).String(), key(k), count)
	}
	return errors.Join(lastErr, droppedErr, err, c.each(offersByExpiry, func(k key, _ []byte) error {
		if !c.has(offerKey(tableOffer, wire.OfferID(k[len(offersByExpiry)+8:]))) {
			return errors.New("it is stray: its offer row is missing")
		}
		return nil
	}))
}

func (c *check) checkEvents() error {
	stored, headErr := c.eventHead()
	want, costs := stored, map[wire.PartyID]int64{}
	want.Count, want.Cost, want.NextExpiry = 0, 0, nil
	err := c.each(table(tableEvent), func(k key, event []byte) error {
		entry, err := stream.Open(bytes.Clone(event), wire.Verify)
		if err != nil {
			return err
		}
		at, owner := stream.Position(numberIn(k[1:])), fmt.Sprint("event ", entry.ID)
		expiry := eventsByExpiry.number(uint64(entry.KeepUntil)).number(uint64(at))
		c.expect(owner, eventKey(tableEventLabels, at), append(key{}.number(uint64(entry.KeepUntil)), entry.Labels...))
		c.expect(owner, eventIDKey(entry.ID), nil)
		c.expectJSON(owner, expiry, eventClaim{entry.ID, entry.Publisher, entry.Cost()})
		costs[entry.Publisher] += entry.Cost()
		want.Last, want.Floor, want.Count, want.Cost = max(want.Last, at), min(want.Floor, at-1), want.Count+1, want.Cost+entry.Cost()
		if want.NextExpiry == nil || bytes.Compare(expiry, want.NextExpiry) < 0 {
			want.NextExpiry = expiry
		}
		return nil
	})
	for publisher, cost := range costs {
		c.expectJSON("publisher "+publisher, eventsByPublisher.name(string(publisher)), cost)
	}
	c.same("the head of the event stream", stored, want)
	return errors.Join(headErr, err)
}

func (c *check) checkAccess() error {
	return errors.Join(
		eachJSON(c, table(tableAccess), func(_ key, member *access.Member) (key, error) {
			for _, row := range accessQueueKeys(*member) {
				c.expect("member "+member.Party, row, []byte(member.Party))
			}
			return accessKey(member.Party), nil
		}),
		eachJSON(c, table(tableEmailRule), func(_ key, rule *access.Rule) (key, error) { return emailRuleKey(rule.Pattern), nil }))
}
