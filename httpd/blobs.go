package httpd

import (
	"cmp"
	"fmt"
	"path/filepath"

	"pact/persistence"
	"pact/persistence/blobs"
)

// OpenBlobs opens the blob store that the settings name. The caller must hold the store's lock, since unfinished uploads are cleared.
func (s *Settings) OpenBlobs() (store *blobs.Store, err error) {
	if s.RemoteBlobs.URL == "" {
		store, err = blobs.OpenLocal(s.blobDir())
	} else {
		store, err = blobs.OpenRemote(s.blobDir(), s.RemoteBlobs)
	}
	if err != nil {
		return nil, fmt.Errorf("open the blob store: %w", err)
	}
	return store, nil
}

func (s *Settings) blobDir() string { return cmp.Or(s.BlobDir, filepath.Join(s.DataDir, "blobs")) }

func (s *Settings) blobPlace() string {
	return cmp.Or(s.RemoteBlobs.URL, s.BlobDir, "the data folder's blobs/")
}

// startBlobs opens the blob store, and refuses one that lacks what the last one held.
func (s *Server) startBlobs(uses persistence.BlobUses) (*blobs.Store, error) {
	store, err := s.settings.OpenBlobs()
	if err != nil {
		return nil, err
	}
	if err := store.Adopt(uses, s.settings.blobPlace()); err != nil {
		return nil, err
	}
	faults := s.metrics.NewCounter("pact_blob_errors_total")
	store.OnFault = func(err error) {
		faults.Inc()
		s.settings.Log.Error("the blob store failed", "error", err)
	}
	return store, nil
}
