package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"runtime/pprof"

	"pact/client/cli"
	"pact/httpd"
)

type serveCmd struct {
	Folder     dataFlag `embed:""`
	Listen     string   `default:"127.0.0.1:8402" placeholder:"HOST:PORT" help:"Where to listen; port 0 takes a free one. Default: ${default}."`
	CPUProfile string   `name:"cpu-profile" placeholder:"FILE" help:"Record where the time goes, for go tool pprof, until the server stops."`
}

func (cmd *serveCmd) Run(ctx context.Context, s *cli.Session) error {
	// An empty address, as from an unset shell variable, would mean every interface.
	if _, _, err := net.SplitHostPort(cmd.Listen); err != nil {
		return fmt.Errorf("--listen must be HOST:PORT, such as 127.0.0.1:8402, not %q", cmd.Listen)
	}
	settings, err := cmd.Folder.loadSettings()
	if err != nil {
		return err
	}
	settings.Listen, settings.Log = cmd.Listen, slog.New(slog.NewJSONHandler(s.Stderr, nil))
	if cmd.CPUProfile != "" {
		profile, err := os.Create(cmd.CPUProfile)
		if err != nil {
			return err
		}
		defer profile.Close()
		if err := pprof.StartCPUProfile(profile); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	server, err := httpd.Start(settings)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		settings.Log.Info("stopping", "cause", context.Cause(ctx).Error())
		return server.Stop()
	case <-server.Deaf:
		return errors.Join(errors.New("the server can accept no more connections"), server.Stop())
	}
}
