package blobs

import (
	"io"

	"pact/engine/refusal"
)

var errUnavailable = refusal.New(refusal.Unavailable, "the server's blob store has failed; send the same bytes again later")

// fault reads as its cause in a log, and reaches a client as errUnavailable.
type fault struct{ error }

func (f fault) Unwrap() []error { return []error{errUnavailable, f.error} }

func (s *Store) fault(err error) error {
	if err == nil {
		return nil
	}
	s.OnFault(err)
	return fault{err}
}

// stagingFile tells the faults of the disk from those of the sender.
type stagingFile struct {
	io.Writer
	store *Store
}

func (f stagingFile) Write(p []byte) (int, error) {
	n, err := f.Writer.Write(p)
	return n, f.store.fault(err)
}

type download struct {
	io.ReadCloser
	store *Store
}

func (d download) Read(p []byte) (int, error) {
	n, err := d.ReadCloser.Read(p)
	if err == io.EOF {
		return n, err
	}
	return n, d.store.fault(err)
}
