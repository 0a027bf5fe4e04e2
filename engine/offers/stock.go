package offers

import (
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"pact/engine/refusal"
	"pact/engine/wire"
)

// MaxUnfunded is how many acceptances of one offer a buyer may hold without having paid.
const MaxUnfunded = 3

// Serial is an offer's place in the order of publication, from 1.
type Serial uint32

// Status says whether an offer still stands.
type Status string

// The statuses. Only SoldOut can turn Live again.
const (
	Live      Status = "live"
	SoldOut   Status = "sold_out"
	Expired   Status = "expired"
	Retracted Status = "retracted"
)

// Stock is what a server keeps of an offer beside its signed body.
type Stock struct {
	Serial    Serial      `json:"serial"`
	ExpiresAt wire.Millis `json:"expiresAt"`
	Limited   bool        `json:"limited,omitzero"`
	Remaining int         `json:"remaining,omitzero"`
	Retracted bool        `json:"retracted,omitzero"`
}

// FullStock is the stock of an offer that has just been published.
func (o *Offer) FullStock(serial Serial) Stock {
	stock := Stock{Serial: serial, ExpiresAt: o.ExpiresAt, Limited: o.Inventory != nil}
	if stock.Limited {
		stock.Remaining = *o.Inventory
	}
	return stock
}

// SoldOut reports whether no unit is left.
func (s Stock) SoldOut() bool { return s.Limited && s.Remaining == 0 }

// Status is the offer's status at now.
func (s Stock) Status(now wire.Millis) Status {
	switch {
	case s.Retracted:
		return Retracted
	case now >= s.ExpiresAt:
		return Expired
	case s.SoldOut():
		return SoldOut
	default:
		return Live
	}
}

// Closed refuses an acceptance of an offer with this status.
func (s Status) Closed() error {
	cause := map[Status]string{SoldOut: "is sold out", Expired: "has expired", Retracted: "was retracted by its seller"}[s]
	return refusal.New(refusal.OfferClosed, "this offer %s; search for another", cause).With(refusal.Detail{State: string(s)})
}

// CheckSale refuses one more acceptance by a buyer that holds that many unfunded ones.
func (s Stock) CheckSale(unfunded int, now wire.Millis) error {
	if status := s.Status(now); status != Live {
		return status.Closed()
	}
	if unfunded >= MaxUnfunded {
		return refusal.New(refusal.OverLimit, "this buyer is at the limit of %d unfunded acceptances of one offer; fund one first", MaxUnfunded).
			With(refusal.Detail{Limit: MaxUnfunded})
	}
	return nil
}

// Listing is an offer as a server shows it.
type Listing struct {
	Offer
	ID        wire.OfferID `json:"id"`
	Status    Status       `json:"status"`
	Remaining *int         `json:"remaining,omitzero"` // nil is unlimited
}

// Page is the answer to a search or a watch.
type Page struct {
	Offers     []Listing `json:"offers"`
	NextCursor string    `json:"nextCursor,omitzero"`
}

// AppendListing appends the JSON of a Listing. The signed members stay as they are, so a reader can verify them.
func AppendListing(b []byte, id wire.OfferID, signed jsontext.Value, stock Stock, now wire.Millis) []byte {
	b = append(append(b, `{"id":"`...), id.String()...)
	b = append(append(b, `","status":"`...), stock.Status(now)...)
	b = append(b, `",`...)
	if stock.Limited {
		b = append(strconv.AppendInt(append(b, `"remaining":`...), int64(stock.Remaining), 10), ',')
	}
	return append(b, signed[1:]...)
}
