package stream

import (
	"strconv"

	"pact/engine/refusal"
	"pact/engine/wire"
)

// Position is an event's place in the stream: the microsecond of its arrival,
// or the next one that is free. So a time is a position, and needs no index.
type Position uint64

// PositionBefore lies behind every event that arrived before at, and ahead of the others.
func PositionBefore(at wire.Millis) Position { return Position(max(at*1000-1, 0)) }

// Next returns the position of an event that arrives now, after the one at p.
func (p Position) Next(now wire.Millis) Position { return max(p, PositionBefore(now)) + 1 }

// Cursor spells the position for a reader.
func (p Position) Cursor() string { return strconv.FormatUint(uint64(p), 10) }

// Start is Earliest, Latest, or a Time of arrival.
type Start string

// The ends of the stream.
const (
	Earliest Start = "earliest"
	Latest   Start = "latest"
)

// Pull asks for events. Its zero value asks for the oldest of all.
type Pull struct {
	Start  Start       `json:"start,omitzero"`
	Cursor string      `json:"cursor,omitzero"` // the NextCursor of an earlier page; it overrides Start
	Filter Filter      `json:"filter,omitzero"`
	Limit  int         `json:"limit,omitzero"`
	WaitMs wire.Millis `json:"waitMs,omitzero"`
}

// Page is the answer to a Pull, oldest first.
type Page struct {
	Events     []Event `json:"events"`
	NextCursor string  `json:"nextCursor"`
	// More says that the page stopped before the end of the stream. It may be empty all the same.
	More bool `json:"more,omitzero"`
}

// After returns the position behind which the pull begins, in a stream that ends at last.
func (p *Pull) After(last Position) (Position, error) {
	switch {
	case p.Cursor != "":
		position, err := strconv.ParseUint(p.Cursor, 10, 63)
		if err != nil {
			return 0, refusal.Field("cursor", "must be the nextCursor of an earlier answer")
		}
		return Position(position), nil
	case p.Start == Earliest || p.Start == "":
		return 0, nil
	case p.Start == Latest:
		return last, nil
	}
	at, err := Time(p.Start).millis("start")
	if err != nil {
		return 0, refusal.Field("start", "must be earliest, latest or an ISO 8601 time with its zone, such as 2026-07-14T03:33:20Z")
	}
	return PositionBefore(at), nil
}
