package badgerstore

import (
	"bytes"

	"github.com/dgraph-io/badger/v4"

	"pact/engine/stream"
	"pact/engine/wire"
	"pact/persistence"
)

// The stream's tables.
const (
	tableEventLabels = 'e' // position → expiry, labels
	tableEvent       = 'E' // position → the event
	tableEventIndex  = 'v' // one of the three below
)

var (
	eventsByID        = key{tableEventIndex, 'i'} // id
	eventsByExpiry    = key{tableEventIndex, 'x'} // expiry, position → eventClaim
	eventsByPublisher = key{tableEventIndex, 'p'} // publisher → the cost of its events
	keyEventHead      = key("#events")
)

// Bounds on the work of one call.
const (
	maxEventRows      = 10_000
	maxEventPageBytes = 1 << 20
	maxEventDrops     = 64 // other writes wait behind them
)

// eventHead remembers where live rows begin, since Badger would otherwise walk over every deleted one.
type eventHead struct {
	persistence.EventTotals
	Floor      stream.Position `json:"floor"`      // no event is at or before it
	NextExpiry []byte          `json:"nextExpiry"` // the first key of eventsByExpiry, if there is one
}

// eventClaim is what an event gives back when it is deleted.
type eventClaim struct {
	ID        stream.ID    `json:"id"`
	Publisher wire.PartyID `json:"publisher"`
	Cost      int64        `json:"cost"`
}

func eventKey(name byte, at stream.Position) key { return table(name).number(uint64(at)) }

func eventIDKey(id stream.ID) key { return append(bytes.Clone(eventsByID), id[:]...) }

func (r reader) eventHead() (h eventHead, err error) {
	_, err = r.decode(keyEventHead, &h)
	return h, err
}

func (r reader) hasEvent(id stream.ID) (bool, error) {
	return r.exists(eventIDKey(id))
}

func (r reader) publisherCost(publisher wire.PartyID) (row key, cost int64, err error) {
	row = eventsByPublisher.name(string(publisher))
	_, err = r.decode(row, &cost)
	return row, cost, err
}

// AppendEvent implements persistence.Store.
func (s *Store) AppendEvent(entry *stream.Entry, now wire.Millis, budget stream.Budget) error {
	claim := eventClaim{entry.ID, entry.Publisher, entry.Cost()}
	return s.write(func(b *batch) error {
		if stored, err := b.hasEvent(entry.ID); stored || err != nil {
			return err
		}
		if err := s.admitNewWork(); err != nil {
			return err
		}
		h, err := b.eventHead()
		if err != nil {
			return err
		}
		publisher, cost, err := b.publisherCost(entry.Publisher)
		if err != nil {
			return err
		}
		if err := budget.Check(cost+claim.Cost, h.Cost+claim.Cost); err != nil {
			return err
		}
		h.Last, h.Count, h.Cost = h.Last.Next(now), h.Count+1, h.Cost+claim.Cost
		expiry := eventsByExpiry.number(uint64(entry.KeepUntil)).number(uint64(h.Last))
		if len(h.NextExpiry) == 0 || bytes.Compare(expiry, h.NextExpiry) < 0 {
			h.NextExpiry = expiry
		}
		b.set(eventKey(tableEventLabels, h.Last), append(key{}.number(uint64(entry.KeepUntil)), entry.Labels...))
		b.set(eventKey(tableEvent, h.Last), entry.JSON)
		b.set(eventIDKey(entry.ID), nil)
		b.encode(expiry, claim)
		b.encode(publisher, cost+claim.Cost)
		b.encode(keyEventHead, h)
		return nil
	})
}

// HasEvent implements persistence.Store.
func (s *Store) HasEvent(id stream.ID) (stored bool, err error) {
	err = s.view(func(r reader) (err error) {
		stored, err = r.hasEvent(id)
		return err
	})
	return stored, err
}

// EventTotals implements persistence.Store.
func (s *Store) EventTotals() (persistence.EventTotals, error) {
	h, err := s.viewEventHead()
	return h.EventTotals, err
}

func (s *Store) viewEventHead() (h eventHead, err error) {
	err = s.view(func(r reader) (err error) {
		h, err = r.eventHead()
		return err
	})
	return h, err
}

// Events implements persistence.Store.
func (s *Store) Events(query persistence.EventQuery) (page persistence.EventPage, err error) {
	err = s.view(func(r reader) error {
		h, err := r.eventHead()
		if err != nil {
			return err
		}
		size := 0
		page.Next, err = r.walkEvents(&h, query.After, func(at stream.Position, row *badger.Item) (bool, error) {
			if len(page.Events) >= query.Limit || size >= maxEventPageBytes {
				return false, nil
			}
			return true, readValue(row, func(value []byte) error {
				if wire.Millis(numberIn(value)) <= query.Now || !query.Wanted(at, value[8:]) {
					return nil
				}
				return r.need(eventKey(tableEvent, at), func(event []byte) error {
					page.Events, size = append(page.Events, bytes.Clone(event)), size+len(event)
					return nil
				})
			})
		})
		page.More = page.Next < h.Last
		return err
	})
	return page, err
}

// walkEvents visits the label rows behind after, until visit declines one or
// maxEventRows have gone by. It returns the position up to which it has passed all.
func (r reader) walkEvents(h *eventHead, after stream.Position,
	visit func(stream.Position, *badger.Item) (accepted bool, err error),
) (stream.Position, error) {
	if after = max(after, h.Floor); after >= h.Last {
		return after, nil
	}
	// Deleted rows are asked for too, so that they count as work.
	rows := r.txn.NewIterator(badger.IteratorOptions{Prefix: table(tableEventLabels), AllVersions: true})
	defer rows.Close()
	seen := 0
	for rows.Seek(eventKey(tableEventLabels, after+1)); rows.Valid(); rows.Next() {
		row := rows.Item()
		at := stream.Position(numberIn(row.Key()[1:]))
		if at == after {
			continue // an older version of the row before
		}
		if seen++; seen > maxEventRows {
			return after, nil
		}
		if !row.IsDeletedOrExpired() {
			if accepted, err := visit(at, row); !accepted || err != nil {
				return after, err
			}
		}
		after = at
	}
	return h.Last, nil
}
