package persistence

import (
	"github.com/go-json-experiment/json/jsontext"

	"pact/engine/stream"
	"pact/engine/wire"
)

// Stream is the stream's part of a Store.
type Stream interface {
	// AppendEvent stores an entry at the end of the stream, unless it is there already. It may fail with budget's refusal.
	AppendEvent(entry *stream.Entry, now wire.Millis, budget stream.Budget) error
	HasEvent(id stream.ID) (bool, error)
	Events(query EventQuery) (EventPage, error)
	// DropExpiredEvents deletes some of the events that have expired by now, and says whether to call it again.
	DropExpiredEvents(now wire.Millis) (more bool, err error)
	EventTotals() (EventTotals, error)
}

// EventQuery selects the events behind After that have not expired by Now.
type EventQuery struct {
	After stream.Position
	Now   wire.Millis
	Limit int
	// Wanted is asked about each in order. It must not keep labels.
	Wanted func(at stream.Position, labels stream.Labels) bool
}

// EventPage is part of the stream, oldest first. A store bounds the bytes and
// the work of a page, so one may be empty although more follow.
type EventPage struct {
	Events []jsontext.Value
	Next   stream.Position // the After of the next page
	More   bool
}

// EventTotals describe the events that are stored.
type EventTotals struct {
	Last  stream.Position `json:"last"` // stays when its event is deleted
	Count int64           `json:"count"`
	Cost  int64           `json:"cost"`
}
