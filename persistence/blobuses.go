package persistence

import (
	"iter"

	"pact/engine"
	"pact/engine/wire"
)

// BlobRetention is how long a pact uses its blobs after it has ended.
const BlobRetention wire.Millis = 90 * 24 * 60 * 60 * 1000

// BlobUses knows which pacts use which blobs. A pact uses an upload from its Commit, and a dossier from its SaveCase.
type BlobUses interface {
	// BlobInUse fails while the store takes no writes, since a commit that failed may put the blob in use after a restart.
	BlobInUse(hash wire.Digest) (bool, error)
	// BlobsInUse returns up to limit blobs in use, in the order of their hashes, behind after.
	BlobsInUse(after wire.Digest, limit int) ([]wire.Stored, error)
	// BlobsReleased reports whether a pact has ended and uses no blob. If so, its uploads and its dossier
	// may rightly be gone, and they do not count in Tally.MockBlobBytes.
	BlobsReleased(pact *engine.Pact) (bool, error)
	// ReleaseBlobs makes loose the blobs of up to limit pacts whose retention is over by now.
	ReleaseBlobs(now wire.Millis, limit int) error

	// NoteLooseBlob comes before a blob is kept, so that it is found again if no pact ever uses it.
	NoteLooseBlob(blob LooseBlob) error
	// LooseBlobs returns up to limit notes that are due by now, earliest first.
	LooseBlobs(now wire.Millis, limit int) ([]LooseBlob, error)
	ForgetLooseBlob(blob LooseBlob) error

	// BlobPlace names the blob store that has the blobs in use, or is "" before the first SetBlobPlace.
	BlobPlace() (string, error)
	SetBlobPlace(place string) error
}

// LooseBlob is a note to delete a blob at Due, unless a pact uses it then.
type LooseBlob struct {
	Due  wire.Millis
	Hash wire.Digest
}

// EachBlobInUse yields every blob that must be in the blob store, once.
func EachBlobInUse(uses BlobUses) iter.Seq2[wire.Stored, error] {
	const pageSize = 1024
	return func(yield func(wire.Stored, error) bool) {
		for last, more := (wire.Stored{}), true; more; {
			page, err := uses.BlobsInUse(last.Hash, pageSize)
			if err != nil {
				yield(wire.Stored{}, err)
				return
			}
			for _, last = range page {
				if !yield(last, nil) {
					return
				}
			}
			more = len(page) == pageSize
		}
	}
}
