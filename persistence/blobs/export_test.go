package blobs

import "time"

// OpenImpatient is OpenRemote with another stallTimeout.
func OpenImpatient(dir string, remote Remote, stall time.Duration) (*Store, error) {
	shelf, err := remote.shelf(stall)
	if err != nil {
		return nil, err
	}
	return open(dir, shelf)
}
