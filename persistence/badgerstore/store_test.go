package badgerstore

import (
	"bytes"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/VictoriaMetrics/metrics"
	"github.com/stretchr/testify/require"

	"pact/engine/wire"
	"pact/persistence"
	"pact/persistence/storetest"
)

func open(dir string) (*Store, error) {
	return Open(dir, slog.New(slog.DiscardHandler), metrics.NewSet())
}

func mustOpen(t *testing.T, dir string) *Store {
	s, err := open(dir)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

func TestSuite(t *testing.T) {
	storetest.Run(t, func(dir string) (persistence.Store, error) { return open(dir) })
}

func TestWritesAreSynced(t *testing.T) {
	require.True(t, mustOpen(t, t.TempDir()).db.Opts().SyncWrites)
}

func TestNewerFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	s := mustOpen(t, dir)
	require.NoError(t, s.write(func(b *batch) error {
		b.encode(keyIdentity, identity{Format: formatVersion + 1})
		return nil
	}))
	require.NoError(t, s.Close())
	for range 2 { // a refusal must also let go of the folder
		_, err := open(dir)
		require.ErrorContains(t, err, "use a newer pact")
	}
}

func TestSecondOpenIsRefused(t *testing.T) {
	dir := t.TempDir()
	first := mustOpen(t, dir)
	_, err := open(dir)
	require.ErrorContains(t, err, "another pact process is using "+dir)
	require.NoError(t, first.Bind(storetest.Binding(storetest.Buyer, "home")))
}

func TestEmptyLogsDoNotStopAnOpen(t *testing.T) {
	dir := t.TempDir()
	s := mustOpen(t, dir)
	require.NoError(t, s.Close())
	for _, name := range []string{"00009.mem", "000009.vlog"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}
	require.Equal(t, s.Salt(), mustOpen(t, dir).Salt())
}

func TestJobsOfOneBatchSeeEachOtherAndReadersSeeNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := mustOpen(t, t.TempDir())
		stamp, release, results := s.head.Load().stamp, make(chan struct{}), make([]error, 4)
		go func() {
			results[0] = s.write(func(b *batch) error {
				b.bind([]persistence.Binding{storetest.Binding(storetest.Buyer, "first")})
				<-release
				return nil
			})
		}()
		synctest.Wait()
		for i, key := range []wire.Key{storetest.Key(7), storetest.Buyer, storetest.Seller} {
			go func() { results[i+1] = s.Bind(storetest.Binding(key, "second")) }()
		}
		synctest.Wait()
		address, err := s.Address(wire.Mock, storetest.Buyer.Party())
		close(release)
		require.NoError(t, err)
		require.Empty(t, address)
		synctest.Wait()
		require.Equal(t, []error{nil, nil, persistence.ErrAddressBound, nil}, results)
		require.Equal(t, stamp+1, s.head.Load().stamp)
	})
}

func TestHalfAWriteIsNotStored(t *testing.T) {
	s := mustOpen(t, t.TempDir())
	for _, end := range []func() error{func() error { return errors.New("broken") }, func() error { panic("broken") }} {
		require.ErrorContains(t, s.write(func(b *batch) error {
			b.bind([]persistence.Binding{storetest.Binding(storetest.Buyer, "half")})
			return end()
		}), "broken")
	}
	require.NoError(t, s.Bind(storetest.Binding(storetest.Buyer, "whole")))
}

func TestAFailedCommitEndsAllWrites(t *testing.T) {
	s := mustOpen(t, t.TempDir())
	working := s.folder.File
	closed, err := os.Open(working.Name())
	require.NoError(t, errors.Join(err, closed.Close()))
	s.folder.File = closed // so the folder cannot be synced
	err = s.Bind(storetest.Binding(storetest.Buyer, "unsure"))
	s.folder.File = working
	require.ErrorIs(t, err, persistence.ErrUnavailable)
	require.Error(t, s.Health())
	require.ErrorIs(t, s.Bind(storetest.Binding(storetest.Seller, "later")), persistence.ErrUnavailable)
	address, err := s.Address(wire.Mock, storetest.Buyer.Party())
	require.NoError(t, err)
	require.Empty(t, address)
}

func TestFolderIsSyncedAfterTheClockIsSetBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, err := openFolder(t.TempDir())
		require.NoError(t, err)
		defer f.Close()
		require.NoError(t, f.syncIfChanged())
		time.Sleep(time.Second)
		require.NoError(t, f.syncIfChanged())
		require.True(t, f.settled)
		require.NoError(t, os.Chtimes(f.Name(), time.Time{}, time.Now().Add(-time.Hour)))
		require.NoError(t, f.syncIfChanged())
		require.False(t, f.settled)
	})
}

func TestAValueThatFailsItsChecksumIsNotReadAsEmpty(t *testing.T) {
	dir, row, value := t.TempDir(), table(tableMet).name("party"), bytes.Repeat([]byte("long"), 2<<10)
	s := mustOpen(t, dir)
	require.NoError(t, s.write(func(b *batch) error {
		b.set(row, value)
		return nil
	}))
	require.NoError(t, s.Close())
	log := filepath.Join(dir, "000001.vlog")
	stored, err := os.ReadFile(log)
	require.NoError(t, err)
	stored[bytes.Index(stored, value)+100] ^= 1
	require.NoError(t, os.WriteFile(log, stored, 0o600))

	err = mustOpen(t, dir).view(func(r reader) error { return r.need(row, func([]byte) error { return nil }) })
	require.ErrorContains(t, err, "the value log is damaged")
}
