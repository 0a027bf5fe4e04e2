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

func TestAHeldRailStandsStillUntilItIsLifted(t *testing.T) {
	run(t, func(s *server) {
		spec := storetest.Job("live")
		spec.Rail = wire.X402
		for i := range spec.Parties {
			spec.Parties[i].Deposit, spec.Parties[i].Bond = engine.StakeOf(engine.MinLiveStake), engine.StakeOf(0)
		}
		live, mock := s.createFrom(spec), s.create("mock")
		s.NoError(s.store.StartHold(wire.X402, now()))
		s.stop()
		s.start()

		s.ErrorIs(s.do(live, buyer, wire.ActionWithdraw), persistence.ErrHeld)
		spec.GroupID = "new"
		create := storetest.Create(s.t, buyer, spec, now())
		_, err := s.Submit(create.ID, pacts.Call{Input: create})
		s.ErrorIs(err, persistence.ErrHeld)
		_, err = s.Read(create.ID)
		s.ErrorIs(err, engine.ErrNoPact)

		pass((max(live.FundBy, mock.FundBy) - now()).Duration() + time.Minute)
		current, err := s.Current(live.ID)
		s.NoError(err)
		s.Equal(live.Version, current.Pact.Version)
		s.Zero(s.LiveActors())
		s.Equal(engine.Cancelled, s.read(mock).State)

		s.NoError(s.store.SetHold(wire.X402, nil))
		pass(time.Second)
		s.Equal(engine.Cancelled, s.read(live).State)
	})
}

func TestALiftLeavesEachDeadlineItsGrace(t *testing.T) {
	for name, heldFor := range map[string]time.Duration{
		"it fell in the hold":        5 * time.Hour,
		"it falls just after a lift": storetest.Window.Duration() - time.Second,
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(s *server) {
				p, since := s.activeLive(), now()-engine.OutageAfter
				s.NoError(s.store.StartHold(wire.X402, since))
				pass(heldFor)
				s.Equal(p.Version, s.read(p).Version)
				s.NoError(s.EndOutage(wire.X402, since))
				s.NoError(s.store.SetHold(wire.X402, nil))
				lifted := now()
				pass(2 * time.Second)
				s.requireFullWindow(p, lifted)
				pass(storetest.Window.Duration())
				s.Equal(engine.ReasonUndelivered, s.read(p).Settlement.Reason)
			})
		})
	}
}
