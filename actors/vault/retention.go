package vault

import (
	"errors"
	"time"

	"pact/actors/supervise"
	"pact/engine/wire"
	"pact/persistence"
	"pact/persistence/blobs"
)

const (
	sweepEvery = 5 * time.Second
	// perRound bounds each kind of work, so that a backlog never crowds out the pacts.
	perRound = 256
	// retryDeletion puts a blob that would not go behind the others.
	retryDeletion wire.Millis = 60 * 60 * 1000
)

// Retention deletes what has outlived its use: blobs, offers and access codes. All its state is in the store.
type Retention struct {
	Store persistence.Store
	Blobs *blobs.Store
	Clock wire.Clock
}

// Start sweeps until the ticker is stopped.
func (r Retention) Start(system *supervise.System) *supervise.Ticker {
	return system.Supervisor("retention").Every(sweepEvery, r.Sweep)
}

// Sweep does one round.
func (r Retention) Sweep(stopping func() bool) error {
	now := r.Clock()
	return errors.Join(
		r.Store.DropExpiredOffers(now, perRound),
		r.Store.DropExpiredCodes(now, perRound),
		r.Blobs.UnlessPinned(func() error { return r.Store.ReleaseBlobs(now, perRound) }),
		r.deleteLoose(now, stopping),
	)
}

func (r Retention) deleteLoose(now wire.Millis, stopping func() bool) error {
	due, err := r.Store.LooseBlobs(now, perRound)
	for _, blob := range due {
		if err != nil || stopping() {
			break
		}
		err = r.Blobs.UnlessPinned(func() error { return r.delete(blob, now) })
	}
	return err
}

// delete forgets the note last, so that a crash repeats the deletion.
func (r Retention) delete(blob persistence.LooseBlob, now wire.Millis) error {
	failed := r.Blobs.Delete(blob.Hash, func() (bool, error) { return r.Store.BlobInUse(blob.Hash) })
	if errors.Is(failed, blobs.ErrInUse) {
		return nil
	}
	if failed != nil {
		if err := r.Store.NoteLooseBlob(persistence.LooseBlob{Due: now + retryDeletion, Hash: blob.Hash}); err != nil {
			return errors.Join(failed, err)
		}
	}
	return errors.Join(failed, r.Store.ForgetLooseBlob(blob))
}
