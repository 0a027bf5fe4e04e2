package scale

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"pact/loadtest/bench"
	"pact/loadtest/child"
)

const repeats = 3

// onEmptyStore lends use a new server, and a scratch folder, on the disk of the large store.
func (r *run) onEmptyStore(ctx context.Context, use func(server *child.Server, scratch string) error) error {
	scratch, err := os.MkdirTemp(r.dir, "scratch-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	server, err := child.Pact(ctx, r.Executable, filepath.Join(scratch, "data"))
	if err != nil {
		return err
	}
	defer server.Kill()
	return use(server, scratch)
}

// trade runs the trade benchmark once. Its pacts all end, so the count of open ones stays.
func trade(ctx context.Context, server *child.Server, length time.Duration) (perSecond float64, err error) {
	plan := bench.Plan{Load: bench.Load{Pairs: 100, For: length, TermsBytes: 128}, Runs: 1, Pact: bench.Running(server.URL)}
	report, err := plan.Run(ctx, io.Discard)
	if err != nil {
		return 0, err
	}
	return report.Pact.Median.TradesPerSecond, nil
}

// trades makes one long run on each store. A large store compacts in rare bursts, which short runs would miss.
func (r *run) trades(ctx context.Context) error {
	return r.onEmptyStore(ctx, func(server *child.Server, _ string) error {
		empty, err := trade(ctx, server, r.TradeFor)
		if err != nil {
			return err
		}
		server.Kill()
		large, err := trade(ctx, r.server, r.TradeFor)
		r.note("this store", large, "trades/s")
		r.note("an empty store", empty, "trades/s")
		r.note("ratio", large/empty, "×")
		return err
	})
}

// settle waits until the server has done the work that an earlier load left it.
func (r *run) settle(ctx context.Context) error {
	const look = 200 * time.Millisecond
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for before := -look; ctx.Err() == nil; time.Sleep(look) {
		used, err := r.server.CPUTime()
		if err != nil || used-before <= look/20 {
			return err
		}
		before = used
	}
	return fmt.Errorf("the server did not come to rest: %w", ctx.Err())
}

func (r *run) memory(ctx context.Context) error {
	if err := r.noteIdle(ctx, "resident when idle, after the load"); err != nil {
		return err
	}
	r.server.Stop()
	if _, err := r.start(ctx); err != nil {
		return err
	}
	return r.noteIdle(ctx, "resident when idle, after a restart")
}

func (r *run) noteIdle(ctx context.Context, name string) error {
	select {
	case <-time.After(r.Rest):
	case <-ctx.Done():
		return ctx.Err()
	}
	resident, err := r.server.Resident()
	r.noteBytes(name, int64(resident))
	return err
}

// starts ends the server just after a load, when a start has most to recover.
func (r *run) starts(ctx context.Context) error {
	for _, end := range []struct {
		name string
		do   func(*child.Server) string
	}{{"a clean stop", (*child.Server).Stop}, {"kill -9", (*child.Server).Kill}} {
		var worst time.Duration
		for i := range repeats {
			if _, err := trade(ctx, r.server, r.TradeFor*time.Duration(i+1)/30); err != nil {
				return err
			}
			end.do(r.server)
			took, err := r.start(ctx)
			if err != nil {
				return err
			}
			worst = max(worst, took)
		}
		r.noteTime("to the first page after "+end.name+", worst", worst)
	}
	return nil
}

// start serves the large store anew, and times that up to its first page of pacts.
func (r *run) start(ctx context.Context) (time.Duration, error) {
	began := time.Now()
	server, err := child.Pact(ctx, r.Executable, r.dir)
	if err != nil {
		return 0, err
	}
	r.server = server
	err = r.each(ctx, 1, func(c bench.Caller, _ int) error {
		_, err := c.Get("/pacts")
		return err
	})
	return time.Since(began), err
}
