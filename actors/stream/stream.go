// Package stream runs the Agent Stream: it stores events, wakes the pulls that wait for them, and deletes expired ones.
package stream

import (
	"context"
	"sync/atomic"
	"time"

	"pact/actors/supervise"
	"pact/engine/stream"
	"pact/engine/wire"
	"pact/persistence"
)

const sweepInterval = time.Second

// Stream is two actors. The announcer follows the stored events and wakes the
// pulls that they match, so a publish never pays for those. The sweeper deletes.
type Stream struct {
	store  persistence.Store
	clock  wire.Clock
	budget stream.Budget

	room      waitingRoom
	announcer supervise.Mailbox[nudge]
	nudged    atomic.Bool // keeps the announcer's mailbox to one message
	sweeper   *supervise.Ticker
}

type nudge struct{}

// Start starts the stream.
func Start(system *supervise.System, store persistence.Store, clock wire.Clock, budget stream.Budget) (*Stream, error) {
	totals, err := store.EventTotals()
	if err != nil {
		return nil, err
	}
	s := &Stream{store: store, clock: clock, budget: budget}
	s.room.announced, s.room.byLabel = totals.Last, map[stream.Label]map[*waiter]struct{}{}
	supervisor := system.Supervisor("stream")
	s.announcer = supervise.Spawn(supervisor, func(nudge) {
		if err := s.announce(); err != nil {
			system.Log.Error("cannot read new events; parked pulls find them when their wait ends", "error", err)
		}
	})
	s.sweeper = supervisor.Every(sweepInterval, s.sweep)
	return s, nil
}

// Stop waits for the work in hand.
func (s *Stream) Stop() {
	s.sweeper.Stop()
	<-s.announcer.Stop()
}

// Publish returns once the event is on disk. A repeat changes nothing.
func (s *Stream) Publish(entry *stream.Entry) error {
	now := s.clock()
	if err := entry.CheckTime(now); err != nil {
		if s.Has(entry.ID) {
			return nil
		}
		return err
	}
	if err := s.store.AppendEvent(entry, now, s.budget); err != nil {
		return err
	}
	if !s.nudged.Swap(true) {
		s.announcer.Send(nudge{})
	}
	return nil
}

// Has reports whether an event is known to be stored.
func (s *Stream) Has(id stream.ID) bool {
	stored, err := s.store.HasEvent(id)
	return stored && err == nil
}

// Parked counts the pulls that are waiting.
func (s *Stream) Parked() int64 { return s.room.parked.Load() }

// Pull returns up to pull.Limit events. At the end of the stream it waits for one until ctx ends.
func (s *Stream) Pull(ctx context.Context, pull *stream.Pull) (persistence.EventPage, error) {
	matcher, err := pull.Filter.Matcher()
	if err != nil {
		return persistence.EventPage{}, err
	}
	totals, err := s.store.EventTotals()
	if err != nil {
		return persistence.EventPage{}, err
	}
	query := persistence.EventQuery{
		Limit:  pull.Limit,
		Wanted: func(_ stream.Position, labels stream.Labels) bool { return matcher.Matches(labels) },
	}
	if query.After, err = pull.After(totals.Last); err != nil {
		return persistence.EventPage{}, err
	}
	for {
		query.Now = s.clock()
		page, err := s.store.Events(query)
		if err != nil || len(page.Events) > 0 || page.More || ctx.Err() != nil {
			return page, err
		}
		query.After = s.room.wait(ctx, matcher, page.Next)
	}
}

func (s *Stream) announce() error {
	s.nudged.Store(false)
	query := persistence.EventQuery{Limit: 1, Now: s.clock(), Wanted: func(at stream.Position, labels stream.Labels) bool {
		s.room.announce(at, labels)
		return false
	}}
	for {
		query.After = s.room.announced // only this actor writes it
		page, err := s.store.Events(query)
		if err != nil {
			return err
		}
		if s.room.announce(page.Next, nil); !page.More {
			return nil
		}
	}
}

func (s *Stream) sweep(stopping func() bool) (err error) {
	for more := s.store.Health() == nil; more && err == nil && !stopping(); {
		more, err = s.store.DropExpiredEvents(s.clock())
	}
	return err
}
