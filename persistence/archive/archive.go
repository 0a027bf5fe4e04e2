// Package archive is the file that a backup makes: a tar in zstd, whose last member seals all the others.
package archive

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"strings"

	"github.com/klauspost/compress/zstd"

	"pact/engine/wire"
)

const (
	sealName   = "seal.sha256"
	windowSize = 1 << 20
	// maxWindowSize lets an archive be packed again by `zstd -19`, and bounds what a bad one can ask for.
	maxWindowSize = 8 << 20
)

// ErrDamaged marks a file that is not as its backup wrote it.
var ErrDamaged = errors.New("the archive is damaged, cut off, or no backup of Pact")

// Put takes one member. The body has just size bytes, and is good until Put returns.
type Put func(name string, size int64, body io.Reader) error

// Bytes puts a member that is in memory.
func (put Put) Bytes(name string, content []byte) error {
	return put(name, int64(len(content)), bytes.NewReader(content))
}

// seal is the SHA-256 of what sha256sum prints for the members, in their order.
type seal struct{ hash.Hash }

func (s seal) add(name string, sum wire.Digest) { fmt.Fprintf(s, "%s  %s\n", sum, name) }

func (s seal) text() []byte { return fmt.Appendf(nil, "%x\n", s.Sum(nil)) }

// Writer writes an archive.
type Writer struct {
	packed *zstd.Encoder
	tar    *tar.Writer
	seal   seal
}

// NewWriter starts an archive, which is whole only after Seal.
func NewWriter(to io.Writer) (*Writer, error) {
	packed, err := zstd.NewWriter(to, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(windowSize))
	return &Writer{packed, tar.NewWriter(packed), seal{sha256.New()}}, err
}

// Add writes a member, and returns its hash.
func (w *Writer) Add(name string, size int64, body io.Reader) (wire.Digest, error) {
	hash := sha256.New()
	err := Into(w.tar)(name, size, io.TeeReader(body, hash))
	sum := wire.Digest(hash.Sum(nil))
	w.seal.add(name, sum)
	return sum, err
}

// Seal ends the archive.
func (w *Writer) Seal() error {
	return errors.Join(Into(w.tar).Bytes(sealName, w.seal.text()), w.tar.Close(), w.packed.Close())
}

// Into returns a Put that writes to a plain tar.
func Into(to *tar.Writer) Put {
	buffer := make([]byte, 128<<10)
	return func(name string, size int64, body io.Reader) error {
		if err := to.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600}); err != nil {
			return err
		}
		if _, err := io.CopyBuffer(to, struct{ io.Reader }{body}, buffer); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return to.Flush() // fails if the body was short
	}
}

// Each gives put the members of a plain tar.
func Each(from io.Reader, put Put) error {
	for members := tar.NewReader(from); ; {
		header, err := members.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case header.Typeflag != tar.TypeReg || !fs.ValidPath(header.Name) || strings.ContainsAny(header.Name, "\\\n"):
			return fmt.Errorf("the member %q is no plain file within the data folder", header.Name)
		}
		if err := put(header.Name, header.Size, members); err != nil {
			return err
		}
	}
}

// Read gives put the members of an archive. Nothing that put has seen can be trusted unless Read returns nil.
func Read(from io.Reader, put Put) error {
	packed, err := zstd.NewReader(from, zstd.WithDecoderMaxWindow(maxWindowSize))
	if err != nil {
		return err
	}
	defer packed.Close()
	var refused error
	sealed, sum := false, seal{sha256.New()}
	err = Each(packed, func(name string, size int64, body io.Reader) error {
		if sealed {
			return errors.New("a member follows the seal")
		}
		if sealed = name == sealName; sealed {
			if text, err := io.ReadAll(io.LimitReader(body, 128)); err != nil || !bytes.Equal(text, sum.text()) {
				return errors.Join(errors.New("its members do not match its seal"), err)
			}
			return nil
		}
		hash := sha256.New()
		member := &watched{Reader: io.TeeReader(body, hash)}
		if refused = put(name, size, member); member.failure != nil {
			refused = nil
			return member.failure
		} else if refused != nil {
			return refused
		}
		_, err := io.Copy(io.Discard, member)
		sum.add(name, wire.Digest(hash.Sum(nil)))
		return err
	})
	if err == nil {
		_, err = io.Copy(io.Discard, packed) // up to the frame's checksum
	}
	switch {
	case refused != nil:
		return refused
	case err != nil:
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	case !sealed:
		return fmt.Errorf("%w: it has no seal", ErrDamaged)
	}
	return nil
}

// watched remembers why a read failed, so that the archive's faults are told from those of whoever reads it.
type watched struct {
	io.Reader
	failure error
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		w.failure = err
	}
	return n, err
}
