// Package pressure holds the tests that press the built binary with stalled clients, crowds of
// connections and the largest input, and watch its memory. They need Linux and the build tag crash.
package pressure
