package main

import (
	"context"
	"fmt"
	"slices"

	"pact/actors/reconciler"
	"pact/client/cli"
	"pact/engine/money"
	"pact/engine/wire"
	"pact/httpd/admin"
)

type reconcileCmd struct {
	Show   showHoldCmd  `cmd:"" default:"withargs" help:"Read the chain, book what is certain, and list what is left." example:"pact reconcile --data ./pact-data"`
	Ack    ackCmd       `cmd:"" help:"Leave unmatched transfers out of the books." example:"pact reconcile ack $TRANSFER"`
	Close  closePactCmd `cmd:"" help:"End a pact by the payouts that it has made since the backup." example:"pact reconcile close $ID --owe $PARTY=500000"`
	Return returnCmd    `cmd:"" help:"Send an unmatched deposit back to its sender, once." example:"pact reconcile return $TRANSFER --via $ID"`
	Lift   liftCmd      `cmd:"" help:"End the hold, once nothing is left." example:"pact reconcile lift --rail x402"`
}

type heldRail struct {
	Rail   wire.Rail `help:"The live rail. A decision needs it if more than one is held."`
	Folder dataFlag  `embed:""`
}

// ask asks again for as long as the server has blocks left to read.
func (h heldRail) ask(ctx context.Context, s *cli.Session, question admin.Reconciliation) error {
	for question.Rail = h.Rail; ; {
		reports, err := admin.Reconcile.Ask(ctx, h.Folder.Data, question)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(reports, func(r reconciler.Report) bool { return r.BlocksLeft > 0 })
		if i < 0 {
			return s.Print(map[string][]reconciler.Report{"rails": reports})
		}
		fmt.Fprintf(s.Stderr, "%s: %d blocks left to read\n", reports[i].Rail, reports[i].BlocksLeft)
	}
}

type showHoldCmd struct {
	On heldRail `embed:""`
}

func (cmd *showHoldCmd) Run(ctx context.Context, s *cli.Session) error {
	return cmd.On.ask(ctx, s, admin.Reconciliation{})
}

type ackCmd struct {
	Transfers []string `arg:"" help:"The ids of the transfers."`
	On        heldRail `embed:""`
}

func (cmd *ackCmd) Run(ctx context.Context, s *cli.Session) error {
	return cmd.On.ask(ctx, s, admin.Reconciliation{Acknowledge: &reconciler.Acknowledge{IDs: cmd.Transfers}})
}

type closePactCmd struct {
	cli.PactArg
	Deposit map[string]wire.PartyID       `placeholder:"TRANSFER=PARTY" help:"A deposit that has funded the pact since, and whose it is."`
	Owe     map[wire.PartyID]money.Amount `placeholder:"PARTY=AMOUNT" help:"Who gets what is not paid out yet, in units."`
	On      heldRail                      `embed:""`
}

func (cmd *closePactCmd) Run(ctx context.Context, s *cli.Session) error {
	return cmd.On.ask(ctx, s, admin.Reconciliation{Close: &reconciler.Close{Pact: cmd.ID, Deposits: cmd.Deposit, Owed: cmd.Owe}})
}

type returnCmd struct {
	Transfer string       `arg:"" help:"The id of the deposit."`
	Via      wire.PactID  `required:"" help:"The pact whose history books the return: any on that rail."`
	Party    wire.PartyID `help:"Whose statement shows it, in place of the treasury's."`
	On       heldRail     `embed:""`
}

func (cmd *returnCmd) Run(ctx context.Context, s *cli.Session) error {
	return cmd.On.ask(ctx, s, admin.Reconciliation{Return: &reconciler.Return{ID: cmd.Transfer, Via: cmd.Via, Party: cmd.Party}})
}

type liftCmd struct {
	On heldRail `embed:""`
}

func (cmd *liftCmd) Run(ctx context.Context, s *cli.Session) error {
	return cmd.On.ask(ctx, s, admin.Reconciliation{Lift: true})
}
