package bench

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"
)

const (
	maxWarmUp    = 2 * time.Second
	maxBacklog   = time.Second // of load whose payouts may still be pending when it stops
	drainTimeout = 30 * time.Second
)

// cpuMeter reads the CPU time that a server has used.
type cpuMeter func() (time.Duration, error)

// generator puts one load on one server.
type generator struct {
	load   Load
	pairs  []*pair
	health *connection
}

// measure warms the server up, then times the load and the payouts that it leaves behind.
func measure(ctx context.Context, server string, cpuTime cpuMeter, load Load) (_ Figures, err error) {
	address, err := parseServer(server)
	if err != nil {
		return Figures{}, err
	}
	release, err := park(ctx, address, load.Polls)
	if err != nil {
		return Figures{}, err
	}
	defer func() { err = errors.Join(err, release()) }()
	g := generator{load: load, health: connect(address)}
	defer g.health.close()
	for range load.Pairs {
		p := newPair(connect(address), load)
		defer p.close()
		g.pairs = append(g.pairs, p)
	}
	if _, err := g.trade(ctx, min(load.For/5, maxWarmUp)); err != nil {
		return Figures{}, err
	}
	if _, err := g.drain(ctx); err != nil {
		return Figures{}, err
	}

	cpuBefore, err := cpuTime()
	if err != nil {
		return Figures{}, err
	}
	start := time.Now()
	writes, err := g.trade(ctx, load.For)
	if err != nil {
		return Figures{}, err
	}
	backlog, err := g.drain(ctx)
	if err != nil {
		return Figures{}, err
	}
	elapsed := time.Since(start)
	cpuAfter, err := cpuTime()
	if err != nil {
		return Figures{}, err
	}

	trades := len(writes) / writesPerTrade
	if trades == 0 {
		return Figures{}, fmt.Errorf("no trade began within %s: run for longer", load.For)
	}
	rate := float64(trades) / elapsed.Seconds()
	if allowed := payoutsPerTrade * (load.Pairs + int(rate*maxBacklog.Seconds())); backlog > allowed {
		return Figures{}, fmt.Errorf("payouts piled up: %d were pending when the load stopped, over the limit of %d", backlog, allowed)
	}
	slices.Sort(writes)
	return Figures{
		Trades:          trades,
		TradesPerSecond: rate,
		CPUMicros:       (cpuAfter - cpuBefore).Seconds() * 1e6 / float64(trades),
		WriteP50Millis:  percentile(writes, 50).Seconds() * 1e3,
		WriteP99Millis:  percentile(writes, 99).Seconds() * 1e3,
		PendingPayouts:  backlog,
	}, nil
}

// trade starts trades for that long, lets them finish, and returns the latency of every write.
func (g *generator) trade(ctx context.Context, length time.Duration) ([]time.Duration, error) {
	group, ctx := errgroup.WithContext(ctx)
	s := schedule{start: time.Now(), length: length, rate: g.load.Rate}
	for _, p := range g.pairs {
		p.writes = p.writes[:0]
		group.Go(func() error {
			for {
				var more bool
				if p.queued, more = s.next(ctx); !more {
					return ctx.Err()
				}
				if err := p.trade(); err != nil {
					return err
				}
			}
		})
	}
	err := group.Wait()
	var writes []time.Duration
	for _, p := range g.pairs {
		writes = append(writes, p.writes...)
	}
	return writes, err
}

// drain waits until no payout is pending, and returns how many were at first.
// The baseline pays within the cosign and reports none.
func (g *generator) drain(ctx context.Context) (backlog int, err error) {
	giveUp := time.Now().Add(drainTimeout)
	for ctx.Err() == nil {
		answer, err := g.health.get("/health")
		if err != nil {
			return 0, err
		}
		var health struct {
			Pending struct {
				Payouts int `json:"payouts"`
			} `json:"pending"`
		}
		if err := json.Unmarshal(answer, &health); err != nil {
			return 0, fmt.Errorf("reading /health: %w", err)
		}
		backlog = max(backlog, health.Pending.Payouts)
		if health.Pending.Payouts == 0 {
			return backlog, nil
		}
		if time.Now().After(giveUp) {
			return 0, fmt.Errorf("%d payouts are still pending %s after the load stopped", health.Pending.Payouts, drainTimeout)
		}
		sleep(ctx, 2*time.Millisecond)
	}
	return 0, ctx.Err()
}

// schedule says when trades begin: back to back, or at a fixed rate whatever the server does.
type schedule struct {
	start  time.Time
	length time.Duration
	rate   float64
	taken  atomic.Int64
}

// next waits until a trade is due. If one was due already, queued says for how long.
func (s *schedule) next(ctx context.Context) (queued time.Duration, more bool) {
	if s.rate == 0 {
		return 0, ctx.Err() == nil && time.Since(s.start) < s.length
	}
	dueSeconds := float64(s.taken.Add(1)-1) / s.rate
	if dueSeconds >= s.length.Seconds() {
		sleep(ctx, s.length-time.Since(s.start)) // so that a slow rate is counted over the whole run
		return 0, false
	}
	late := time.Since(s.start) - time.Duration(dueSeconds*float64(time.Second))
	sleep(ctx, -late)
	return max(late, 0), ctx.Err() == nil
}

func sleep(ctx context.Context, length time.Duration) {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
}

// percentile picks by nearest rank.
func percentile(sorted []time.Duration, percent float64) time.Duration {
	return sorted[int(math.Ceil(float64(len(sorted))*percent/100))-1]
}
