package badgerstore

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/dgraph-io/badger/v4"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"pact/engine/stream"
	"pact/engine/wire"
	"pact/persistence"
)

func appendEvents(t *testing.T, s *Store, count, size int, keepUntil wire.Millis) {
	var appends errgroup.Group
	appends.SetLimit(maxBatchJobs)
	for i := range count {
		appends.Go(func() error {
			return s.AppendEvent(&stream.Entry{
				ID: stream.ID(wire.Sum(fmt.Append(nil, keepUntil, i))), Publisher: wire.PartyID(fmt.Sprint(i % 3)),
				JSON: []byte(strings.Repeat("1", size)), KeepUntil: keepUntil,
			}, 1, stream.Budget{PerPublisher: math.MaxInt64, Total: math.MaxInt64})
		})
	}
	require.NoError(t, appends.Wait())
}

func dropEvents(t *testing.T, s *Store, now wire.Millis) {
	for more := true; more; {
		var err error
		more, err = s.DropExpiredEvents(now)
		require.NoError(t, err)
	}
}

func TestAPageOfEventsIsBoundedInWorkAndMovesOn(t *testing.T) {
	s := mustOpen(t, t.TempDir())
	appendEvents(t, s, 1, 1, 300)
	appendEvents(t, s, maxEventRows, 1, 100)
	appendEvents(t, s, 1, 1, 400)
	pages := func(now wire.Millis, wanted bool) (sizes []int, judged int) {
		query := persistence.EventQuery{Now: now, Limit: 10, Wanted: func(stream.Position, stream.Labels) bool {
			judged++
			return wanted
		}}
		for {
			page, err := s.Events(query)
			require.NoError(t, err)
			require.Greater(t, page.Next, query.After)
			if sizes, query.After = append(sizes, len(page.Events)), page.Next; !page.More {
				return sizes, judged
			}
		}
	}
	sizes, judged := pages(99, false)
	require.Equal(t, []int{0, 0}, sizes)
	require.Equal(t, maxEventRows+2, judged)

	sizes, _ = pages(100, true)
	require.Equal(t, []int{1, 1}, sizes, "expired events are passed over before they are deleted")
	dropEvents(t, s, 100)
	sizes, _ = pages(0, true)
	require.Equal(t, []int{1, 1}, sizes, "deleted rows count as work")
	dropEvents(t, s, 300)
	sizes, _ = pages(0, true)
	require.Equal(t, []int{1}, sizes, "deleted rows at the front are skipped")
}

func TestAPageOfEventsIsBoundedInBytes(t *testing.T) {
	s := mustOpen(t, t.TempDir())
	appendEvents(t, s, 20, stream.MaxEventBytes, 100)
	page, err := s.Events(persistence.EventQuery{Limit: 20, Wanted: func(stream.Position, stream.Labels) bool { return true }})
	require.NoError(t, err)
	require.Len(t, page.Events, maxEventPageBytes/stream.MaxEventBytes)
	require.True(t, page.More)
}

func TestExpiredEventsLeaveNoRows(t *testing.T) {
	s := mustOpen(t, t.TempDir())
	appendEvents(t, s, 2*maxEventDrops, 1, 200)
	appendEvents(t, s, 5, 1, 100)
	for now, left := range []int64{2*maxEventDrops + 5, 2 * maxEventDrops, 0} {
		dropEvents(t, s, wire.Millis(100*now))
		totals, err := s.EventTotals()
		require.NoError(t, err)
		require.Equal(t, left, totals.Count)
	}
	for _, name := range []byte{tableEventLabels, tableEvent, tableEventIndex} {
		require.NoError(t, s.view(func(r reader) error {
			return r.scan(table(name), table(name), func(_ []byte, row *badger.Item) (bool, error) {
				return false, fmt.Errorf("the row %q is left", row.Key())
			})
		}))
	}
}
