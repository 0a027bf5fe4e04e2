package main

import (
	"context"
	"errors"
	"os"

	"pact/client/cli"
	"pact/httpd"
	"pact/loadtest/demo"
)

type demoCmd struct{}

func (demoCmd) Run(ctx context.Context, s *cli.Session) error {
	dir, err := os.MkdirTemp("", "pact-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	settings := httpd.Scratch(dir)
	server, err := httpd.Start(settings)
	if err != nil {
		return err
	}
	return errors.Join(demo.Play(ctx, server.URL, settings.EvaluatorKey, s.Stdout), server.Stop())
}
