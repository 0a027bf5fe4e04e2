package httpd

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/VictoriaMetrics/metrics"

	"pact/persistence/badgerstore"
)

func storeDir(dataDir string) string { return filepath.Join(dataDir, "store") }

// needStore refuses a folder that has no whole store.
func needStore(dataDir string) error {
	if _, err := os.Stat(storeDir(dataDir)); err != nil {
		return fmt.Errorf("no server has run in %s: %w", dataDir, err)
	}
	return checkRestored(dataDir)
}

// Rebuild makes the track records, statements and feeds of a stopped server afresh from its histories.
func Rebuild(dataDir string, log *slog.Logger) (pacts uint64, err error) {
	if err := needStore(dataDir); err != nil {
		return 0, err
	}
	store, err := badgerstore.Open(storeDir(dataDir), log, metrics.NewSet())
	if err != nil {
		return 0, err
	}
	pacts, err = store.RebuildParties()
	return pacts, errors.Join(err, store.Close())
}
