//go:build !linux

package badgerstore

func (s *Store) releaseTables() error { return nil }

func keepLogPagesSmall() error { return nil }
