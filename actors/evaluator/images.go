package evaluator

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"pact/actors/supervise"
	"pact/engine"
	"pact/sandbox"
)

const (
	refreshEvery   = 5 * time.Second
	refreshTimeout = 10 * time.Second
	// firstAnswerWait bounds how long a sandbox that hangs can hold up a start.
	firstAnswerWait = time.Second
)

type builds = map[engine.Image]engine.ImageID

// Images remembers which images a sandbox has, so that no request waits for it. The zero value has none.
type Images struct{ latest atomic.Pointer[builds] }

// Now returns the sandbox's last answer. One that is out of reach has no images: no pact should come to depend on it.
func (i *Images) Now() map[engine.Image]engine.ImageID {
	if latest := i.latest.Load(); latest != nil {
		return *latest
	}
	return nil
}

// Watch keeps asking the runner. It returns with the first answer, or after firstAnswerWait.
func (i *Images) Watch(system *supervise.System, runner sandbox.Runner) (stop func()) {
	watching, cancel := context.WithCancel(context.Background())
	answered := make(chan struct{})
	answer := sync.OnceFunc(func() { close(answered) })
	ticker := system.Supervisor("images").Every(refreshEvery, func(func() bool) error {
		defer answer()
		ctx, done := context.WithTimeout(watching, refreshTimeout)
		defer done()
		found, err := runner.Images(ctx)
		if err != nil {
			found = nil
		}
		switch old := i.latest.Swap(&found); {
		case watching.Err() != nil || old != nil && maps.Equal(*old, found):
		case len(found) == 0:
			system.Log.Warn("the sandbox offers no image, so pacts with checks are refused", "error", err)
		default:
			system.Log.Info("the sandbox is ready", "images", found)
		}
		return nil
	})
	select {
	case <-answered:
	case <-time.After(firstAnswerWait):
	}
	return func() {
		cancel()
		ticker.Stop()
	}
}
