package supervise

import (
	"sync/atomic"
	"time"
)

// Ticker is an actor that does one piece of work again and again.
type Ticker struct {
	mailbox  Mailbox[tick]
	stopping atomic.Bool
}

type tick struct{}

// Every runs work at once, and again each time that interval has passed since
// it ended. Long work should give up when stopping says so.
func (s *Supervisor) Every(interval time.Duration, work func(stopping func() bool) error) *Ticker {
	t := &Ticker{}
	t.mailbox = Spawn(s, func(tick) {
		if t.stopping.Load() {
			return
		}
		if err := s.Guard(func() error { return work(t.stopping.Load) }); err != nil {
			s.Log.Error("periodic work failed", "kind", s.kind, "error", err)
		}
		time.AfterFunc(interval, func() { t.mailbox.Send(tick{}) })
	})
	t.mailbox.Send(tick{})
	return t
}

// Stop waits for the work in hand, and starts no more.
func (t *Ticker) Stop() {
	t.stopping.Store(true)
	<-t.mailbox.Stop()
}
