package main

import (
	"context"

	"pact/client/cli"
	"pact/httpd/admin"
)

type disputesCmd struct {
	Folder dataFlag `embed:""`
}

func (cmd *disputesCmd) Run(ctx context.Context, s *cli.Session) error {
	return printList(ctx, s, cmd.Folder, "disputes", admin.Disputes, struct{}{})
}
