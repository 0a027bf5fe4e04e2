package main

import (
	"context"

	"pact/client/cli"
	"pact/httpd/admin"
)

type attemptsCmd struct {
	List    listAttemptsCmd    `cmd:"" default:"withargs" help:"List the payments whose outcome is not known yet." example:"pact attempts --data ./pact-data"`
	Explain explainAttemptsCmd `cmd:"" help:"Show a pact's open payments, and what the chain says of them." example:"pact attempts explain $ID"`
}

type listAttemptsCmd struct {
	Folder dataFlag `embed:""`
}

func (cmd *listAttemptsCmd) Run(ctx context.Context, s *cli.Session) error {
	return printList(ctx, s, cmd.Folder, "attempts", admin.Attempts, struct{}{})
}

type explainAttemptsCmd struct {
	cli.PactArg
	Folder dataFlag `embed:""`
}

func (cmd *explainAttemptsCmd) Run(ctx context.Context, s *cli.Session) error {
	return printList(ctx, s, cmd.Folder, "attempts", admin.ExplainAttempts, cmd.ID)
}
