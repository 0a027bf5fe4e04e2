package actors_test

import (
	"errors"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"pact/actors/funding"
	"pact/actors/pacts"
	"pact/engine"
	"pact/engine/money"
	"pact/engine/refusal"
	"pact/engine/wire"
	"pact/persistence"
	"pact/persistence/storetest"
	"pact/rails"
	"pact/rails/mock"
)

var poke = pacts.Call{Input: engine.Poke{}}

func withSlots(deposit money.Amount) engine.Spec {
	spec := storetest.Job("slots")
	spec.OpenSlots = &engine.SlotsSpec{Count: 10, Deposit: engine.StakeOf(deposit), Bond: engine.StakeOf(0)}
	return spec
}

func TestNothingIsSaidBeforeTheCommit(t *testing.T) {
	run(t, func(s *server) {
		p := s.create("job")
		s.NoError(s.do(p, buyer, wire.ActionFund))
		p = s.read(p)
		woken := make(chan *persistence.Snapshot, 1)
		go func() {
			snapshot, _ := s.Await(s.t.Context(), p.ID, p.Version)
			woken <- snapshot
		}()
		release, withdraw := s.holdCommits(), s.call(p, buyer, wire.ActionWithdraw)
		answer, repeat := s.send(p, withdraw), s.send(p, withdraw)
		pass(11 * time.Second)
		s.Empty(answer)
		s.Empty(repeat)
		s.Empty(woken)
		s.Empty(s.rail.asked())
		s.Equal(p.Version, s.read(p).Version)
		release()
		s.NoError(errors.Join(<-answer, <-repeat))
		s.Greater((<-woken).Pact.Version, p.Version)
		s.Len(s.rail.asked(), 1)
	})
}

// queueJoiners queues five funds behind one that is being committed, and returns their answers.
func (s *server) queueJoiners(p *engine.Pact, address wire.Address) (answers []error) {
	release := s.holdCommits()
	first := s.send(p, s.call(p, buyer, wire.ActionFund))
	var queued []<-chan error
	for n := range byte(5) {
		joiner := storetest.Key(10 + n)
		call := s.call(p, joiner, wire.ActionFund)
		call.Binding = new(storetest.Binding(joiner, address))
		queued = append(queued, s.send(p, call))
	}
	release()
	s.NoError(<-first)
	for _, answer := range queued {
		answers = append(answers, <-answer)
	}
	return answers
}

func TestQueuedCallsShareACommit(t *testing.T) {
	run(t, func(s *server) {
		p := s.createFrom(withSlots(5))
		s.NoError(errors.Join(s.queueJoiners(p, "home")...))
		s.EqualValues(3, s.store.commits.Load(), "the create, the first fund, and the five behind it")
		s.Len(s.read(p).Parties, 7)
	})
}

func TestAFailingBindingFailsAlone(t *testing.T) {
	run(t, func(s *server) {
		p := s.createFrom(withSlots(5))
		s.NoError(s.store.Bind(storetest.Binding(storetest.Key(12), "elsewhere")))
		s.Equal([]error{nil, nil, persistence.ErrAddressBound, nil, nil}, s.queueJoiners(p, "home"))
		s.EqualValues(1020, s.read(p).Pot())
		s.Equal(s.read(p).Book(), s.store.Tally().Books[wire.Mock])
	})
}

func TestAFundBindsItsAddressAlthoughItsTrialWasRefused(t *testing.T) {
	run(t, func(s *server) {
		p, joiner := s.createFrom(withSlots(0)), storetest.Key(10)
		envelope, err := wire.SignCall(joiner, wire.ActionFund, engine.FundCall{RailAddress: "home"}, p.ID.String(), p.StateNonce, now())
		s.NoError(err)
		fund, err := engine.ParseFund(envelope)
		s.NoError(err)
		tooLate := func() wire.Millis { return p.FundBy }
		desk := funding.Desk{Pacts: s.Registry, Store: s.store, Rails: map[wire.Rail]rails.Rail{wire.Mock: mock.New()}, Clock: tooLate}
		_, err = desk.Fund(t.Context(), funding.Request{Pact: p, Call: fund})
		s.NoError(err)
		address, err := s.store.Address(wire.Mock, joiner.Party())
		s.NoError(err)
		s.EqualValues("home", address)
	})
}

func TestAnIdlePactSleepsUntilItsDeadline(t *testing.T) {
	run(t, func(s *server) {
		p := s.create("job")
		s.True(s.IsLive(p.ID))
		pass(3 * time.Second)
		s.Zero(s.LiveActors())

		s.read(p)
		_, err := s.Current(p.ID)
		s.NoError(err)
		_, err = s.Await(s.t.Context(), p.ID, 0)
		s.NoError(err)
		s.Zero(s.LiveActors(), "a read started an actor")

		pass((p.FundBy - now() - 1).Duration())
		s.True(s.IsLive(p.ID))
		s.Equal(engine.Created, s.read(p).State)
		pass(time.Millisecond)
		s.Equal(p.FundBy, s.read(p).ClosedAt)
		s.Zero(s.LiveActors())
	})
}

