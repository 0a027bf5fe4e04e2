//go:build !linux

package disk

// Reserve does nothing: only Linux promises blocks to a sparse file.
func Reserve(string, int64) error { return nil }
