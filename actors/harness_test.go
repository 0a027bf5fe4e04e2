// The actors are tested together, on a real store, inside a synctest bubble. There
// time.Sleep moves a fake clock, and a goroutine that outlives a stop fails the test.
package actors_test

import (
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/VictoriaMetrics/metrics"
	"github.com/stretchr/testify/require"

	"pact/actors/collector"
	"pact/actors/keeper"
	"pact/actors/pacts"
	"pact/actors/payer"
	"pact/actors/supervise"
	"pact/engine"
	"pact/engine/refusal"
	"pact/engine/wire"
	"pact/persistence"
	"pact/persistence/badgerstore"
	"pact/persistence/storetest"
)

var buyer, seller = storetest.Buyer, storetest.Seller

func now() wire.Millis { return wire.MillisOf(time.Now()) }

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// hookedStore runs a hook before each commit, and counts the commits that it lets through.
type hookedStore struct {
	persistence.Store
	hook    atomic.Pointer[func(*persistence.Change) error]
	commits atomic.Int64
	noBeats atomic.Bool
}

func (s *hookedStore) SaveHeartbeat(beat persistence.Heartbeat) error {
	if s.noBeats.Load() {
		return persistence.ErrUnavailable
	}
	return s.Store.SaveHeartbeat(beat)
}

func (s *hookedStore) Commit(change *persistence.Change) error {
	if hook := s.hook.Load(); hook != nil {
		if err := (*hook)(change); err != nil {
			return err
		}
	}
	s.commits.Add(1)
	return s.Store.Commit(change)
}

type server struct {
	*require.Assertions
	*pacts.Registry
	t       *testing.T
	dir     string
	store   *hookedStore
	rail    *faultyRail
	chain   *scriptedChain
	metrics *metrics.Set
	stop    func()
}

func run(t *testing.T, test func(*server)) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{Assertions: require.New(t), t: t, dir: t.TempDir(), rail: &faultyRail{}, chain: &scriptedChain{}}
		s.start()
		defer func() { s.stop() }()
		test(s)
	})
}

func (s *server) start() {
	log := slog.New(slog.DiscardHandler)
	s.metrics = metrics.NewSet()
	store, err := badgerstore.Open(s.dir, log, s.metrics)
	s.NoError(err)
	system, err := supervise.NewSystem(log, s.metrics)
	s.NoError(err)
	s.store = &hookedStore{Store: store}
	s.Registry = pacts.NewRegistry(system, s.store, now)
	payouts := payer.New(system, wire.Mock, s.rail, s.store, s.Registry)
	attempts := collector.New(system, s.liveRails(), s.store, s.Registry)
	payouts.Start()
	attempts.Start()
	deadlines := keeper.Start(system, s.store, s.Registry, now)
	s.stop = sync.OnceFunc(func() {
		deadlines.Stop()
		attempts.Stop()
		payouts.Stop()
		s.Stop()
		s.Zero(s.LiveActors())
		s.NoError(store.Close())
	})
	synctest.Wait()
}

func (s *server) beforeCommit(hook func(*persistence.Change) error) { s.store.hook.Store(&hook) }

// holdCommits makes every commit wait until release is called.
func (s *server) holdCommits() (release func()) {
	gate := make(chan struct{})
	s.beforeCommit(func(*persistence.Change) error { <-gate; return nil })
	release = sync.OnceFunc(func() { close(gate); synctest.Wait() })
	stop := s.stop
	s.stop = func() { release(); stop() }
	return release
}

func (s *server) createFrom(spec engine.Spec) *engine.Pact {
	create := storetest.Create(s.t, buyer, spec, now())
	snapshot, err := s.Submit(create.ID, pacts.Call{Input: create})
	s.NoError(err)
	return snapshot.Pact
}

func (s *server) create(name string) *engine.Pact { return s.createFrom(storetest.Job(name)) }

func (s *server) read(p *engine.Pact) *engine.Pact {
	snapshot, err := s.Read(p.ID)
	s.NoError(err)
	return snapshot.Pact
}

func (s *server) call(p *engine.Pact, signer wire.Key, action wire.Action) pacts.Call {
	return pacts.Call{Input: storetest.Call(s.t, s.read(p), signer, action, now())}
}

func (s *server) do(p *engine.Pact, signer wire.Key, action wire.Action) error {
	_, err := s.Submit(p.ID, s.call(p, signer, action))
	return err
}

// send submits a call, and returns once it has been answered or can get no further.
func (s *server) send(p *engine.Pact, call pacts.Call) <-chan error {
	answer := make(chan error, 1)
	go func() {
		_, err := s.Submit(p.ID, call)
		answer <- err
	}()
	synctest.Wait()
	return answer
}

func (s *server) refused(code refusal.Code, err error) {
	s.t.Helper()
	s.Equal(code, refusal.CodeOf(err), "%v", err)
}

func (s *server) requireMetric(line string) {
	s.t.Helper()
	var text strings.Builder
	s.metrics.WritePrometheus(&text)
	s.Contains(text.String(), line+"\n")
}
