package persistence

import (
	"iter"

	"pact/engine"
	"pact/engine/wire"
)

// EachDue yields every ticket of a queue that is due by until, reading a page at a time.
func EachDue(store Store, queue engine.Queue, until wire.Millis) iter.Seq2[Ticket, error] {
	const pageSize = 1024
	return func(yield func(Ticket, error) bool) {
		for last, more := (Ticket{}), true; more; {
			page, err := store.Due(queue, last, until, pageSize)
			if err != nil {
				yield(Ticket{}, err)
				return
			}
			for _, last = range page {
				if !yield(last, nil) {
					return
				}
			}
			more = len(page) == pageSize
		}
	}
}

// Overdue returns for how long the oldest work in a queue has been due, and 0 if there is none or the store cannot say.
func Overdue(store Store, queue engine.Queue, now wire.Millis) wire.Millis {
	oldest, err := store.Due(queue, Ticket{}, now, 1)
	if err != nil || len(oldest) == 0 {
		return 0
	}
	return now - oldest[0].At
}