func TestADeadlineMissedWhileStoppedPassesAtTheStart(t *testing.T) {
	run(t, func(s *server) {
		p := s.create("job")
		s.stop()
		pass(time.Hour)
		s.start()
		s.Equal(engine.Cancelled, s.read(p).State)
	})
}

func TestAPanicFailsOneCall(t *testing.T) {
	run(t, func(s *server) {
		p, other := s.createFrom(withSlots(5)), s.create("other")
		for n := range byte(10) {
			release := s.holdCommits()
			before := s.send(p, s.call(p, storetest.Key(10+n), wire.ActionFund))
			broken, after := s.send(p, pacts.Call{}), s.send(p, poke)
			release()
			s.ErrorContains(<-broken, "panic")
			s.NoError(errors.Join(<-before, <-after, <-s.send(other, poke)))
		}
		s.EqualValues(50, s.read(p).Pot())
		s.NoError(s.do(other, buyer, wire.ActionFund))
	})
}

func TestAFailingPactIsSetAsideAndComesBack(t *testing.T) {
	run(t, func(s *server) {
		p, other := s.create("job"), s.create("other")
		s.beforeCommit(func(change *persistence.Change) error {
			if change.After.Pact.ID == p.ID {
				panic("broken")
			}
			return nil
		})
		pass(storetest.Window.Duration() + 5*time.Second)
		s.requireMetric(`pact_actor_restarts_total{kind="pact"} 5`)
		s.requireMetric("pact_set_aside_pacts 1")
		s.refused(refusal.Unavailable, <-s.send(p, poke))
		s.Equal(engine.Cancelled, s.read(other).State)

		s.store.hook.Store(nil)
		pass(10 * time.Second)
		s.Equal(engine.Cancelled, s.read(p).State)
		s.requireMetric("pact_set_aside_pacts 0")
	})
}

func TestAFaultInTheRulesCountsAsAFailure(t *testing.T) {
	run(t, func(s *server) {
		p := s.create("job")
		unpaid := s.call(p, buyer, wire.ActionFund).Input.(engine.Fund)
		unpaid.Payment = nil
		for range 5 {
			s.ErrorAs(<-s.send(p, pacts.Call{Input: unpaid}), new(engine.PaymentDue))
		}
		for range 5 {
			_, err := s.Report(p.ID, engine.PayoutReports{{Status: engine.Paid}})
			s.ErrorContains(err, "has no payout")
		}
		s.requireMetric("pact_set_aside_pacts 1")
	})
}

func TestAFailingClientHoldsUpNoDeadlineOrPayout(t *testing.T) {
	run(t, func(s *server) {
		p := s.create("job")
		s.NoError(s.do(p, buyer, wire.ActionFund))
		pass(storetest.Window.Duration() - 3*time.Second)
		for range 5 {
			s.ErrorContains(<-s.send(p, pacts.Call{}), "panic")
		}
		s.refused(refusal.Unavailable, <-s.send(p, poke))
		pass(3 * time.Second)
		s.requirePaidOnce(p)
	})
}

func TestOverloadIsRefused(t *testing.T) {
	run(t, func(s *server) {
		const busyPacts, callsPerPact = 4, 1024
		var all []*engine.Pact
		for i := range busyPacts + 1 {
			all = append(all, s.create(strconv.Itoa(i)))
		}
		release := s.holdCommits()
		var answers []<-chan error
		for _, p := range all[:busyPacts] {
			answers = append(answers, s.send(p, s.call(p, buyer, wire.ActionFund)))
			for range callsPerPact - 1 {
				answers = append(answers, s.send(p, poke))
			}
			s.refused(refusal.Overloaded, <-s.send(p, poke))
		}
		quiet := all[busyPacts]
		s.refused(refusal.Overloaded, <-s.send(quiet, poke))
		_, err := s.Report(quiet.ID, engine.Poke{})
		s.NoError(err)
		release()
		for _, answer := range answers {
			s.NoError(<-answer)
		}
		s.NoError(<-s.send(quiet, poke))
	})
}

func TestStopAnswersTheCallsInHand(t *testing.T) {
	run(t, func(s *server) {
		p, release := s.create("job"), s.holdCommits()
		first, second := s.send(p, s.call(p, buyer, wire.ActionFund)), s.send(p, s.call(p, seller, wire.ActionFund))
		stopped := make(chan struct{}, 1)
		go func() { s.Stop(); stopped <- struct{}{} }()
		synctest.Wait()
		s.refused(refusal.Unavailable, <-s.send(p, poke))
		s.Empty(stopped)
		release()
		<-stopped
		s.NoError(errors.Join(<-first, <-second))
		s.Equal(engine.Active, s.read(p).State)
	})
}
