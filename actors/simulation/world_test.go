package simulation_test

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
	"pact/persistence"
	"pact/persistence/badgerstore"
	"pact/persistence/blobs"
)

// patience is how long a world has to come to rest, once its faults have stopped.
const patience = time.Hour

// scenario is all that a world is made from.
type scenario struct {
	seed     uint64
	pacts    int
	onBadger bool
	plan     func(*rand.Rand) plan
	arrivals time.Duration // pacts start within this time
	storm    time.Duration // faults stop after this time

	faults       func(*world, operation) fault
	latePayments bool
	// meddle runs beside the clients.
	meddle func(*world)
	// asPlanned picks the pacts whose ending no fault may change.
	asPlanned func(*trial) bool
	rerun     string // arguments of `go test`
}

// world is one disk and one chain, with the clients of many pacts, on the virtual clock of a synctest bubble.
type world struct {
	scenario
	t        *testing.T
	began    time.Time
	openDisk func() persistence.Store
	blobs    *blobs.Store
	server   atomic.Pointer[server]
	trials   []*trial
	byID     sync.Map
	payments sync.Map

	calm, failed             atomic.Bool
	skew, latest             atomic.Int64 // of the server's clock
	started, crashes, panics atomic.Int64

	outages []outage // each restart adds to it before there is a server to crash again

	mutex sync.Mutex
	trace []event
}

// outage is a crash of over a minute.
type outage struct{ from, to wire.Millis }

// report says what happened in a world that kept every promise.
type report struct {
	endings         map[string]int
	crashes, panics int
}

func (s scenario) run(t *testing.T) (r report) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, s)
		w.startServer()
		w.play()
		last := w.rest()
		r = report{w.checkAll(last.disk), int(w.crashes.Load()), int(w.panics.Load())}
		last.stop()
	})
	return r
}

func newWorld(t *testing.T, s scenario) *world {
	memory := newMemoryStore()
	w := &world{scenario: s, t: t, began: time.Now(), openDisk: func() persistence.Store { return memory }}
	var err error
	w.blobs, err = blobs.OpenLocal(t.TempDir())
	must(err)
	if s.onBadger {
		dir := t.TempDir()
		w.openDisk = func() persistence.Store {
			store, err := badgerstore.Open(dir, slog.New(slog.DiscardHandler), metrics.NewSet())
			must(err)
			return store
		}
	}
	return w
}

func (w *world) play() {
	time.AfterFunc(w.storm, func() { w.calm.Store(true) })
	var players sync.WaitGroup
	for number := range w.pacts {
		dice := rand.New(operation{kind: kinds, subject: uint64(number)}.dice(w.seed))
		c := &client{trial: &trial{plan: w.plan(dice), world: w, number: number}, dice: dice}
		w.trials = append(w.trials, c.trial)
		players.Add(1)
		time.AfterFunc(time.Duration(dice.Int64N(w.arrivals.Milliseconds()/100+1))*100*time.Millisecond, func() {
			defer players.Done()
			w.started.Add(1)
			c.play()
		})
	}
	// Late, so that fees wait for an address.
	players.Go(func() { time.Sleep(w.arrivals); w.bind(treasury) })
	if w.meddle != nil {
		players.Go(func() { w.meddle(w) })
	}
	players.Wait()
}

// rest waits until the store shows no work left, and returns the server, which can no longer crash.
func (w *world) rest() *server {
	for ; ; time.Sleep(blockTime) {
		synctest.Wait()
		s := w.server.Load()
		if s.dead.Load() {
			continue
		}
		tally := s.disk.Tally()
		ended := tally.Pacts[engine.Settled] + tally.Pacts[engine.Cancelled]
		if (ended == int64(w.pacts) && tally.Pending == engine.Backlog{} || w.givenUp()) && !s.dead.Swap(true) {
			return s
		}
	}
}

func (w *world) checkAll(disk persistence.Store) map[string]int {
	endings := map[string]int{}
	var moved money.Amount
	for _, t := range w.trials {
		if w.failed.Load() {
			return nil
		}
		endings[t.checkEnding(disk)]++
		for _, sent := range t.transfers {
			moved += money.Amount(sent.amount)
		}
	}
	tally := disk.Tally()
	if book := tally.Books[live]; book.PaidIn != money.TotalOf(moved) || book.PaidOut != book.PaidIn || tally.Pending != (engine.Backlog{}) {
		w.fail(checkConserved, fmt.Sprintf("the chain has moved %d, and the store's totals are %+v", moved, tally), "")
	}
	return endings
}

func (w *world) trialOf(id wire.PactID) *trial {
	t, _ := w.byID.Load(id)
	return t.(*trial)
}

func (w *world) paymentOf(id wire.PaymentID) *payment {
	p, _ := w.payments.Load(id)
	return p.(*payment)
}

func (w *world) elapsed() time.Duration { return time.Since(w.began) }

func (w *world) givenUp() bool { return w.failed.Load() || w.elapsed() > w.storm+patience }

// clock is the server's, and the clients'. Timers do not follow its steps.
func (w *world) clock() wire.Millis { return wire.MillisOf(time.Now()) + wire.Millis(w.skew.Load()) }

// latestTime is the highest reading that the clock has had.
func (w *world) latestTime() wire.Millis { return max(w.clock(), wire.Millis(w.latest.Load())) }

func (w *world) stepClock(by time.Duration) {
	w.note("the clock steps by", by)
	w.latest.Store(int64(w.latestTime()))
	w.skew.Add(by.Milliseconds())
}

// downtime is a few seconds, or for one crash in four over a minute.
func (w *world) downtime(op operation) time.Duration {
	dice := rand.New(op.dice(^w.seed))
	if dice.IntN(4) == 0 {
		return time.Duration(65+dice.IntN(60)) * time.Second
	}
	return time.Duration(dice.IntN(5000)) * time.Millisecond
}

func (w *world) note(what string, detail any) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.trace = append(w.trace, event{w.elapsed(), what, detail})
}

func (w *world) events() []event {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return slices.Clone(w.trace)
}

// fail reports a world's first failure, and winds the world down.
func (w *world) fail(broken check, what, trace string) {
	if w.calm.Store(true); !w.failed.Swap(true) {
		w.t.Errorf("broken: %q, with seed %d, after %d pacts\n%s\nrerun: go test ./actors/simulation %s\n%s",
			broken, w.seed, w.started.Load(), what, w.rerun, trace)
	}
}
