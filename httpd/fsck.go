package httpd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"pact/engine/wire"
	"pact/persistence/badgerstore"
	"pact/persistence/blobs"
)

const (
	maxFaultsShown = 100
	blobReaders    = 8 // more than the cores, since a remote store keeps them waiting
)

// FsckReport is the result of a check. The folder is sound if Faults is 0.
type FsckReport struct {
	Pacts  uint64   `json:"pacts"`
	Blobs  int      `json:"blobs"`
	Faults int      `json:"faults"`
	Damage []string `json:"damage,omitzero"` // the first of the faults
}

// Fsck checks a stopped server's folder, and changes nothing. An error means that it could not check everything.
func (c Chore) Fsck(ctx context.Context) (report FsckReport, err error) {
	if err := needStore(c.DataDir); err != nil {
		return report, err
	}
	store, err := badgerstore.OpenStopped(storeDir(c.DataDir), c.Log)
	if errors.Is(err, badgerstore.ErrInUse) {
		return report, fmt.Errorf("%w; stop the server, or check a restored backup", err)
	} else if err != nil {
		return report, err
	}
	defer store.Close()
	var lock sync.Mutex
	damaged := func(fault string) {
		lock.Lock()
		defer lock.Unlock()
		if report.Faults++; report.Faults <= maxFaultsShown {
			report.Damage = append(report.Damage, fault)
		}
	}
	report.Pacts = store.Pacts()
	bar := c.Meter("histories", int64(report.Pacts), false)
	rowErr := store.Check(ctx, c.Clock(), damaged, func() { _ = bar.Add(1) })
	_ = bar.Close() // only the terminal's look depends on these
	report.Blobs, err = c.checkBlobs(ctx, store, damaged)
	slices.Sort(report.Damage)
	return report, cmp.Or(ctx.Err(), errors.Join(rowErr, err))
}

func (c Chore) checkBlobs(ctx context.Context, store *badgerstore.Stopped, damaged func(string)) (count int, _ error) {
	blobStore, err := c.readBlobs()
	if err != nil {
		return 0, err
	}
	err = store.Export(func(commit badgerstore.Commit) error {
		total, err := commit.BlobBytes()
		if err != nil {
			return err
		}
		bar := c.Meter("blobs", total, true)
		defer bar.Close()
		readers, ctx := errgroup.WithContext(ctx)
		readers.SetLimit(blobReaders)
		err = commit.EachBlob(func(blob wire.Stored) error {
			count++
			readers.Go(func() error {
				fault := blobStore.Verify(blob, bar)
				if !errors.Is(fault, blobs.ErrDamaged) {
					return fault
				}
				pact, _, err := store.PactUsing(blob.Hash)
				damaged(fmt.Sprintf("pact %s: %v", pact, fault))
				return err
			})
			return ctx.Err()
		})
		return cmp.Or(readers.Wait(), err)
	})
	if err != nil {
		return count, err
	}
	loose, err := store.LooseBlobs()
	if err != nil {
		return count, err
	}
	return count, blobStore.EachLocal(func(hash wire.Digest) error {
		_, used, err := store.PactUsing(hash)
		if !used && !loose[hash] {
			damaged(fmt.Sprintf("the blob %s is stray: no pact uses it, and it does not wait to be deleted", hash))
		}
		return cmp.Or(err, ctx.Err())
	})
}

// readBlobs opens a stopped server's blob store, and changes nothing in it.
func (c Chore) readBlobs() (*blobs.Store, error) {
	settings, err := readSettings(c.DataDir, c.Environ)
	if err != nil {
		return nil, err
	}
	return blobs.Read(settings.blobDir(), settings.RemoteBlobs)
}
