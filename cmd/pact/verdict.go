package main

import (
	"context"
	"errors"
	"fmt"

	"pact/client/cli"
	"pact/engine"
	"pact/httpd/admin"
)

type verdictCmd struct {
	cli.PactArg
	Objection engine.Ruling    `required:"" enum:"rejected,upheld,split" placeholder:"RULING" help:"The ruling on the objections: ${enum}."`
	Dist      cli.Distribution `xor:"award" placeholder:"PARTY:BP,..." help:"Split the pot so, in basis points that sum to 10000."`
	Refund    bool             `xor:"award" help:"Return each deposit."`
	Reasoning string           `required:"" placeholder:"TEXT" help:"Why. It becomes part of the public record."`
	Folder    dataFlag         `embed:""`
}

func (cmd *verdictCmd) Run(ctx context.Context, s *cli.Session) error {
	switch awards := cmd.Refund || cmd.Dist != nil; {
	case awards && cmd.Objection == engine.Rejected:
		return errors.New("leave out --dist and --refund: when the objection is rejected, the proposal stands")
	case !awards && cmd.Objection != engine.Rejected:
		return fmt.Errorf("--objection %s needs --dist or --refund", cmd.Objection)
	}
	verdict := engine.Verdict{Objection: cmd.Objection, Distribution: engine.Award{Refund: cmd.Refund, Shares: cmd.Dist}, Reasoning: cmd.Reasoning}
	ruled, err := admin.Verdict.AskOne(ctx, cmd.Folder.Data, admin.Ruling{Pact: cmd.ID, Verdict: verdict})
	if err != nil {
		return err
	}
	if ruled.ChecksUnrun {
		s.Notef("This verdict carries no check results: the pact's checks had not run yet.")
	}
	return s.Print(ruled.Record)
}
