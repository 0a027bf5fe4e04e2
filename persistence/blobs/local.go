// Package blobs keeps uploaded files under their SHA-256.
package blobs

import (
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"path/filepath"

	"pact/engine/wire"
	"pact/persistence/disk"
)

// Local keeps blobs in a folder.
type Local struct{ dir string }

// OpenLocal opens a folder of blobs, makes it if there is none, and clears away unfinished uploads.
func OpenLocal(dir string) (*Local, error) {
	l := &Local{dir}
	if err := os.RemoveAll(l.incoming()); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(l.incoming(), 0o700); err != nil {
		return nil, err
	}
	return l, disk.SyncDirs(filepath.Dir(dir))
}

func (l *Local) incoming() string { return filepath.Join(l.dir, "incoming") }

func (l *Local) path(hash wire.Digest) string {
	name := hash.String()
	return filepath.Join(l.dir, name[:2], name)
}

// Open returns a blob and its size.
func (l *Local) Open(hash wire.Digest) (io.ReadCloser, int64, error) {
	file, err := os.Open(l.path(hash))
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	return file, info.Size(), nil
}

// Staged is a blob that has been received, and that no one can read until it is kept.
type Staged struct {
	wire.Stored
	file *os.File
	path string
}

// Stage writes body to disk while it hashes it. The caller must Discard the result, kept or not.
func (l *Local) Stage(body io.Reader) (*Staged, error) {
	file, err := os.CreateTemp(l.incoming(), "")
	if err != nil {
		return nil, err
	}
	staged, hash := &Staged{file: file}, sha256.New()
	if staged.Size, err = io.CopyBuffer(io.MultiWriter(hash, file), body, make([]byte, 128<<10)); err != nil {
		staged.Discard()
		return nil, err
	}
	staged.Hash = wire.Digest(hash.Sum(nil))
	staged.path = l.path(staged.Hash)
	return staged, nil
}

// Keep makes the blob durable under its hash.
func (s *Staged) Keep() error {
	dir := filepath.Dir(s.path)
	if err := errors.Join(s.file.Sync(), os.MkdirAll(dir, 0o700)); err != nil {
		return err
	}
	if err := os.Rename(s.file.Name(), s.path); err != nil {
		return err
	}
	return disk.SyncDirs(dir, filepath.Dir(dir))
}

// Discard frees what Keep has not taken. What it cannot remove goes at the next start.
func (s *Staged) Discard() {
	_ = s.file.Close()
	_ = os.Remove(s.file.Name())
}
