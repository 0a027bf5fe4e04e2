package blobs

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"pact/engine/wire"
)

// ErrDamaged marks a blob that is missing, or has other bytes than it should.
var ErrDamaged = errors.New("is damaged")

// Read opens the remote store, or else the folder, for reading alone. It changes nothing.
func Read(dir string, remote Remote) (*Store, error) {
	if remote.URL == "" {
		return &Store{shelf: folder(dir)}, nil
	}
	shelf, err := remote.shelf(stallTimeout)
	return &Store{shelf: shelf}, err
}

// OpenInUse opens a blob that must be there, with that size.
func (s *Store) OpenInUse(blob wire.Stored) (io.ReadCloser, error) {
	body, size, err := s.shelf.open(blob.Hash)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("the blob %s %w: it is missing", blob.Hash, ErrDamaged)
	case err != nil:
		return nil, fmt.Errorf("the blob %s: %w", blob.Hash, err)
	case size != blob.Size:
		return nil, errors.Join(fmt.Errorf("the blob %s %w: it has %d bytes, and should have %d", blob.Hash, ErrDamaged, size, blob.Size), body.Close())
	}
	return body, nil
}

// Verify reads a blob whole, and shows its bytes to progress.
func (s *Store) Verify(blob wire.Stored, progress io.Writer) error {
	body, err := s.OpenInUse(blob)
	if err != nil {
		return err
	}
	defer body.Close()
	hash := sha256.New()
	if _, err := io.Copy(io.MultiWriter(hash, progress), body); err != nil {
		return fmt.Errorf("the blob %s: %w", blob.Hash, err)
	}
	if found := wire.Digest(hash.Sum(nil)); found != blob.Hash {
		return fmt.Errorf("the blob %s %w: its bytes hash to %s", blob.Hash, ErrDamaged, found)
	}
	return nil
}

// EachLocal visits the blobs of a folder. It does not list a remote shelf.
func (s *Store) EachLocal(visit func(wire.Digest) error) error {
	dir, local := s.shelf.(folder)
	if !local {
		return nil
	}
	return filepath.WalkDir(string(dir), func(path string, entry fs.DirEntry, err error) error {
		var hash wire.Digest
		if err == nil && hash.UnmarshalText([]byte(entry.Name())) == nil && path == dir.path(hash) {
			return visit(hash)
		}
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) && entry != nil && entry.Name() == "lost+found" {
			return nil
		}
		return err
	})
}
