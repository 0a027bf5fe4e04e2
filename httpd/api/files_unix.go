//go:build unix

package api

import (
	"math"
	"syscall"
)

// fileLimit is how many files the process may have open. Go has raised it as far as it can.
func fileLimit() int {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // fails only on bad arguments
	return int(min(limit.Cur, math.MaxInt32))
}
