package main

import (
	"context"
	"errors"
	"fmt"

	"pact/client"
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
	return cli.Relay(ctx, s, func() (*client.Client, error) { return cmd.evaluator(ctx, *s) },
		func(ctx context.Context, c *client.Client) (engine.Record, error) {
			if err := cmd.attachCase(ctx, s, &verdict); err != nil {
				return engine.Record{}, err
			}
			return c.Verdict(ctx, cmd.ID, verdict)
		})
}

// attachCase adds what the server has frozen. The operator may rule without it, as from another machine, but is told.
func (cmd *verdictCmd) attachCase(ctx context.Context, s *cli.Session, verdict *engine.Verdict) error {
	disputes, err := admin.Disputes(ctx, cmd.Folder.Data, cmd.ID)
	if errors.Is(err, admin.ErrNoServer) {
		s.Notef("This verdict carries no check results and no dossier: %v.", err)
		return nil
	}
	for _, dispute := range disputes {
		verdict.Checks, verdict.Dossier = dispute.Checks, dispute.Dossier
		if dispute.ChecksToRun > 0 {
			s.Notef("This verdict carries no check results: the pact's checks have not run yet.")
		}
	}
	return err
}

// evaluator returns a client for the operator's server, with the key that the pact pinned.
func (cmd *verdictCmd) evaluator(ctx context.Context, s cli.Session) (*client.Client, error) {
	settings, err := cmd.Folder.loadSettings()
	if err != nil {
		return nil, err
	}
	s.Home = cmd.Folder.operatorHome()
	operator, err := s.Reader()
	if err != nil {
		return nil, err
	}
	record, err := operator.Get(ctx, cmd.ID)
	if err != nil {
		return nil, err
	}
	pinned := record.Pact.Evaluator.Pubkey
	for _, key := range append(settings.RetiredKeys, settings.EvaluatorKey) {
		if key.Party() == pinned {
			return s.Connect(client.Identity{Key: key, Server: operator.Server()})
		}
	}
	return nil, fmt.Errorf("the pact pinned the evaluator %s, whose key is neither PACT_EVALUATOR_SK nor in PACT_EVALUATOR_OLD_SKS of %s; check --data",
		pinned, cmd.Folder.settingsPath())
}
