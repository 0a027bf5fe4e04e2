package main

import (
	"context"
	"os"
	"time"

	"pact/client/cli"
	"pact/loadtest/bench"
)

type pollsCmd struct {
	Polls int           `default:"5000" help:"Long polls to park: pact reads, feeds, offer watches and pulls in equal parts. Each takes a file descriptor."`
	Pairs int           `default:"50" help:"Pairs of agents that trade."`
	Rate  float64       `default:"200" help:"Trades started each second; 0 for as many as the server takes."`
	For   time.Duration `default:"10s" help:"Length of a run, after a short warm-up."`
	Runs  int           `default:"3" help:"Runs with polls, and as many without. The report gives their medians."`
	JSON  bool          `help:"Print the report as JSON, with every run."`
}

func (c *pollsCmd) Run(ctx context.Context, s *cli.Session) error {
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	load := bench.Load{Pairs: c.Pairs, For: c.For, TermsBytes: 128, Rate: c.Rate, Polls: c.Polls}
	report, err := bench.ComparePolls(ctx, bench.Pact(executable), load, c.Runs, s.Stderr)
	if err != nil {
		return err
	}
	return printReport(s, report, c.JSON)
}
