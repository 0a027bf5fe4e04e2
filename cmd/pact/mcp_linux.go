package main

import (
	"os"
	"syscall"

	"github.com/prometheus/procfs"
)

// releaseStartupCode takes the binary's code out of the process; what is needed returns from the kernel's cache.
// Every package's initialisation has paged some in, and an MCP server never runs most of those packages again.
// Only code is released, since other read-only pages may hold relocations.
func releaseStartupCode() error {
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	self, err := procfs.Self()
	if err != nil {
		return err
	}
	mappings, err := self.ProcMaps()
	for _, m := range mappings {
		if m.Pathname == executable && m.Perms.Execute && !m.Perms.Write {
			if _, _, errno := syscall.Syscall(syscall.SYS_MADVISE, m.StartAddr, m.EndAddr-m.StartAddr, syscall.MADV_DONTNEED); errno != 0 {
				return errno
			}
		}
	}
	return err
}
