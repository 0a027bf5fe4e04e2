// Package supervise runs actors so that a panic harms only the work at hand.
// Left to itself, hollywood ends the process at an actor's fourth panic.
package supervise

import (
	"fmt"
	"log/slog"
	"runtime/debug"
	"strconv"
	"sync/atomic"

	"github.com/VictoriaMetrics/metrics"
	"github.com/anthdm/hollywood/actor"
)

// inboxSlots is only where an inbox starts. The default would make an idle actor cost 28 KB.
const inboxSlots = 4

// System is what all actors of one server share.
type System struct {
	Log     *slog.Logger
	Metrics *metrics.Set
	engine  *actor.Engine
	spawned atomic.Uint64
}

// NewSystem starts an actor engine.
func NewSystem(log *slog.Logger, set *metrics.Set) (*System, error) {
	engine, err := actor.NewEngine(actor.NewEngineConfig())
	return &System{Log: log, Metrics: set, engine: engine}, err
}

// Supervisor watches over one kind of actor.
type Supervisor struct {
	*System
	kind     string
	restarts *metrics.Counter
}

// Supervisor returns the supervisor of a kind.
func (s *System) Supervisor(kind string) *Supervisor {
	return &Supervisor{s, kind, s.Metrics.GetOrCreateCounter(fmt.Sprintf("pact_actor_restarts_total{kind=%q}", kind))}
}

// Panic is a panic that was caught.
type Panic struct{ cause any }

func (p Panic) Error() string { return fmt.Sprintf("panic: %v", p.cause) }

// Guard runs work, and turns a panic into a logged and counted Panic error.
func (s *Supervisor) Guard(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = Panic{cause}
			s.restarts.Inc()
			s.Log.Error("an actor panicked", "kind", s.kind, "error", err, "stack", string(debug.Stack()))
		}
	}()
	return work()
}

// Mailbox sends messages of one type to an actor. It never blocks and has no
// bound, so a sender must admit work first.
type Mailbox[M any] struct {
	engine *actor.Engine
	pid    *actor.PID
}

// Spawn starts an actor that handles its messages one at a time.
func Spawn[M any](s *Supervisor, receive func(M)) Mailbox[M] {
	// A name is never used again, since hollywood frees it before the actor has stopped.
	name := strconv.FormatUint(s.spawned.Add(1), 36)
	pid := s.engine.SpawnFunc(func(c *actor.Context) {
		if message, ok := c.Message().(M); ok {
			_ = s.Guard(func() error { // logged and counted there
				receive(message)
				return nil
			})
		}
	}, s.kind, actor.WithID(name), actor.WithInboxSize(inboxSlots))
	return Mailbox[M]{s.engine, pid}
}

// Send queues a message. One for a stopped actor is dropped.
func (m Mailbox[M]) Send(message M) { m.engine.Send(m.pid, message) }

// Stop ends the actor behind the messages that are queued, and drops later ones.
// The channel closes when it has ended. Call it once.
func (m Mailbox[M]) Stop() <-chan struct{} { return m.engine.Stop(m.pid).Done() }
