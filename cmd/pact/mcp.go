package main

import (
	"context"
	"log/slog"
	"os"

	"pact/client/cli"
	"pact/client/mcp"
	"pact/httpd"
)

type mcpCmd struct{}

func (cmd *mcpCmd) Run(ctx context.Context, s *cli.Session) error {
	server, err := mcp.New(mcp.Config{
		Version: httpd.Version, Log: slog.New(slog.NewTextHandler(s.Stderr, nil)), ArbitrumRPCURL: os.Getenv("ARBITRUM_RPC_URL"),
	})
	if err != nil {
		return err
	}
	return server.ServeStdio(ctx, s.Stdin, s.Stdout)
}
