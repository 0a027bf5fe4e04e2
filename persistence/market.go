package persistence

import (
	"pact/engine/offers"
	"pact/engine/wire"
)

// OfferRetention is how long an offer stays after it has expired, so that a late repeat of an acceptance still finds its pact.
const OfferRetention = BlobRetention

// Market is the market's part of a Store. Units are taken and returned by Commit, together with their pacts.
type Market interface {
	// Publish stores an offer unless it is there already, and returns its stock. Once a new one is
	// on disk it calls stored, in the order of serials and before any later write. stored must be quick.
	Publish(offer *offers.Signed, stored func(offers.Stock)) (offers.Stock, error)
	// Retract closes an offer for good.
	Retract(id wire.OfferID) (offers.Stock, error)
	// Offer fails with offers.ErrNoOffer for an unknown id, as Stock and Retract do.
	Offer(id wire.OfferID) (*offers.Signed, offers.Stock, error)
	Stock(id wire.OfferID) (offers.Stock, error)
	// OpenOffers visits those that are neither retracted nor expired at now, several at once, until
	// visit returns false. It returns the last serial that any offer was given.
	OpenOffers(now wire.Millis, visit func(*offers.Signed, offers.Stock) bool) (offers.Serial, error)
	// DropExpiredOffers deletes up to limit offers whose retention is over by now. Publish refuses them ever after.
	DropExpiredOffers(now wire.Millis, limit int) error
}
