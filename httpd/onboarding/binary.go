package onboarding

import (
	"crypto/sha256"
	"io"
	"os"

	"pact/engine/wire"
)

// Binary is an executable that is held open, so that its bytes stay the same when an upgrade replaces the file.
type Binary struct {
	file *os.File
	size int64
}

// OpenBinary opens the executable at path. It reads nothing yet.
func OpenBinary(path string) (*Binary, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return &Binary{file, info.Size()}, nil
}

// Reader reads the whole executable, whatever other readers do.
func (b *Binary) Reader() *io.SectionReader { return io.NewSectionReader(b.file, 0, b.size) }

// Close lets go of the file.
func (b *Binary) Close() error { return b.file.Close() }

func (b *Binary) sum() (wire.Digest, error) {
	hasher := sha256.New()
	_, err := io.Copy(hasher, b.Reader())
	return wire.Digest(hasher.Sum(nil)), err
}
