// Package disk makes the names of files durable.
package disk

import (
	"errors"
	"os"
)

// SyncDirs flushes directories, without which a synced file in them can still vanish in a power cut.
func SyncDirs(dirs ...string) error {
	for _, name := range dirs {
		dir, err := os.Open(name)
		if err != nil {
			return err
		}
		if err := errors.Join(dir.Sync(), dir.Close()); err != nil {
			return err
		}
	}
	return nil
}
