package blobs

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"pact/engine/wire"
	"pact/persistence"
)

const parallelLookups = 16

// Adopt records that the blobs in use are in this store, which place names. If they
// were elsewhere, it first proves that the store works and has every one of them.
func (s *Store) Adopt(uses persistence.BlobUses, place string) error {
	old, err := uses.BlobPlace()
	if err != nil || old == place {
		return err
	}
	if _, local := s.shelf.(folder); !local {
		if err := s.probe(); err != nil {
			return fmt.Errorf("the blob store %s does not work: %w", place, err)
		}
	}
	if err := s.findInUse(uses); err != nil {
		return fmt.Errorf("pacts use blobs that were kept in %s; copy them to %s, or change the setting back: %w", old, place, err)
	}
	return uses.SetBlobPlace(place)
}

func (s *Store) probe() error {
	staged, err := s.Stage(strings.NewReader(rand.Text()))
	if err != nil {
		return err
	}
	defer staged.Discard()
	if err := staged.Keep(); err != nil {
		return err
	}
	if err := s.find(staged.Stored); err != nil {
		return err
	}
	return s.shelf.remove(staged.Hash)
}

func (s *Store) findInUse(uses persistence.BlobUses) error {
	lookups, allFound := errgroup.WithContext(context.Background())
	lookups.SetLimit(parallelLookups)
	for blob, err := range persistence.EachBlobInUse(uses) {
		if allFound.Err() != nil {
			break
		}
		lookups.Go(func() error {
			if err != nil {
				return err
			}
			return s.find(blob)
		})
	}
	return lookups.Wait()
}

func (s *Store) find(blob wire.Stored) error {
	body, size, err := s.Open(blob.Hash)
	if err != nil {
		return err
	}
	defer body.Close()
	if size != blob.Size {
		return fmt.Errorf("blob %s has %d bytes, not %d", blob.Hash, size, blob.Size)
	}
	return nil
}
