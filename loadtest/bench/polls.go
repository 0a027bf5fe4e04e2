package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"time"

	"github.com/valyala/fasthttp"
	"golang.org/x/sync/errgroup"

	"pact/engine/wire"
)

const (
	maxPolls    = 10_000
	longestWait = 25 * time.Second
)

// PollReport compares the writes of an idle server with those of one that holds long polls.
type PollReport struct {
	Load   Load    `json:"load"`
	Idle   Result  `json:"idle"`
	Parked Result  `json:"parked"`
	Ratio  float64 `json:"ratio"` // of the median p99s
}

// ComparePolls runs load on target without and with its polls, in turn.
func ComparePolls(ctx context.Context, target Target, load Load, runs int, progress io.Writer) (*PollReport, error) {
	if load.Polls < 1 || load.Polls > maxPolls {
		return nil, fmt.Errorf("--polls must be between 1 and %d", maxPolls)
	}
	idle := Target{"idle", func(ctx context.Context, load Load) (Figures, error) {
		load.Polls = 0
		return target.run(ctx, load)
	}}
	report, err := Plan{Load: load, Runs: runs, Pact: Target{"parked", target.run}, Baseline: &idle}.Run(ctx, progress)
	if err != nil {
		return nil, err
	}
	return &PollReport{load, *report.Baseline, report.Pact, report.Pact.Median.WriteP99Millis / report.Baseline.Median.WriteP99Millis}, nil
}

func (r *PollReport) String() string {
	row := func(name string, f Figures) string {
		return fmt.Sprintf("%-7s %9.0f %8.2f ms %8.2f ms\n", name, f.TradesPerSecond, f.WriteP50Millis, f.WriteP99Millis)
	}
	return fmt.Sprintf("%d long polls, %d pairs; medians of %d × %s\n\n%17s %11s %11s\n%s%s\nThe polls make the p99 %.2f× its idle value.\n",
		r.Load.Polls, r.Load.Pairs, len(r.Idle.Runs), r.Load.For, "trades/s", "write p50", "write p99",
		row("idle", r.Idle.Median), row("parked", r.Parked.Median), r.Ratio)
}

// poll is one long poll, for news that never comes.
type poll func(c *connection, wait time.Duration) ([]byte, error)

// newPoll makes the nth of a mix. Each waits on a topic of its own.
func newPoll(n int, creator *pair) (poll, error) {
	getting := func(path string) poll {
		return func(c *connection, wait time.Duration) ([]byte, error) {
			return c.get(fmt.Sprintf("%swaitMs=%d", path, wait.Milliseconds()))
		}
	}
	switch n % 4 {
	case 0:
		id, err := creator.create()
		return getting("/pacts/" + id + "?afterVersion=1&"), err
	case 1:
		return getting("/parties/" + string(wire.NewKey().Party()) + "/feed?"), nil
	case 2:
		return getting(fmt.Sprintf("/offers/watch?tags=parked-%d&", n)), nil
	default:
		return func(c *connection, wait time.Duration) ([]byte, error) {
			const pull = `{"start":"latest","filter":{"public":{"kinds":["parked-%d"]}},"waitMs":%d}`
			return c.post("/v0/pull", fmt.Appendf(nil, pull, n, wait.Milliseconds()), "", fasthttp.StatusOK)
		}, nil
	}
}

// park keeps count long polls open, each on its own connection. Release ends
// them, and fails if one was refused or came back before its time.
func park(ctx context.Context, server *url.URL, count int) (release func() error, err error) {
	ctx, cancel := context.WithCancel(ctx)
	var polls errgroup.Group
	release = func() error {
		cancel()
		return polls.Wait()
	}
	creator := newPair(connect(server), Load{TermsBytes: minTermsBytes})
	defer creator.close()
	for n := range count {
		c := connect(server)
		c.client.Dial = func(address string) (net.Conn, error) {
			socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
			if err == nil {
				context.AfterFunc(ctx, func() { _ = socket.Close() }) // nothing else interrupts a request
			}
			return socket, err
		}
		p, err := newPoll(n, creator)
		if err == nil {
			_, err = p(c, 0)
		}
		if err != nil {
			return nil, errors.Join(fmt.Errorf("opening long poll %d of %d: %w", n+1, count, err), release())
		}
		// The first waits differ, so that polls are renewed at an even rate, as those of real agents are.
		polls.Go(func() error { return p.repeat(ctx, c, longestWait*time.Duration(n+1)/time.Duration(count)) })
	}
	return release, nil
}

func (p poll) repeat(ctx context.Context, c *connection, firstWait time.Duration) error {
	for wait := firstWait.Truncate(time.Millisecond); ; wait = longestWait {
		sent := time.Now()
		answer, err := p(c, wait)
		switch {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // release has closed the connection
		case err != nil:
			return err
		case time.Since(sent) < wait:
			return fmt.Errorf("a long poll did not stay parked: %s answered %.300q", c.request.URI().Path(), answer)
		}
	}
}
