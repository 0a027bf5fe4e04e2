package main

import (
	"context"
	"os"
	"time"

	"pact/client/cli"
	"pact/loadtest/bench"
)

type overloadCmd struct {
	Times       float64       `default:"10" help:"The rate to offer, as a multiple of the measured capacity."`
	For         time.Duration `default:"3s" help:"Length of the overload, at most 30s."`
	Connections int           `default:"4000" help:"Connections that carry it. Each takes a file descriptor."`
	TermsBytes  int           `default:"128" help:"Size of each pact's terms."`
	JSON        bool          `help:"Print the report as JSON."`
}

func (*overloadCmd) Help() string {
	return "It starts a server of its own on loopback and sends it creates that were signed beforehand, heeding no Retry-After. " +
		"The generator shares the machine, so the report gives the rate that it really offered."
}

func (c *overloadCmd) Run(ctx context.Context, s *cli.Session) error {
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	report, err := bench.Overload{Times: c.Times, For: c.For, Connections: c.Connections, TermsBytes: c.TermsBytes}.Run(ctx, executable)
	if err != nil {
		return err
	}
	return printReport(s, report, c.JSON)
}
