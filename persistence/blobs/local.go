package blobs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"pact/engine/wire"
	"pact/persistence/disk"
)

// folder is a shelf on the local disk.
type folder string

// nameOf is the same on every shelf, so that any tool can copy one to another.
func nameOf(hash wire.Digest) string {
	name := hash.String()
	return name[:2] + "/" + name
}

func (f folder) path(hash wire.Digest) string { return filepath.Join(string(f), nameOf(hash)) }

func (f folder) put(blob wire.Stored, file *os.File) error {
	path := f.path(blob.Hash)
	if err := errors.Join(file.Sync(), os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	return disk.SyncDirs(filepath.Dir(path), string(f))
}

func (f folder) open(hash wire.Digest) (io.ReadCloser, int64, error) {
	file, err := os.Open(f.path(hash))
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	return file, info.Size(), nil
}

func (f folder) remove(hash wire.Digest) error {
	path := f.path(hash)
	err := os.Remove(path)
	if err == nil {
		err = disk.SyncDirs(filepath.Dir(path))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
