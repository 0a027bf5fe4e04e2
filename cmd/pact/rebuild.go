package main

import (
	"log/slog"

	"pact/client/cli"
	"pact/httpd"
)

type rebuildCmd struct {
	Folder dataFlag `embed:""`
}

func (cmd *rebuildCmd) Run(s *cli.Session) error {
	pacts, err := httpd.Rebuild(cmd.Folder.Data, slog.New(slog.NewJSONHandler(s.Stderr, nil)))
	if err != nil {
		return err
	}
	return s.Print(map[string]uint64{"pacts": pacts})
}
