// Package bench measures whole trades over HTTP. One generator drives this
// server and the baseline in turn, so that both meet the same load on the same machine.
package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"time"

	"pact/engine"
	"pact/loadtest/child"
)

const maxPairs = 10_000

// Load is the work of one run.
type Load struct {
	Pairs      int           `json:"pairs"`
	For        time.Duration `json:"-"`
	FreshKeys  bool          `json:"freshKeys"`
	TermsBytes int           `json:"termsBytes"`
	// Rate is in trades per second; at 0 each pair trades as fast as it can. The
	// time that a trade waits for a free pair is added to each of its writes.
	Rate float64 `json:"rate,omitzero"`
	// Polls is the number of long polls that stay parked during the run.
	Polls int `json:"polls,omitzero"`
}

func (l Load) check() error {
	switch {
	case l.Pairs < 1 || l.Pairs > maxPairs:
		return fmt.Errorf("--pairs must be between 1 and %d", maxPairs)
	case l.For <= 0:
		return errors.New("--for must be a positive duration, such as 10s")
	case l.TermsBytes < minTermsBytes || l.TermsBytes > engine.MaxTermsBytes:
		return fmt.Errorf("--terms-bytes must be between %d and %d", minTermsBytes, engine.MaxTermsBytes)
	case l.Rate < 0 || math.IsNaN(l.Rate) || math.IsInf(l.Rate, 0):
		return errors.New("--rate must be a positive number of trades per second")
	}
	return nil
}

// Target is a server to measure.
type Target struct {
	name string
	run  func(context.Context, Load) (Figures, error)
}

// Running is a server that is already up. Its CPU time cannot be seen.
func Running(url string) Target {
	return Target{"pact", func(ctx context.Context, load Load) (Figures, error) {
		return measure(ctx, url, func() (time.Duration, error) { return 0, nil }, load)
	}}
}

// Pact is this server, started anew from executable for each run.
func Pact(executable string) Target {
	start := func(ctx context.Context, program, dataDir string) (*child.Server, error) {
		return child.Pact(ctx, program, dataDir)
	}
	return started("pact", start, executable)
}

// Baseline is the Node.js server in dir, started anew for each run.
func Baseline(dir string) Target { return started("baseline", child.Baseline, dir) }

func started(name string, start func(ctx context.Context, program, dataDir string) (*child.Server, error), program string) Target {
	return Target{name, func(ctx context.Context, load Load) (Figures, error) {
		dataDir, err := os.MkdirTemp("", "pact-bench-")
		if err != nil {
			return Figures{}, err
		}
		defer os.RemoveAll(dataDir)
		server, err := start(ctx, program, dataDir)
		if err != nil {
			return Figures{}, err
		}
		figures, err := measure(ctx, server.URL, server.CPUTime, load)
		if log := server.Kill(); err != nil && ctx.Err() == nil {
			err = fmt.Errorf("%w\nthe server's log ends:\n%s", err, log)
		}
		return figures, err
	}}
}

// Plan is a whole benchmark.
type Plan struct {
	Load     Load
	Runs     int
	Pact     Target
	Baseline *Target // optional
}

// Run alternates between the servers, so that a change in the machine's speed
// falls on both. It writes a line to progress after each run.
func (p Plan) Run(ctx context.Context, progress io.Writer) (*Report, error) {
	if err := p.Load.check(); err != nil {
		return nil, err
	}
	if p.Runs < 1 {
		return nil, errors.New("--runs must be at least 1")
	}
	targets := []Target{p.Pact}
	if p.Baseline != nil {
		targets = append(targets, *p.Baseline)
	}
	runs := make([][]Figures, len(targets))
	for run := 1; run <= p.Runs; run++ {
		for i, target := range targets {
			figures, err := target.run(ctx, p.Load)
			if err != nil {
				return nil, fmt.Errorf("%s, run %d: %w", target.name, run, err)
			}
			runs[i] = append(runs[i], figures)
			fmt.Fprintf(progress, "run %d of %d: %-8s %6.0f trades/s\n", run, p.Runs, target.name, figures.TradesPerSecond)
		}
	}
	report := &Report{Load: p.Load, Seconds: p.Load.For.Seconds(), Pact: summarize(runs[0])}
	if p.Baseline != nil {
		report.Baseline = new(summarize(runs[1]))
		report.Ratio = report.Pact.Median.TradesPerSecond / report.Baseline.Median.TradesPerSecond
	}
	return report, nil
}
