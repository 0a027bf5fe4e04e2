package actors_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
	"pact/persistence"
	"pact/rails/mock"
)

// fault strikes after a transfer was made. To the payer that looks the same as before it.
type fault func(context.Context) (engine.PayoutReports, error)

func fail(context.Context) (engine.PayoutReports, error)       { return nil, errors.New("no answer") }
func explode(context.Context) (engine.PayoutReports, error)    { panic("broken") }
func sayNothing(context.Context) (engine.PayoutReports, error) { return nil, nil }

func hang(ctx context.Context) (engine.PayoutReports, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

// faultyRail notes each payout that it is asked for, and spends one of its faults on each call.
type faultyRail struct {
	mock.Rail
	mutex  sync.Mutex
	ids    []wire.SettlementID
	faults []fault
}

func (r *faultyRail) Pay(ctx context.Context, id wire.PactID, payouts []engine.Payout) (engine.PayoutReports, error) {
	reports, err := r.Rail.Pay(ctx, id, payouts)
	if fault := r.note(payouts); fault != nil {
		return fault(ctx)
	}
	return reports, err
}

func (r *faultyRail) note(payouts []engine.Payout) (next fault) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, payout := range payouts {
		r.ids = append(r.ids, payout.SettlementID)
	}
	if len(r.faults) > 0 {
		next, r.faults = r.faults[0], r.faults[1:]
	}
	return next
}

func (r *faultyRail) asked() []wire.SettlementID {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.Clone(r.ids)
}

// refund returns a pact that has just released the buyer's deposit.
func (s *server) refund() *engine.Pact {
	p := s.create("job")
	s.NoError(s.do(p, buyer, wire.ActionFund))
	s.NoError(s.do(p, buyer, wire.ActionWithdraw))
	synctest.Wait()
	return p
}

func (s *server) requirePaidOnce(p *engine.Pact) {
	s.t.Helper()
	snapshot, err := s.store.Load(p.ID)
	s.NoError(err)
	s.Len(snapshot.Pact.Payouts, 1)
	payout := snapshot.Pact.Payouts[0]
	s.Equal(engine.Paid, payout.Status)
	s.Equal([]wire.SettlementID{payout.SettlementID}, slices.Compact(s.rail.asked()))
	history, err := s.store.History(snapshot)
	s.NoError(err)
	s.Equal(1, strings.Count(string(history), `"fact":"payouts"`))
	s.Equal(money.TotalOf(1000), s.store.Tally().Books[wire.Mock].PaidOut)
	s.Zero(s.store.Tally().Pending)
}

func TestAPayoutOutlastsAFaultyRail(t *testing.T) {
	for name, test := range map[string]struct {
		faults []fault
		within time.Duration
	}{
		"errors":      {[]fault{fail, fail, fail}, time.Second},
		"panics":      {slices.Repeat([]fault{explode}, 6), 7 * time.Second},
		"no report":   {[]fault{sayNothing}, 11 * time.Second},
		"a hung call": {[]fault{hang}, 301 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(s *server) {
				s.rail.faults = test.faults
				p := s.refund()
				s.Len(s.read(p).PendingPayouts(), 1)
				pass(test.within)
				s.requirePaidOnce(p)
				pass(30 * time.Second)
				s.Len(s.rail.asked(), len(test.faults)+1)
			})
		})
	}
}

func TestAPayoutOutlastsARestart(t *testing.T) {
	run(t, func(s *server) {
		s.rail.faults = []fault{hang}
		p := s.refund()
		for range 2 {
			s.stop()
			s.start()
			s.requirePaidOnce(p)
			s.Len(s.rail.asked(), 2)
		}
	})
}

func TestAPayoutWhoseRecordFailedIsRecordedOnce(t *testing.T) {
	for name, stored := range map[string]bool{"lost": false, "stored after all": true} {
		t.Run(name, func(t *testing.T) {
			run(t, func(s *server) {
				s.beforeCommit(func(change *persistence.Change) (err error) {
					if payouts := change.After.Pact.Payouts; len(payouts) == 0 || payouts[0].Status != engine.Paid {
						return nil
					}
					if s.store.hook.Store(nil); stored {
						err = s.store.Commit(change)
					}
					return errors.Join(err, errors.New("no answer"))
				})
				p := s.refund()
				pass(time.Second)
				s.requirePaidOnce(p)
				s.requireMetric(`pact_payout_failures_total{rail="mock"} 1`)
			})
		})
	}
}

func TestAPayoutReleasedDuringARunFollowsIt(t *testing.T) {
	run(t, func(s *server) {
		slow := func(ctx context.Context) (engine.PayoutReports, error) {
			time.Sleep(time.Second)
			return sayNothing(ctx)
		}
		s.rail.faults = []fault{slow}
		p := s.refund()
		s.NoError(s.do(p, seller, wire.ActionFund))
		s.NoError(s.do(p, seller, wire.ActionWithdraw))
		synctest.Wait()
		s.Len(s.rail.asked(), 1, "one pact had two runs at once")
		pass(time.Second)
		s.Equal(money.TotalOf(1200), s.store.Tally().Books[wire.Mock].PaidOut)
	})
}
