package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"pact/client/cli"
	"pact/loadtest/bench"
)

type loadCmd struct {
	Bench   benchCmd   `cmd:"" help:"Measure whole trades over HTTP, on the mock rail." example:"pact load bench --for 5s --baseline loadtest/baseline"`
	Polls   pollsCmd   `cmd:"" help:"Measure what parked long polls do to the latency of writes." example:"pact load polls --polls 5000"`
	Society societyCmd `cmd:"" help:"Let honest agents and cheats trade, and audit the result." example:"pact load society --agents 100 --for 30s --report society.html"`

	Overload overloadCmd `cmd:"" help:"Offer a server many times what it can take, and see what it does." example:"pact load overload --for 3s"`
	Scale    scaleCmd    `cmd:"" help:"Measure a server that stores a million open pacts." example:"pact load scale --pacts 100000 --only pages,start"`
}

type benchCmd struct {
	Pairs      int           `default:"100" help:"Pairs of agents that trade at once, each on its own connection."`
	For        time.Duration `default:"10s" help:"Length of a run, after a short warm-up."`
	Runs       int           `default:"3" help:"Runs per server. The report gives their medians."`
	Baseline   string        `placeholder:"DIR" help:"Also measure the Node.js baseline in this folder, in turn."`
	Server     string        `placeholder:"URL" help:"Drive this server instead of starting one. It needs PACT_RATE_LIMIT=off, and keeps the pacts."`
	FreshKeys  bool          `help:"Use new keys for every pact."`
	TermsBytes int           `default:"128" help:"Size of each pact's terms."`
	Rate       float64       `placeholder:"N" help:"Start this many trades a second, and count the wait for a free pair as latency."`
	JSON       bool          `help:"Print the report as JSON, with every run."`
}

func (*benchCmd) Help() string {
	return "A trade is 11 requests, 5 of them durable writes. Each run starts a server on a new folder under $TMPDIR, " +
		"which should be on a real disk, and lasts until the last payout is paid."
}

func (c *benchCmd) Run(ctx context.Context, s *cli.Session) error {
	plan := bench.Plan{
		Load: bench.Load{Pairs: c.Pairs, For: c.For, FreshKeys: c.FreshKeys, TermsBytes: c.TermsBytes, Rate: c.Rate},
		Runs: c.Runs,
		Pact: bench.Running(c.Server),
	}
	if c.Server == "" {
		executable, err := os.Executable()
		if err != nil {
			return err
		}
		plan.Pact = bench.Pact(executable)
	}
	if c.Baseline != "" {
		plan.Baseline = new(bench.Baseline(c.Baseline))
	}
	report, err := plan.Run(ctx, s.Stderr)
	if err != nil {
		return err
	}
	return printReport(s, report, c.JSON)
}

func printReport(s *cli.Session, report fmt.Stringer, asJSON bool) error {
	if asJSON {
		return s.Print(report)
	}
	_, err := fmt.Fprint(s.Stdout, report)
	return err
}
