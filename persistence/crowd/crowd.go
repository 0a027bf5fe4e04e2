// Package crowd lets a worker that serves callers in batches get a full one without ever waiting on a timer.
package crowd

import "runtime"

// maxYields bounds how long a steady trickle of arrivals can hold up the first.
const maxYields = 8

// Gather gives way to the goroutines that are ready to run, for as long as that
// brings more callers. On an idle server it returns at once.
func Gather(waiting func() int) {
	for yields, before := 0, -1; yields < maxYields && waiting() != before; yields++ {
		before = waiting()
		runtime.Gosched()
	}
}
