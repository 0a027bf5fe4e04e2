package badgerstore

import (
	"cmp"
	"slices"

	"github.com/dgraph-io/badger/v4"

	"pact/engine"
	"pact/engine/wire"
	"pact/persistence"
)

const (
	tableBlobUse = 'B' // hash, pact id → the blob's size
	tableRelease = 'C' // closedAt, pact id → serial; only for a pact that may use blobs
	tableLoose   = 'D' // due, hash
)

var keyBlobPlace = key("#blobs")

func usesOf(hash wire.Digest) key { return append(table(tableBlobUse), hash[:]...) }

func useKey(hash wire.Digest, id wire.PactID) key { return append(usesOf(hash), id[:]...) }

func releaseKey(pact *engine.Pact) key {
	return append(table(tableRelease).number(uint64(pact.ClosedAt)), pact.ID[:]...)
}

func looseKey(blob persistence.LooseBlob) key {
	return append(table(tableLoose).number(uint64(blob.Due)), blob.Hash[:]...)
}

func (b *batch) use(id wire.PactID, hash wire.Digest, size int64) {
	b.set(useKey(hash, id), key{}.number(uint64(size)))
}

func (b *batch) letGo(id wire.PactID, blob persistence.LooseBlob) {
	b.delete(useKey(blob.Hash, id))
	b.set(looseKey(blob), nil)
}

// useBlobs records a change's uploads as in use, and queues their release when the pact ends.
func (b *batch) useBlobs(serial persistence.Serial, before, after *engine.Pact) {
	if before == nil {
		before = &engine.Pact{}
	}
	for _, blob := range after.Blobs[len(before.Blobs):] {
		b.use(after.ID, blob.Hash, blob.Size)
	}
	mayUse := len(after.Blobs) > 0 || after.DisputedAt != 0
	if mayUse && after.State.Ended() && !before.State.Ended() {
		b.set(releaseKey(after), key{}.number(uint64(serial)))
	}
}

// useDossier moves a pact from the dossier of one case to that of the next.
func (b *batch) useDossier(id wire.PactID, old, next persistence.Case) {
	if old.Frozen() && old.Dossier != next.Dossier {
		b.letGo(id, persistence.LooseBlob{Hash: old.Dossier})
	}
	if next.Frozen() {
		b.use(id, next.Dossier, next.Size)
	}
}

// BlobInUse implements persistence.Store.
func (s *Store) BlobInUse(hash wire.Digest) (used bool, err error) {
	err = s.view(func(r reader) error {
		return r.scan(usesOf(hash), usesOf(hash), func([]byte, *badger.Item) (bool, error) {
			used = true
			return false, nil
		})
	})
	return used, cmp.Or(err, s.Health())
}

// BlobsInUse implements persistence.Store.
func (s *Store) BlobsInUse(after wire.Digest, limit int) (blobs []wire.Stored, err error) {
	err = s.view(func(r reader) error {
		return r.scan(table(tableBlobUse), usesOf(after), func(suffix []byte, row *badger.Item) (bool, error) {
			if wire.Digest(suffix) == after {
				return true, nil
			}
			after = wire.Digest(suffix)
			err := readValue(row, func(size []byte) error {
				blobs = append(blobs, wire.Stored{Hash: after, Size: int64(numberIn(size))})
				return nil
			})
			return len(blobs) < limit, err
		})
	})
	return blobs, err
}

// BlobsReleased implements persistence.Store.
func (s *Store) BlobsReleased(pact *engine.Pact) (released bool, err error) {
	if !pact.State.Ended() {
		return false, nil
	}
	err = s.view(func(r reader) error {
		queued, err := r.exists(releaseKey(pact))
		released = !queued
		return err
	})
	return released, err
}

// ReleaseBlobs implements persistence.Store.
func (s *Store) ReleaseBlobs(now wire.Millis, limit int) error {
	due, err := s.dueRows(table(tableRelease), now-persistence.BlobRetention, limit)
	for _, row := range due {
		if err != nil {
			break
		}
		var ended *persistence.Snapshot
		err = s.view(func(r reader) (err error) {
			ended, err = r.snapshot(persistence.Serial(numberIn(row.value)))
			return err
		})
		if err == nil {
			err = s.write(func(b *batch) error { return b.release(ended.Pact, now) })
		}
	}
	return err
}

func (b *batch) release(pact *engine.Pact, now wire.Millis) error {
	if queued, err := b.exists(releaseKey(pact)); err != nil || !queued {
		return err
	}
	var kept persistence.Case
	if _, err := b.decode(caseKey(pact.ID), &kept); err != nil {
		return err
	}
	used := slices.Clip(pact.Blobs)
	if kept.Frozen() {
		used = append(used, engine.Blob{Hash: kept.Dossier, Size: kept.Size})
	}
	for _, blob := range used {
		b.letGo(pact.ID, persistence.LooseBlob{Due: now, Hash: blob.Hash})
		if !pact.Rail.Live() {
			b.Tally.MockBlobBytes -= blob.Size
		}
	}
	b.delete(releaseKey(pact))
	return nil
}

// NoteLooseBlob implements persistence.Store.
func (s *Store) NoteLooseBlob(blob persistence.LooseBlob) error {
	return s.write(func(b *batch) error {
		b.set(looseKey(blob), nil)
		return nil
	})
}

// LooseBlobs implements persistence.Store.
func (s *Store) LooseBlobs(now wire.Millis, limit int) (blobs []persistence.LooseBlob, err error) {
	due, err := s.dueRows(table(tableLoose), now, limit)
	for _, row := range due {
		blobs = append(blobs, persistence.LooseBlob{Due: row.at, Hash: wire.Digest(row.rest)})
	}
	return blobs, err
}

// ForgetLooseBlob implements persistence.Store.
func (s *Store) ForgetLooseBlob(blob persistence.LooseBlob) error {
	return s.write(func(b *batch) error {
		b.delete(looseKey(blob))
		return nil
	})
}

// BlobPlace implements persistence.Store.
func (s *Store) BlobPlace() (place string, err error) {
	err = s.view(func(r reader) error {
		_, err := r.decode(keyBlobPlace, &place)
		return err
	})
	return place, err
}

// SetBlobPlace implements persistence.Store.
func (s *Store) SetBlobPlace(place string) error {
	return s.write(func(b *batch) error {
		b.encode(keyBlobPlace, place)
		return nil
	})
}
