package badgerstore

import (
	"github.com/dgraph-io/badger/v4"
	"github.com/go-json-experiment/json"

	"pact/engine/stream"
	"pact/engine/wire"
)

func (h *eventHead) hasExpired(now wire.Millis) bool {
	return len(h.NextExpiry) > 0 && wire.Millis(numberIn(h.NextExpiry[len(eventsByExpiry):])) <= now
}

// DropExpiredEvents implements persistence.Store.
func (s *Store) DropExpiredEvents(now wire.Millis) (more bool, err error) {
	if h, err := s.viewEventHead(); err != nil || !h.hasExpired(now) {
		return false, err
	}
	err = s.write(func(b *batch) error {
		h, err := b.eventHead()
		if err != nil || !h.hasExpired(now) {
			return err
		}
		from, dropped := h.NextExpiry, 0
		err = b.scan(eventsByExpiry, from, func(_ []byte, row *badger.Item) (bool, error) {
			h.NextExpiry = row.KeyCopy(nil)
			if dropped == maxEventDrops || !h.hasExpired(now) {
				return false, nil
			}
			dropped, h.NextExpiry = dropped+1, nil
			return true, b.dropEvent(&h, row)
		})
		if err != nil {
			return err
		}
		h.Floor, err = b.walkEvents(&h, h.Floor, func(stream.Position, *badger.Item) (bool, error) { return false, nil })
		b.encode(keyEventHead, h)
		more = h.hasExpired(now)
		return err
	})
	return more, err
}

// dropEvent deletes the event that a row of eventsByExpiry names.
func (b *batch) dropEvent(h *eventHead, row *badger.Item) error {
	var claim eventClaim
	if err := readValue(row, func(value []byte) error { return json.Unmarshal(value, &claim) }); err != nil {
		return err
	}
	publisher, cost, err := b.publisherCost(claim.Publisher)
	if err != nil {
		return err
	}
	if cost > claim.Cost {
		b.encode(publisher, cost-claim.Cost)
	} else {
		b.delete(publisher)
	}
	expiry := row.KeyCopy(nil)
	at := stream.Position(numberIn(expiry[len(expiry)-8:]))
	for _, k := range []key{expiry, eventIDKey(claim.ID), eventKey(tableEventLabels, at)} {
		b.delete(k)
	}
	b.deleteLarge(eventKey(tableEvent, at))
	h.Count, h.Cost = h.Count-1, h.Cost-claim.Cost
	return nil
}
