package engine

import "pact/engine/wire"

// Queue is a kind of work that a pact can be waiting for.
type Queue uint8

// The queues. The store keeps these numbers, so new ones go last.
const (
	QueueDeadlines Queue = iota
	QueuePayouts
	QueueAttempts
	QueueVerdicts
	QueueBlocked // pacts with a blocked payout, by their age
	QueueCount
)

// Agenda is a pact's outbox: for each queue, when its work is or became due,
// and 0 for none. It is stored with the step that changed it.
type Agenda [QueueCount]wire.Millis

// Agenda returns the work that the pact is waiting for. A nil pact has none.
func (p *Pact) Agenda() Agenda {
	var agenda Agenda
	if p == nil {
		return agenda
	}
	_, agenda[QueueDeadlines] = p.Deadline()
	agenda[QueuePayouts] = p.Memory.OwedSince
	for i := range p.Payouts {
		if p.Payouts[i].Status == Blocked {
			agenda[QueueBlocked] = p.CreatedAt
		}
	}
	for _, funder := range p.Memory.Funders {
		if oldest := &agenda[QueueAttempts]; funder.Attempt != nil && (*oldest == 0 || funder.Attempt.Since < *oldest) {
			*oldest = funder.Attempt.Since
		}
	}
	if p.Judging() {
		agenda[QueueVerdicts] = p.Memory.JudgingSince
	}
	return agenda
}
