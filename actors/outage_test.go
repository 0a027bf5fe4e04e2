package actors_test

import (
	"testing"
	"time"

	"pact/actors/pacts"
	"pact/engine"
	"pact/engine/wire"
	"pact/persistence"
	"pact/persistence/storetest"
)

// activeLive returns a live pact whose performBy is one window away.
func (s *server) activeLive() *engine.Pact {
	p := s.createLive("live")
	s.NoError(s.do(p, buyer, wire.ActionFund))
	s.NoError(s.do(p, seller, wire.ActionFund))
	s.Equal(engine.Active, s.read(p).State)
	return s.read(p)
}

func (s *server) stopFor(d time.Duration) {
	s.stop()
	time.Sleep(d)
	s.start()
}

// crashFor is stopFor with no last heartbeat.
func (s *server) crashFor(d time.Duration) {
	s.store.noBeats.Store(true)
	s.stopFor(d)
}

func (s *server) refuseWrites(refuse bool) {
	s.store.noBeats.Store(refuse)
	s.beforeCommit(func(*persistence.Change) error {
		if refuse {
			return persistence.ErrUnavailable
		}
		return nil
	})
}

func (s *server) requireFullWindow(p *engine.Pact, from wire.Millis) {
	s.t.Helper()
	s.Equal(engine.Active, s.read(p).State)
	s.Equal(from+storetest.Window, s.read(p).PerformBy)
}

func TestARestartMovesLiveDeadlinesAndForgetsTheOutageAfterwards(t *testing.T) {
	for _, down := range []func(*server, time.Duration){(*server).stopFor, (*server).crashFor} {
		run(t, func(s *server) {
			live, play := s.activeLive(), s.create("play")
			down(s, 5*time.Hour)
			s.requireFullWindow(live, now())
			s.Equal(engine.Cancelled, s.read(play).State)

			pass(storetest.Window.Duration())
			s.Equal(engine.ReasonUndelivered, s.read(live).Settlement.Reason)
			s.stopFor(2 * time.Hour)
			beat, err := s.store.Heartbeat()
			s.NoError(err)
			s.Len(beat.Outages, 1)
		})
	}
}

func TestShortStopsBetweenSteadySpellsMoveNothing(t *testing.T) {
	run(t, func(s *server) {
		s.stopFor(50 * time.Second)
		pass(30 * time.Second)
		p := s.activeLive()
		pass(30 * time.Second)
		s.stopFor(50 * time.Second)
		s.Equal(engine.Cancelled, s.read(p).State)
	})
}

func TestACrashLoopIsOneOutage(t *testing.T) {
	run(t, func(s *server) {
		p := s.activeLive()
		for range 12 {
			s.crashFor(40 * time.Second)
			pass(7 * time.Second)
		}
		restart := now() - 7000
		pass((restart + storetest.Window - 1 - now()).Duration())
		s.requireFullWindow(p, restart)
	})
}

func TestASecondCrashDoesNotEatTheGrace(t *testing.T) {
	run(t, func(s *server) {
		p := s.activeLive()
		s.crashFor(time.Hour)
		s.crashFor(55 * time.Second)
		restart := now()
		pass(30 * time.Second)
		s.requireFullWindow(p, restart)
	})
}

func TestAStoreThatRefusedWritesWasDown(t *testing.T) {
	run(t, func(s *server) {
		p := s.activeLive()
		s.refuseWrites(true)
		pass(3*time.Minute + 50*time.Millisecond)
		s.refuseWrites(false)
		_, err := s.Current(p.ID) // before the next heartbeat, and the keeper's next round
		s.NoError(err)
		s.requireFullWindow(p, now())
	})
}

func TestAnOutageOutlivesARunThatNeverReachedThePact(t *testing.T) {
	run(t, func(s *server) {
		p := s.activeLive()
		s.beforeCommit(func(*persistence.Change) error { return persistence.ErrUnavailable })
		from := now()
		pass(2 * time.Minute)
		s.NoError(s.EndOutage(wire.X402, from))
		ended := now()
		s.crashFor(time.Second)
		s.requireFullWindow(p, ended)
	})
}

func TestAnOutageOfOneRailMovesNoOther(t *testing.T) {
	run(t, func(s *server) {
		p := s.activeLive()
		s.beforeCommit(func(*persistence.Change) error { return persistence.ErrUnavailable })
		from := now()
		pass(2 * time.Minute)
		s.NoError(s.EndOutage(wire.MPP, from))
		s.refuseWrites(false)
		_, err := s.Submit(p.ID, pacts.Call{Input: engine.Poke{}})
		s.NoError(err)
		s.Equal(engine.Cancelled, s.read(p).State)
	})
}
