// Package blobs keeps uploads and dossiers under their SHA-256.
package blobs

import (
	"crypto/sha256"
	"io"
	"os"
	"path/filepath"
	"sync"

	"pact/engine/wire"
	"pact/persistence"
	"pact/persistence/disk"
)

const looseLife wire.Millis = 60 * 60 * 1000

// shelf is where kept blobs lie.
type shelf interface {
	// put returns once the blob is durable. It may move the file.
	put(blob wire.Stored, file *os.File) error
	open(hash wire.Digest) (io.ReadCloser, int64, error)
	// remove succeeds on a blob that is not there.
	remove(hash wire.Digest) error
}

// Store receives blobs in a local folder, and keeps them on a shelf.
type Store struct {
	// OnFault hears of each failure of the disk or the shelf.
	OnFault func(error)

	shelf    shelf
	incoming string
	pins     sync.RWMutex // backups share it; retention holds it alone
	traffic  traffic
}

// OpenLocal opens a folder of blobs, makes it if there is none, and clears away unfinished uploads.
func OpenLocal(dir string) (*Store, error) { return open(dir, folder(dir)) }

func open(dir string, shelf shelf) (*Store, error) {
	s := &Store{OnFault: func(error) {}, shelf: shelf, incoming: filepath.Join(dir, "incoming"), traffic: traffic{users: map[wire.Digest]int{}}}
	if err := os.RemoveAll(s.incoming); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(s.incoming, 0o700); err != nil {
		return nil, err
	}
	return s, disk.SyncDirs(filepath.Dir(dir))
}

// Open returns a blob and its size. It fails with fs.ErrNotExist if there is none.
func (s *Store) Open(hash wire.Digest) (io.ReadCloser, int64, error) {
	body, size, err := s.shelf.open(hash)
	if err != nil {
		return nil, 0, s.fault(err)
	}
	return download{body, s}, size, nil
}

// Staged is a blob that has been received, and that no one can read until it is kept.
type Staged struct {
	wire.Stored
	store   *Store
	file    *os.File
	keeping bool
}

// Stage writes body to disk while it hashes it. The caller must Discard the result, kept or not.
func (s *Store) Stage(body io.Reader) (*Staged, error) {
	file, err := os.CreateTemp(s.incoming, "")
	if err != nil {
		return nil, s.fault(err)
	}
	staged, hash := &Staged{store: s, file: file}, sha256.New()
	if staged.Size, err = io.CopyBuffer(io.MultiWriter(hash, stagingFile{file, s}), body, make([]byte, 128<<10)); err != nil {
		staged.Discard()
		return nil, err
	}
	staged.Hash = wire.Digest(hash.Sum(nil))
	return staged, nil
}

// Keep makes the blob durable under its hash. Nothing deletes it before Discard, so that the caller can first record who uses it.
func (s *Staged) Keep() error {
	if s.keeping = s.keeping || s.store.traffic.startKeeping(s.Hash); !s.keeping {
		return ErrLeaving
	}
	return s.store.fault(s.store.shelf.put(s.Stored, s.file))
}

// KeepForPact is Keep for a blob that a pact is about to use. If none does, retention deletes it an hour later.
func (s *Staged) KeepForPact(uses persistence.BlobUses, now wire.Millis) error {
	if err := uses.NoteLooseBlob(persistence.LooseBlob{Due: now + looseLife, Hash: s.Hash}); err != nil {
		return err
	}
	return s.Keep()
}

// Discard frees what Keep has not taken. What it cannot remove goes at the next start.
func (s *Staged) Discard() {
	_ = s.file.Close()
	_ = os.Remove(s.file.Name())
	if s.keeping {
		s.keeping = false
		s.store.traffic.endKeeping(s.Hash)
	}
}
