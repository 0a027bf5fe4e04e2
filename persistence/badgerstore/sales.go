package badgerstore

import (
	"errors"

	"pact/engine"
	"pact/engine/offers"
)

// sale is the rows of an offer after a change of a pact that came from it.
type sale struct {
	stockKey, unfundedKey key
	stock                 offers.Stock
	unfunded              int
}

// checkSale refuses a pact for which its offer has no unit. It sets no row.
// Only a new pact is ever refused: a withdrawal goes through, and counts against the buyer's next acceptance.
func (b *batch) checkSale(before, after *engine.Pact) (*sale, error) {
	held, holds := before.Claim(), after.Claim()
	if held == holds {
		return nil, nil
	}
	id := after.SourceOffer.ID
	stock, err := b.stock(id)
	// A pact may outlive its offer, and then returns its unit to no one.
	if err != nil && (before == nil || !errors.Is(err, offers.ErrNoOffer)) {
		return nil, err
	}
	s := &sale{stockKey: offerKey(tableStock, id), unfundedKey: offerKey(tableUnfunded, id).name(string(after.Creator)), stock: stock}
	if _, err := b.decode(s.unfundedKey, &s.unfunded); err != nil {
		return nil, err
	}
	if before == nil {
		if err := stock.CheckSale(s.unfunded, after.CreatedAt); err != nil {
			return nil, err
		}
	}
	if stock.Limited {
		s.stock.Remaining += held.Units - holds.Units
	}
	s.unfunded += holds.Unfunded - held.Unfunded
	return s, nil
}

func (b *batch) recordSale(s *sale) {
	if s == nil {
		return
	}
	if s.stock.Limited {
		b.encode(s.stockKey, &s.stock)
	}
	if s.unfunded > 0 {
		b.encode(s.unfundedKey, s.unfunded)
	} else {
		b.delete(s.unfundedKey)
	}
}
