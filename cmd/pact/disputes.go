package main

import (
	"context"

	"pact/actors/evaluator"
	"pact/client/cli"
	"pact/engine/wire"
	"pact/httpd/admin"
)

type disputesCmd struct {
	Folder dataFlag `embed:""`
}

func (cmd *disputesCmd) Run(ctx context.Context, s *cli.Session) error {
	disputes, err := admin.Disputes(ctx, cmd.Folder.Data, wire.PactID{})
	if err != nil {
		return err
	}
	return s.Print(map[string][]evaluator.Dispute{"disputes": disputes})
}
