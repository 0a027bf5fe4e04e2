package badgerstore

import (
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"pact/persistence"
	"pact/persistence/disk"
	"pact/persistence/storetest"
)

func guard(t *testing.T, s *Store, floors disk.Floors) {
	_, err := s.Guard(floors)
	require.NoError(t, err)
	require.NoError(t, s.TendBallast())
}

var noDiskIsThatLarge = disk.Floors{Low: math.MaxInt64, Full: math.MaxInt64 / 2}

func TestWritesWaitForSpace(t *testing.T) {
	s := mustOpen(t, t.TempDir())
	guard(t, s, noDiskIsThatLarge)
	require.ErrorIs(t, s.Bind(storetest.Binding(storetest.Buyer, "refused")), persistence.ErrDiskFull)
	require.ErrorIs(t, s.Health(), persistence.ErrDiskFull)

	guard(t, s, disk.Floors{Low: math.MaxInt64, Full: 1 << 20})
	require.NoError(t, s.Bind(storetest.Binding(storetest.Buyer, "stored")))
	require.NoError(t, s.Health())
}

func TestTheBallastGoesOnlyWhenBadgerHasWork(t *testing.T) {
	dir := t.TempDir()
	s, ballast := mustOpen(t, dir), filepath.Join(dir, ballastFile)
	guard(t, s, disk.Floors{Low: 2 << 20, Full: 1 << 20})
	guard(t, s, noDiskIsThatLarge)
	require.FileExists(t, ballast)

	require.NoError(t, os.WriteFile(filepath.Join(dir, "00000"+memtableLog), nil, 0o600)) // as if it waited for a flush
	require.NoError(t, s.TendBallast())
	require.NoFileExists(t, ballast)
}
