package badgerstore

import (
	"log/slog"
	"testing"

	"github.com/VictoriaMetrics/metrics"
	"github.com/stretchr/testify/require"

	"pact/engine/wire"
	"pact/persistence"
)

func TestARestoreHoldsEveryLiveRailFromTheEarliestBackup(t *testing.T) {
	store, err := Open(t.TempDir(), slog.New(slog.DiscardHandler), metrics.NewSet())
	require.NoError(t, err)
	defer store.Close()
	require.NoError(t, store.SetHold(wire.X402, &persistence.Hold{Since: 1, First: 5, Next: 9}))
	require.NoError(t, store.MarkRestored(2))

	for rail, since := range map[wire.Rail]wire.Millis{wire.X402: 1, wire.MPP: 2} {
		hold, err := store.Hold(rail)
		require.NoError(t, err)
		require.Equal(t, &persistence.Hold{Since: since}, hold)
	}
	require.NoError(t, store.Held(wire.Mock))
}

func TestTheBackupOfAnOldCopyIsHeldFromWhenItLastServed(t *testing.T) {
	store, err := Open(t.TempDir(), slog.New(slog.DiscardHandler), metrics.NewSet())
	require.NoError(t, err)
	defer store.Close()
	require.NoError(t, store.SaveHeartbeat(persistence.Heartbeat{At: 5}))
	require.NoError(t, store.MarkRestored(9))
	hold, err := store.Hold(wire.X402)
	require.NoError(t, err)
	require.Equal(t, &persistence.Hold{Since: 5}, hold)
}
