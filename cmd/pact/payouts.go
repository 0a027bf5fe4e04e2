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
