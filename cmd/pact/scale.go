package main

import (
	"context"
	"os"

	"pact/client/cli"
	"pact/loadtest/scale"
)

type scaleCmd struct {
	Pacts int      `default:"1000000" help:"Open pacts to store first. Default: ${default}."`
	Data  string   `placeholder:"DIR" help:"Keep the filled store in this folder, and use it again if it is there."`
	Only  []string `placeholder:"NAME" help:"Take only these measures: pages, lottery, deadlines, trades, blob, memory, start."`
	JSON  bool     `help:"Print the report as JSON."`
}

func (*scaleCmd) Help() string {
	return "It starts its own server. A million pacts take minutes to store and about 3 GiB of disk; the measures then take about two minutes."
}

func (c *scaleCmd) Run(ctx context.Context, s *cli.Session) (err error) {
	plan := scale.Full
	plan.Pacts, plan.Dir, plan.Only = c.Pacts, c.Data, c.Only
	if plan.Executable, err = os.Executable(); err != nil {
		return err
	}
	report, err := plan.Run(ctx, s.Stderr)
	if err != nil {
		return err
	}
	return printReport(s, report, c.JSON)
}
