package badgerstore

import (
	"github.com/dgraph-io/badger/v4"

	"pact/engine"
	"pact/engine/wire"
	"pact/persistence"
)

// checkBlobUses demands that a pact uses its uploads and its dossier, unless their time is over and it has let go of all.
// It returns what those two add to Tally.MockBlobBytes, beyond what Tally.Apply counts.
func (c *check) checkBlobUses(serial persistence.Serial, pact *engine.Pact) (mockBytes int64) {
	if len(pact.Blobs) == 0 && pact.DisputedAt == 0 {
		return 0
	}
	var kept persistence.Case
	_, _ = c.decode(caseKey(pact.ID), &kept) // checkHead reports a damaged case
	used, uploaded := map[wire.Digest]int64{}, int64(0)
	for _, blob := range pact.Blobs {
		used[blob.Hash], uploaded = blob.Size, uploaded+blob.Size
	}
	if kept.Frozen() {
		used[kept.Dossier] = kept.Size
	}
	switch ended := pact.State.Ended(); {
	case ended && pact.ClosedAt+persistence.BlobRetention <= c.now && !c.has(releaseKey(pact)):
		used, mockBytes = nil, -uploaded
	case ended:
		c.expect(pactName{pact}, releaseKey(pact), key{}.number(uint64(serial)))
		fallthrough
	default:
		mockBytes = kept.Size
	}
	for hash, size := range used {
		c.expect(pactName{pact}, useKey(hash, pact.ID), key{}.number(uint64(size)))
	}
	if pact.Rail.Live() {
		return 0
	}
	return mockBytes
}

// PactUsing returns a pact that uses a blob.
func (s *Stopped) PactUsing(hash wire.Digest) (pact wire.PactID, used bool, err error) {
	err = s.scan(usesOf(hash), usesOf(hash), func(id []byte, _ *badger.Item) (bool, error) {
		used = copy(pact[:], id) > 0
		return false, nil
	})
	return pact, used, err
}

// LooseBlobs returns the blobs that wait to be deleted, and so may be there or not.
func (s *Stopped) LooseBlobs() (loose map[wire.Digest]bool, err error) {
	defer survive(&err)
	loose = map[wire.Digest]bool{}
	return loose, s.eachRow(table(tableLoose), func(k key, _ []byte) error {
		loose[wire.Digest(k[1+8:])] = true
		return nil
	})
}
