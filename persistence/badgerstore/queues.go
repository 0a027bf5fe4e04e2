package badgerstore

import (
	"bytes"
	"math"
	"sync"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4"

	"pact/engine"
	"pact/engine/wire"
	"pact/persistence"
)

// queueFront remembers a time before which a queue has no live row. Scans start
// there, since Badger would otherwise walk over every row that was ever deleted.
type queueFront struct {
	scanning sync.Mutex
	at       atomic.Int64
}

func (f *queueFront) lowerTo(at wire.Millis) {
	for old := f.at.Load(); int64(at) < old && !f.at.CompareAndSwap(old, int64(at)); old = f.at.Load() {
	}
}

func (s *Store) requeue(b *batch, id wire.PactID, before, after engine.Agenda) {
	for queue := range engine.QueueCount {
		was, is := before[queue], after[queue]
		if was == is {
			continue
		}
		if was != 0 {
			b.delete(queueKey(queue, persistence.Ticket{At: was, Pact: id}))
		}
		if is != 0 {
			b.set(queueKey(queue, persistence.Ticket{At: is, Pact: id}), nil)
			b.onSuccess = append(b.onSuccess, func() { s.queues[queue].lowerTo(is) })
		}
	}
}

// Due implements persistence.Store.
func (s *Store) Due(queue engine.Queue, after persistence.Ticket, until wire.Millis, limit int) ([]persistence.Ticket, error) {
	if after != (persistence.Ticket{}) || limit < 1 { // neither says anything about the front
		return s.scanQueue(queue, append(queueKey(queue, after), 0), until, limit)
	}
	// The front is raised before the scan takes its view, so a row that commits meanwhile lowers it again.
	front := &s.queues[queue]
	front.scanning.Lock()
	defer front.scanning.Unlock()
	start := wire.Millis(front.at.Swap(math.MaxInt64))
	tickets, err := s.scanQueue(queue, queueKey(queue, persistence.Ticket{At: start}), until, limit)
	switch {
	case err != nil:
		front.lowerTo(start)
	case len(tickets) > 0:
		front.lowerTo(tickets[0].At)
	default:
		front.lowerTo(max(start, until))
	}
	return tickets, err
}

func (s *Store) scanQueue(queue engine.Queue, from key, until wire.Millis, limit int) (tickets []persistence.Ticket, err error) {
	prefix := append(table(tableQueue), byte(queue))
	err = s.view(func(r reader) error {
		// Deleted rows are asked for too: else the iterator would run past until in search of a live one.
		rows := r.txn.NewIterator(badger.IteratorOptions{Prefix: prefix, AllVersions: true})
		defer rows.Close()
		var previous []byte
		for rows.Seek(from); rows.Valid() && len(tickets) < limit; rows.Next() {
			row := rows.Item()
			suffix := row.Key()[len(prefix):]
			ticket := persistence.Ticket{At: wire.Millis(numberIn(suffix)), Pact: wire.PactID(suffix[8:])}
			if ticket.At > until {
				break
			}
			if isNewest := !bytes.Equal(suffix, previous); isNewest && !row.IsDeletedOrExpired() {
				tickets = append(tickets, ticket)
			}
			previous = append(previous[:0], suffix...)
		}
		return nil
	})
	return tickets, err
}
