package mcp

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// folder is all of the disk that tools reach.
type folder struct {
	root         *os.Root
	identityFile string
}

func newFolder(path, identityFile string) (*folder, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, fmt.Errorf("cannot use the folder: %w", err)
	}
	root, err := os.OpenRoot(path)
	if err != nil {
		return nil, fmt.Errorf("cannot use the folder: %w", err)
	}
	return &folder{root, identityFile}, nil
}

// admit goes by the file and not by its name, so no link leads to the identity.
func (f *folder) admit(path string, info fs.FileInfo) error {
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%q is not a regular file", path)
	}
	if identity, err := os.Stat(f.identityFile); err == nil && os.SameFile(identity, info) {
		return fmt.Errorf("%q is the agent's secret key, which no tool reads or replaces", path)
	}
	return nil
}

func checkLocal(path string) error {
	if !filepath.IsLocal(path) {
		return fmt.Errorf("the path %q must be relative to the folder, and stay inside it", path)
	}
	return nil
}

func (f *folder) open(path string) (*os.File, error) {
	if err := checkLocal(path); err != nil {
		return nil, err
	}
	// Opening a pipe would block, so the name is looked at first. What was opened is what counts.
	info, err := f.root.Stat(path)
	if err == nil {
		err = f.admit(path, info)
	}
	if err != nil {
		return nil, err
	}
	file, err := f.root.Open(path)
	if err != nil {
		return nil, err
	}
	if opened, err := file.Stat(); err != nil || !os.SameFile(info, opened) {
		return nil, errors.Join(fmt.Errorf("%q changed while it was opened", path), file.Close())
	}
	return file, nil
}

// save gives a file its name only once write has succeeded.
func (f *folder) save(path string, overwrite bool, write func(io.Writer) error) error {
	if err := checkLocal(path); err != nil {
		return err
	}
	path = filepath.Clean(path)
	name := f.root.Link // which never replaces
	if present, err := f.root.Lstat(path); err == nil {
		if err := f.admit(path, present); err != nil {
			return err
		}
		if !overwrite {
			return fmt.Errorf("%q already exists; choose another path, or set overwrite", path)
		}
		name = f.root.Rename
	}
	if err := f.root.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draftPath := filepath.Join(filepath.Dir(path), ".pact-download-"+rand.Text())
	draft, err := f.root.OpenFile(draftPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer f.root.Remove(draftPath) //nolint:errcheck // after a rename it is gone
	if err := cmp.Or(write(draft), draft.Close()); err != nil {
		return err
	}
	return name(draftPath, path)
}
