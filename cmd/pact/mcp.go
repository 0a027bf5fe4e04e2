package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"pact/client"
	"pact/client/cli"
	"pact/client/mcp"
	"pact/httpd"
)

const defaultMCPPort = 3012

type mcpCmd struct {
	HTTP      bool     `name:"http" help:"Serve streamable HTTP on 127.0.0.1, at PORT or 3012, in place of stdio."`
	Identity  homePath `placeholder:"FILE" help:"Add the Pact server's tools, which sign with this identity."`
	Folder    homePath `placeholder:"DIR" help:"The only folder that those tools upload from and download to."`
	TokenFile homePath `placeholder:"FILE" help:"Holds the bearer token that HTTP clients must send. Default: PACT_MCP_TOKEN."`
}

// homePath is a path from an MCP client's configuration, where no shell expands "~/".
// Kong's own expansion ignores HOME, and so can name another key than `pact init` made.
type homePath string

func (p *homePath) UnmarshalText(text []byte) error {
	rest, inHome := strings.CutPrefix(string(text), "~/")
	if !inHome {
		*p = homePath(text)
		return nil
	}
	home, err := os.UserHomeDir()
	*p = homePath(filepath.Join(home, rest))
	return err
}

// Validate is kong's hook.
func (cmd *mcpCmd) Validate() error {
	switch {
	case cmd.Folder != "" && cmd.Identity == "":
		return errors.New("--folder needs --identity")
	case cmd.TokenFile != "" && !cmd.HTTP:
		return errors.New("--token-file needs --http")
	}
	return nil
}

func (cmd *mcpCmd) Run(ctx context.Context, s *cli.Session) error {
	config := mcp.Config{
		Version: httpd.Version, Log: slog.New(slog.NewTextHandler(s.Stderr, nil)), ArbitrumRPCURL: os.Getenv("ARBITRUM_RPC_URL"),
		IdentityFile: string(cmd.Identity), Folder: string(cmd.Folder),
	}
	if cmd.Identity != "" {
		identity, err := client.LoadIdentity(config.IdentityFile)
		if err != nil {
			return fmt.Errorf("--identity: %w; `pact init` makes one", err)
		}
		if config.Pact, err = s.Connect(identity); err != nil {
			return err
		}
	}
	server, err := mcp.New(config)
	if err != nil {
		return err
	}
	_ = releaseStartupCode() // a failure costs only memory
	if cmd.HTTP {
		return cmd.listen(ctx, s, server)
	}
	return server.ServeStdio(ctx, s.Stdin, s.Stdout)
}

func (cmd *mcpCmd) listen(ctx context.Context, s *cli.Session, server *mcp.Server) error {
	port := uint64(defaultMCPPort)
	token, err := cmd.token()
	if err != nil {
		return err
	}
	if text := os.Getenv("PORT"); text != "" {
		if port, err = strconv.ParseUint(text, 10, 16); err != nil {
			return fmt.Errorf("PORT must be a number from 0 to 65535, not %q", text)
		}
	}
	err = server.ListenHTTP(ctx, uint16(port), token, func(url string) { s.Notef("Serving MCP at %s", url) })
	if errors.Is(err, mcp.ErrNoToken) {
		return fmt.Errorf("%w; set PACT_MCP_TOKEN, or name a file with --token-file", err)
	}
	return err
}

func (cmd *mcpCmd) token() (string, error) {
	if cmd.TokenFile == "" {
		return os.Getenv("PACT_MCP_TOKEN"), nil
	}
	saved, err := os.ReadFile(string(cmd.TokenFile))
	if err == nil {
		saved, err = client.DecodeText(saved)
	}
	token := strings.TrimSpace(string(saved))
	if err == nil && token == "" {
		err = errors.New("it is empty")
	}
	if err != nil {
		return "", fmt.Errorf("--token-file: %w", err)
	}
	return token, nil
}
