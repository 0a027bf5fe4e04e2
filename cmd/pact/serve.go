package main

import (
	"context"
	"log/slog"

	"pact/client/cli"
	"pact/httpd"
)

type serveCmd struct {
	Folder dataFlag `embed:""`
	Listen string   `default:"127.0.0.1:8402" placeholder:"HOST:PORT" help:"Where to listen; port 0 takes a free one. Default: ${default}."`
}

func (cmd *serveCmd) Run(ctx context.Context, s *cli.Session) error {
	settings, err := cmd.Folder.loadSettings()
	if err != nil {
		return err
	}
	settings.Listen, settings.Log = cmd.Listen, slog.New(slog.NewJSONHandler(s.Stderr, nil))
	server, err := httpd.Start(settings)
	if err != nil {
		return err
	}
	<-ctx.Done()
	settings.Log.Info("stopping", "cause", context.Cause(ctx).Error())
	return server.Stop()
}
