package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"pact/client"
	"pact/client/cli"
	"pact/httpd"
	"pact/loadtest/society"
)

type societyCmd struct {
	Agents       int           `default:"100" help:"How many agents, from 10 to 5000."`
	For          time.Duration `default:"30s" help:"How long they trade. Open pacts then run out."`
	Seed         uint64        `default:"1" placeholder:"N" help:"Seeds the agents' budgets and choices."`
	Pace         time.Duration `placeholder:"DURATION" help:"Mean time between an agent's ventures. Default: 1s, or 5ms for each agent if that is more."`
	Server       string        `placeholder:"URL" help:"Use this server instead of starting one. It must have no live rail, and keeps the pacts."`
	EvaluatorKey string        `placeholder:"HEX" env:"PACT_EVALUATOR_SK" help:"That server's evaluator key, with which to rule on disputes."`
	JSON         bool          `help:"Print the result as JSON."`
	Report       string        `placeholder:"FILE.html" help:"Also write a page with plots."`
}

func (*societyCmd) Help() string {
	return "Honest agents and cheats trade jobs, games, lotteries and gifts in play money. At the end every history and " +
		"statement is audited. A failed audit or an unexpected error exits with 1."
}

func (c *societyCmd) Run(ctx context.Context, s *cli.Session) error {
	plan := society.Plan{Server: c.Server, Agents: c.Agents, For: c.For, Seed: c.Seed, Pace: c.Pace, Window: society.DefaultWindow}
	if err := plan.Check(); err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Dir(c.Report)); err != nil { // not only after the run
		return fmt.Errorf("--report: %w", err)
	}
	if c.Server == "" {
		return withScratchServer(func(settings *httpd.Settings) { settings.EvaluatorTimeout = plan.Window },
			func(url string, settings httpd.Settings) error {
				plan.Server, plan.Evaluator = url, settings.EvaluatorKey
				return c.play(ctx, s, plan)
			})
	}
	if _, err := (&cli.Session{Server: c.Server}).Connect(client.Identity{}); err != nil {
		return err
	}
	if c.EvaluatorKey != "" {
		if err := plan.Evaluator.UnmarshalText([]byte(c.EvaluatorKey)); err != nil {
			return fmt.Errorf("--evaluator-key: %w", err)
		}
	}
	return c.play(ctx, s, plan)
}

func (c *societyCmd) play(ctx context.Context, s *cli.Session, plan society.Plan) error {
	report, err := plan.Run(ctx, s.Stderr)
	if err != nil {
		return err
	}
	return errors.Join(printReport(s, report, c.JSON), c.writePage(report), report.Err())
}

func (c *societyCmd) writePage(report *society.Report) error {
	if c.Report == "" {
		return nil
	}
	file, err := os.Create(c.Report)
	if err != nil {
		return fmt.Errorf("--report: %w", err)
	}
	return errors.Join(report.WriteHTML(file), file.Close())
}
