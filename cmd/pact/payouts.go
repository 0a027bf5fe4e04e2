package main

import (
	"context"

	"pact/client/cli"
	"pact/engine/wire"
	"pact/httpd/admin"
)

type payoutsCmd struct {
	List    listPayoutsCmd    `cmd:"" default:"withargs" help:"List what is still owed, and why it waits." example:"pact payouts --data ./pact-data"`
	Explain explainPayoutsCmd `cmd:"" help:"Show a pact's payouts, and what the chain says of them." example:"pact payouts explain $ID"`
	Retry   retryPayoutCmd    `cmd:"" help:"Try a blocked payout again. It is never paid twice." example:"pact payouts retry $ID $SETTLEMENT"`
}

type listPayoutsCmd struct {
	Folder dataFlag `embed:""`
}

func (cmd *listPayoutsCmd) Run(ctx context.Context, s *cli.Session) error {
	return printList(ctx, s, cmd.Folder, "payouts", admin.Payouts, struct{}{})
}

type explainPayoutsCmd struct {
	cli.PactArg
	Folder dataFlag `embed:""`
}

func (cmd *explainPayoutsCmd) Run(ctx context.Context, s *cli.Session) error {
	return printList(ctx, s, cmd.Folder, "payouts", admin.ExplainPayouts, cmd.ID)
}

type retryPayoutCmd struct {
	cli.PactArg
	Settlement wire.SettlementID `arg:"" help:"The payout's settlementId."`
	Folder     dataFlag          `embed:""`
}

func (cmd *retryPayoutCmd) Run(ctx context.Context, s *cli.Session) error {
	return printList(ctx, s, cmd.Folder, "retried", admin.RetryPayout, admin.PayoutID{Pact: cmd.ID, Settlement: cmd.Settlement})
}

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

// printList prints the running server's answer as {name: [...]}.
func printList[Q, T any](ctx context.Context, s *cli.Session, folder dataFlag, name string, call admin.Call[Q, T], question Q) error {
	items, err := call.Ask(ctx, folder.Data, question)
	if err != nil {
		return err
	}
	return s.Print(map[string][]T{name: items})
}
