package badgerstore

import (
	"slices"

	"github.com/dgraph-io/badger/v4"

	"pact/engine/access"
	"pact/engine/refusal"
	"pact/engine/wire"
	"pact/persistence"
)

var (
	offersByExpiry = key("#offerExpiry") // expiry, offer id; retracted ones too
	// keyOffersDropped is the latest expiry of any offer that was dropped.
	keyOffersDropped = key("#offersDropped")
)

// dueRow is a row of a queue whose keys begin with a time.
type dueRow struct {
	key   key
	at    wire.Millis
	rest  []byte // of the key
	value []byte
}

func (s *Store) dueRows(queue key, until wire.Millis, limit int) (rows []dueRow, err error) {
	err = s.view(func(r reader) error {
		return r.scan(queue, queue, func(suffix []byte, item *badger.Item) (bool, error) {
			at := wire.Millis(numberIn(suffix))
			if at > until {
				return false, nil
			}
			value, err := copyValue(item)
			rows = append(rows, dueRow{item.KeyCopy(nil), at, slices.Clone(suffix[8:]), value})
			return len(rows) < limit, err
		})
	})
	return rows, err
}

func offerExpiryKey(id wire.OfferID, expiresAt wire.Millis) key {
	return append(offersByExpiry.number(uint64(expiresAt)), id[:]...)
}

// DropExpiredOffers implements persistence.Market.
func (s *Store) DropExpiredOffers(now wire.Millis, limit int) error {
	due, err := s.dueRows(offersByExpiry, now-persistence.OfferRetention, limit)
	if err != nil || len(due) == 0 {
		return err
	}
	return s.write(func(b *batch) error {
		var dropped wire.Millis
		if _, err := b.decode(keyOffersDropped, &dropped); err != nil {
			return err
		}
		for _, row := range due {
			id := wire.OfferID(row.rest)
			b.deleteLarge(offerKey(tableOffer, id))
			b.delete(offerKey(tableStock, id))
			b.delete(openOfferKey(id, row.at))
			b.delete(row.key)
			dropped = max(dropped, row.at)
		}
		b.encode(keyOffersDropped, dropped)
		return nil
	})
}

// checkNotDropped keeps a clock that has stepped back from letting a dropped offer return with its full stock.
func (r reader) checkNotDropped(expiresAt wire.Millis) error {
	var dropped wire.Millis
	if found, err := r.decode(keyOffersDropped, &dropped); err != nil || !found || expiresAt > dropped {
		return err
	}
	return refusal.Field("expiresAt", "must be after %d, since the server has forgotten offers that expired by then", dropped)
}

// DropExpiredCodes implements persistence.Access.
func (s *Store) DropExpiredCodes(now wire.Millis, limit int) error {
	due, err := s.dueRows(codeQueue, now, limit)
	if err != nil || len(due) == 0 {
		return err
	}
	return s.write(func(b *batch) error {
		for _, row := range due {
			member, err := b.accessMember(wire.PartyID(row.value))
			if err != nil {
				return err
			}
			b.delete(row.key)
			if member.Code.ExpiresAt != row.at {
				continue // it has asked for another meanwhile
			}
			if member.Code = (access.Code{}); member == access.Stranger(member.Party) {
				b.delete(accessKey(member.Party))
			} else {
				b.encode(accessKey(member.Party), member)
			}
		}
		return nil
	})
}
