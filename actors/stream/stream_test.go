package stream

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/VictoriaMetrics/metrics"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"pact/actors/supervise"
	"pact/engine/stream"
	"pact/engine/wire"
	"pact/persistence"
	"pact/persistence/badgerstore"
)

// fixture is a stream on a real store, which counts the events that are read.
type fixture struct {
	persistence.Store
	stream       *Stream
	t            testing.TB
	key          wire.Key
	serial, read atomic.Int64
}

func start(t testing.TB) *fixture {
	log, set := slog.New(slog.DiscardHandler), metrics.NewSet()
	store, err := badgerstore.Open(t.TempDir(), log, set)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	system, err := supervise.NewSystem(log, set)
	require.NoError(t, err)
	b := &fixture{Store: store, t: t, key: wire.NewKey()}
	b.stream, err = Start(system, b, func() wire.Millis { return 1 }, stream.Budget{PerPublisher: math.MaxInt64, Total: math.MaxInt64})
	require.NoError(t, err)
	t.Cleanup(b.stream.Stop)
	return b
}

func (b *fixture) Events(query persistence.EventQuery) (persistence.EventPage, error) {
	wanted := query.Wanted
	query.Wanted = func(at stream.Position, labels stream.Labels) bool {
		b.read.Add(1)
		return wanted(at, labels)
	}
	return b.Store.Events(query)
}

// publish stores copies of one event under new ids, all at once.
func (b *fixture) publish(entry stream.Entry, copies int) {
	var publishes errgroup.Group
	publishes.SetLimit(512)
	for range copies {
		copied := entry
		copied.ID = stream.ID(wire.Sum(fmt.Append(nil, b.serial.Add(1))))
		publishes.Go(func() error { return b.stream.Publish(&copied) })
	}
	require.NoError(b.t, publishes.Wait())
}

func (b *fixture) entry(kind string) stream.Entry {
	event, err := stream.Event{
		Privacy: stream.Public, Channel: "jobs", Kind: kind, Tags: []string{"csv", "fast"},
		CreatedAt: stream.TimeOf(0), ExpiresAt: stream.TimeOf(1000),
	}.Sign(b.key)
	require.NoError(b.t, err)
	entry, err := stream.Open(wire.MustCanonical(event), wire.Verify)
	require.NoError(b.t, err)
	return *entry
}

func pullOf(start stream.Start, kind string) *stream.Pull {
	return &stream.Pull{Start: start, Limit: 200, Filter: stream.Filter{Public: &stream.PublicFilter{Kinds: []string{kind}}}}
}

// park starts pulls that nothing matches. The function that it returns ends them.
func (b *fixture) park(count int) func() []persistence.EventPage {
	ctx, cancel := context.WithCancel(b.t.Context())
	pages := make([]persistence.EventPage, count)
	var pulls sync.WaitGroup
	for i := range pages {
		pulls.Go(func() {
			var err error
			pages[i], err = b.stream.Pull(ctx, pullOf(stream.Latest, fmt.Sprint(i)))
			assert.NoError(b.t, err)
		})
	}
	require.Eventually(b.t, func() bool { return b.stream.Parked() == int64(count) }, time.Minute, time.Millisecond)
	return func() []persistence.EventPage {
		cancel()
		pulls.Wait()
		return pages
	}
}

func TestParkedPullsReadNothingAndStillMoveOn(t *testing.T) {
	b := start(t)
	end := b.park(200)
	b.publish(b.entry("other"), 50)
	totals, err := b.EventTotals()
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		b.stream.room.mutex.Lock()
		defer b.stream.room.mutex.Unlock()
		return b.stream.room.announced == totals.Last
	}, time.Minute, time.Millisecond)
	for _, page := range end() {
		require.Equal(t, persistence.EventPage{Next: totals.Last}, page)
	}
	assert.EqualValues(t, 50, b.read.Load(), "only the announcer reads them")
	assert.Empty(t, b.stream.room.byLabel)
}

func BenchmarkAMillionEvents(t *testing.B) {
	b := start(t)
	common := b.entry("common")
	b.publish(common, 1_000_000)
	for _, parked := range []int{0, 5000} {
		end := b.park(parked)
		t.Run(fmt.Sprintf("publish alone/%d parked", parked), func(t *testing.B) {
			for t.Loop() {
				b.publish(common, 1)
			}
		})
		t.Run(fmt.Sprintf("publish in a crowd/%d parked", parked), func(t *testing.B) { b.publish(common, t.N) })
		end()
	}
	noWait, cancel := context.WithCancel(t.Context())
	cancel()
	for name, pull := range map[string]*stream.Pull{
		"pull 200": pullOf(stream.Earliest, "common"), "pull with no match": pullOf(stream.Earliest, "rare"), "pull at the end": pullOf(stream.Latest, "common"),
	} {
		t.Run(name, func(t *testing.B) {
			for t.Loop() {
				_, err := b.stream.Pull(noWait, pull)
				require.NoError(t, err)
			}
		})
	}
}
