package badgerstore

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"pact/engine/stream"
	"pact/engine/wire"
	"pact/persistence"
)

func TestTheSpaceOfDeletedValuesComesBack(t *testing.T) {
	const files, expiring, eventBytes = 3, 50, 60 << 10
	dir := t.TempDir()
	for file := range wire.Millis(files) { // each start begins a new file
		s := mustOpen(t, dir)
		appendEvents(t, s, expiring, eventBytes, 100+file)
		appendEvents(t, s, 1, eventBytes, 1000+file)
		require.NoError(t, s.Close())
	}
	s := mustOpen(t, dir)
	dropEvents(t, s, 500)
	require.NoError(t, s.collectValues(files*expiring*eventBytes))
	require.Zero(t, s.head.Load().DeletedBytes)
	appendEvents(t, s, 1, eventBytes, 2000)
	require.NoError(t, s.Close())

	logs, err := filepath.Glob(filepath.Join(dir, "*.vlog"))
	require.NoError(t, err)
	var left int64
	for _, log := range logs {
		info, err := os.Stat(log)
		require.NoError(t, err)
		left += info.Size()
	}
	require.InDelta(t, (files+1)*eventBytes, left, eventBytes/2)

	page, err := mustOpen(t, dir).Events(persistence.EventQuery{Now: 500, Limit: 10, Wanted: func(stream.Position, stream.Labels) bool { return true }})
	require.NoError(t, err)
	require.Len(t, page.Events, files+1)
	for _, event := range page.Events {
		require.Len(t, event, eventBytes)
	}
}
