package httpd

import (
	"cmp"
	"fmt"
	"path/filepath"

	"pact/persistence/blobs"
)

// OpenBlobs opens the blob store that the settings name. The caller must hold the store's lock, since unfinished uploads are cleared.
func (s *Settings) OpenBlobs() (*blobs.Store, error) {
	store, err := blobs.OpenLocal(s.blobDir())
	if err != nil {
		return nil, fmt.Errorf("open the blob store: %w", err)
	}
	return store, nil
}

func (s *Settings) blobDir() string { return cmp.Or(s.BlobDir, filepath.Join(s.DataDir, "blobs")) }
