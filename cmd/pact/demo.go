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
	return withScratchServer(func(*httpd.Settings) {}, func(url string, settings httpd.Settings) error {
		return demo.Play(ctx, url, settings.EvaluatorKey, s.Stdout)
	})
}

// withScratchServer runs use against a server that leaves nothing behind.
func withScratchServer(adjust func(*httpd.Settings), use func(url string, settings httpd.Settings) error) error {
	dir, err := os.MkdirTemp("", "pact-scratch-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	settings := httpd.Scratch(dir)
	adjust(&settings)
	server, err := httpd.Start(settings)
	if err != nil {
		return err
	}
	return errors.Join(use(server.URL, settings), server.Stop())
}
