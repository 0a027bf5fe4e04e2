package badgerstore

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"runtime"

	"github.com/dgraph-io/badger/v4"
	"golang.org/x/sync/errgroup"

	"pact/engine/offers"
	"pact/engine/wire"
)

const (
	tableOffer     = 'o' // offer id → the signed offer
	tableOpenOffer = 'O' // expiry, offer id; gone once it is retracted
	tableStock     = 'u' // offer id → stock
	tableUnfunded  = 'U' // offer id, buyer → the count of its unfunded acceptances
)

var keyLastOffer = key("#offerSerial")

func offerKey(name byte, id wire.OfferID) key { return append(table(name), id[:]...) }

func openOfferKey(id wire.OfferID, expiresAt wire.Millis) key {
	return append(table(tableOpenOffer).number(uint64(expiresAt)), id[:]...)
}

// Publish implements persistence.Market.
func (s *Store) Publish(offer *offers.Signed, stored func(offers.Stock)) (stock offers.Stock, err error) {
	err = s.write(func(b *batch) (err error) {
		if stock, err = b.stock(offer.ID); !errors.Is(err, offers.ErrNoOffer) {
			return err
		}
		if err := cmp.Or(s.admitNewWork(), b.checkNotDropped(offer.ExpiresAt)); err != nil {
			return err
		}
		var last offers.Serial
		if _, err := b.decode(keyLastOffer, &last); err != nil {
			return err
		}
		if last == math.MaxUint32 {
			return errors.New("the store has used up its serials for offers")
		}
		stock = offer.FullStock(last + 1)
		b.encode(keyLastOffer, stock.Serial)
		b.set(offerKey(tableOffer, offer.ID), offer.JSON)
		b.encode(offerKey(tableStock, offer.ID), &stock)
		b.set(openOfferKey(offer.ID, offer.ExpiresAt), nil)
		b.set(offerExpiryKey(offer.ID, offer.ExpiresAt), nil)
		b.onSuccess = append(b.onSuccess, func() { stored(stock) })
		return nil
	})
	return stock, err
}

// Retract implements persistence.Market.
func (s *Store) Retract(id wire.OfferID) (stock offers.Stock, err error) {
	err = s.write(func(b *batch) (err error) {
		if stock, err = b.stock(id); err != nil || stock.Retracted {
			return err
		}
		stock.Retracted = true
		b.encode(offerKey(tableStock, id), &stock)
		b.delete(openOfferKey(id, stock.ExpiresAt))
		return nil
	})
	return stock, err
}

// Offer implements persistence.Market.
func (s *Store) Offer(id wire.OfferID) (offer *offers.Signed, stock offers.Stock, err error) {
	err = s.view(func(r reader) (err error) {
		offer, stock, err = r.offer(id)
		return err
	})
	return offer, stock, err
}

// Stock implements persistence.Market.
func (s *Store) Stock(id wire.OfferID) (stock offers.Stock, err error) {
	err = s.view(func(r reader) (err error) {
		stock, err = r.stock(id)
		return err
	})
	return stock, err
}

// OpenOffers implements persistence.Market.
func (s *Store) OpenOffers(now wire.Millis, visit func(*offers.Signed, offers.Stock) bool) (last offers.Serial, err error) {
	err = s.view(func(r reader) error {
		if _, err := r.decode(keyLastOffer, &last); err != nil {
			return err
		}
		var ids []wire.OfferID
		open := table(tableOpenOffer)
		err := r.scan(open, open.number(uint64(now)+1), func(suffix []byte, _ *badger.Item) (bool, error) {
			ids = append(ids, wire.OfferID(suffix[8:]))
			return true, nil
		})
		var readers errgroup.Group
		for first, stride := 0, runtime.GOMAXPROCS(0); first < stride; first++ {
			readers.Go(func() error {
				for i := first; i < len(ids); i += stride {
					if offer, stock, err := r.offer(ids[i]); err != nil || !visit(offer, stock) {
						return err
					}
				}
				return nil
			})
		}
		return cmp.Or(err, readers.Wait())
	})
	return last, err
}

func (r reader) stock(id wire.OfferID) (stock offers.Stock, err error) {
	found, err := r.decode(offerKey(tableStock, id), &stock)
	if err == nil && !found {
		err = offers.ErrNoOffer
	}
	return stock, err
}

func (r reader) offer(id wire.OfferID) (offer *offers.Signed, stock offers.Stock, err error) {
	if stock, err = r.stock(id); err != nil {
		return nil, stock, err
	}
	err = r.need(offerKey(tableOffer, id), func(signed []byte) (err error) {
		offer, err = offers.Decode(id, bytes.Clone(signed))
		return err
	})
	return offer, stock, err
}
