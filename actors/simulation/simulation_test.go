// The simulation runs the real actors and rules against a store, a rail and a judge that fail, and holds
// the result against a model. docs/testing.md says what it checks, and how to repeat a failure.
package simulation_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var (
	pactCount = flag.Int("pacts", 0, "simulate this many pacts, in place of the quick run")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first world; the others count up from it")
	onBadger  = flag.Bool("badger", false, "run the worlds of -pacts on Badger, not in memory")
)

const pactsPerWorld = 1000

func always(*trial) bool { return true }
func never(*trial) bool  { return false }

func noFaults(*world, operation) fault { return none }

func rerunOf(t *testing.T) string { return fmt.Sprintf("-run '^%s$'", t.Name()) }

// stormy is the world that a seed stands for.
func stormy(seed uint64, pacts int, onBadger bool) scenario {
	return scenario{
		seed: seed, pacts: pacts, onBadger: onBadger, plan: randomPlan, arrivals: time.Minute, storm: 3 * time.Minute,
		faults: seededFaults, latePayments: true, asPlanned: never,
		meddle: func(w *world) {
			dice := rand.New(rand.NewPCG(scramble(seed), 0))
			for range dice.IntN(3) {
				time.Sleep(time.Duration(dice.IntN(60_000)) * time.Millisecond)
				w.stepClock(time.Duration(dice.IntN(120_000)-60_000) * time.Millisecond)
			}
		},
		rerun: fmt.Sprintf("-run TestSimulation -seed %d -pacts %d -badger=%v", seed, pacts, onBadger),
	}
}

func TestSimulation(t *testing.T) {
	worlds := []scenario{stormy(1, 200, false), stormy(2, 200, false), stormy(3, 200, false), stormy(4, 60, true), stormy(5, 60, true)}
	if *pactCount > 0 {
		worlds = nil
		for left, seed := *pactCount, *firstSeed; left > 0; left, seed = left-pactsPerWorld, seed+1 {
			worlds = append(worlds, stormy(seed, min(left, pactsPerWorld), *onBadger))
		}
	}
	began, all := time.Now(), runAll(t, worlds)
	if t.Failed() {
		return
	}
	pacts := 0
	for _, count := range all.endings {
		pacts += count
	}
	t.Logf("%d pacts in %d worlds with %d crashes, %.0f pacts a second; endings: %v",
		pacts, len(worlds), all.crashes, float64(pacts)/time.Since(began).Seconds(), all.endings)
	if len(worlds) > 1 {
		require.Len(t, all.endings, 7, "every ending is met")
		require.Positive(t, all.crashes)
	}
}

// runAll runs a world on each core, until one fails.
func runAll(t *testing.T, worlds []scenario) report {
	all := report{endings: map[string]int{}}
	var next atomic.Int64
	var mutex sync.Mutex
	var cores sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		cores.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(worlds)) && !t.Failed(); i = next.Add(1) - 1 {
				one := worlds[i].run(t)
				mutex.Lock()
				for reason, count := range one.endings {
					all.endings[reason] += count
				}
				all.crashes += one.crashes
				mutex.Unlock()
			}
		})
	}
	cores.Wait()
	return all
}

// The seeded worlds let a fault make a party miss its deadline. This one shows that nothing else does.
func TestWithNoFaultsEveryPactEndsAsPlanned(t *testing.T) {
	r := scenario{seed: 1, pacts: 150, plan: randomPlan, arrivals: time.Minute, faults: noFaults, asPlanned: always, rerun: rerunOf(t)}.run(t)
	require.Len(t, r.endings, 7)
}

// Calls are counted by kind, since the order among kinds is the scheduler's.
func TestTheNthCallFails(t *testing.T) {
	for name, failure := range map[string]breakdown{
		"once":                    {fault: refuses},
		"once_after_its_work":     {fault: losesItsAnswer},
		"for_good":                {fault: refuses, forGood: true},
		"for_good_after_its_work": {fault: losesItsAnswer, forGood: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			calls := 0
			for kind := range kinds {
				n := int64(1)
				for ; failure.strikes(t, kind, n); n++ {
					calls++
				}
				require.Greater(t, n, int64(1), "the pact makes no call of %s", kindNames[kind])
			}
			t.Logf("%d calls", calls)
		})
	}
}

// breakdown fails one call. If it is for good, the store, or else the rail and the judge, refuse all later ones until a restart.
type breakdown struct {
	fault   fault
	forGood bool
}

// strikes plays a disputed pact to its planned ending, and reports whether it had an nth call of that kind.
func (b breakdown) strikes(t *testing.T, target kind, n int64) bool {
	const untilRestart = 5 * time.Second
	var calls atomic.Int64
	var broken atomic.Bool
	scenario{
		seed: 1, pacts: 1, plan: disputedPlan, storm: time.Hour, asPlanned: always, rerun: rerunOf(t),
		faults: func(w *world, op operation) fault {
			if broken.Load() && op.kind.onStore() == target.onStore() {
				return refuses
			}
			if op.kind != target || calls.Add(1) != n {
				return none
			}
			if w.note(fmt.Sprint("call ", n, " fails of"), kindNames[target]); b.forGood {
				broken.Store(true)
				time.AfterFunc(untilRestart, func() { w.server.Load().crash(time.Second); broken.Store(false) })
			}
			return b.fault
		},
	}.run(t)
	return calls.Load() >= n
}

func TestAHundredPanicsInOnePactHarmNoOther(t *testing.T) {
	const victim, times = 0, 100
	r := scenario{
		// A pact that keeps failing gets a try every ten seconds, and the others come and go for as long.
		seed: 1, pacts: 100, plan: randomPlan, arrivals: times * 10 * time.Second, storm: time.Hour, rerun: rerunOf(t),
		faults: func(_ *world, op operation) fault {
			if op.kind == storeCommit && op.subject == victim && op.turn > 3 && op.turn <= 3+times {
				return panics
			}
			return none
		},
		asPlanned: func(t *trial) bool { return t.number != victim },
	}.run(t)
	require.Equal(t, times, r.panics)
}

func TestClockStepsBreakNoRule(t *testing.T) {
	const day, pastTheSkewLimit = 24 * time.Hour, 11 * time.Minute
	for name, steps := range map[string][]time.Duration{
		"forward":        {day},
		"back":           {-pastTheSkewLimit},
		"there_and_back": {pastTheSkewLimit, -pastTheSkewLimit},
		"back_and_there": {-day, day},
	} {
		t.Run(name, func(t *testing.T) {
			s := stormy(1, 60, false)
			s.rerun, s.meddle = rerunOf(t), func(w *world) {
				for _, step := range steps {
					time.Sleep(25 * time.Second)
					w.stepClock(step)
				}
			}
			s.run(t)
		})
	}
}

func TestAnOutageIsSeenAlthoughTheFirstHeartbeatFailed(t *testing.T) {
	var beats atomic.Int64
	r := scenario{
		seed: 1, pacts: 1, plan: disputedPlan, storm: time.Hour, asPlanned: always, rerun: rerunOf(t),
		faults: func(w *world, op operation) fault {
			if op.kind == judgeRule && op.turn == 1 {
				w.server.Load().crash(op.trial.window + time.Minute)
			}
			if op.kind == storeSaveHeartbeat && beats.Add(1) == 1 {
				return refuses
			}
			return none
		},
	}.run(t)
	require.Equal(t, 1, r.crashes)
}
