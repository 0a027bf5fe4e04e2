package mcp

import (
	"context"
	"fmt"
	"time"
)

const (
	maxMessageBytes = 1 << 20
	maxCalls        = 256 // at once
	maxCallTime     = 10 * time.Minute
)

var errBusy = fmt.Errorf("%d calls are under way, which is the limit; nothing was done, so try again shortly", maxCalls)

// slots bounds what is under way at once.
type slots chan struct{}

func (s slots) take() bool {
	select {
	case s <- struct{}{}:
		return true
	default:
		return false
	}
}

func (s slots) release() { <-s }

type callerKey struct{}

// withCaller lets boundCall see ctx end. The library hands a context's values on to a tool, but not its end.
func withCaller(ctx context.Context) context.Context { return context.WithValue(ctx, callerKey{}, ctx) }

// boundCall ends a call when its caller has gone, or after maxCallTime.
func boundCall(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, maxCallTime)
	caller, known := ctx.Value(callerKey{}).(context.Context)
	if !known {
		return ctx, cancel
	}
	forget := context.AfterFunc(caller, cancel)
	return ctx, func() { forget(); cancel() }
}
