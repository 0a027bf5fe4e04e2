// Package mcp serves an agent's tools over the Model Context Protocol: plans for the
// contracts on Arbitrum One and, given an identity, trade on a Pact server.
package mcp

import (
	"log/slog"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"pact/client"
)

// Config is all that a Server depends on. Its zero value serves the Arbitrum tools alone.
type Config struct {
	Version        string
	Now            func() time.Time // nil means time.Now
	Log            *slog.Logger     // nil discards
	ArbitrumRPCURL string           // "" means the public node; it may hold a key, so it is never shown

	Pact         *client.Client // signs as the agent; nil leaves out the Pact server's tools
	IdentityFile string         // holds Pact's key, so no tool may read or replace it
	Folder       string         // the only one that file tools reach; "" means none
}

// Server is a set of tools, which any number of clients may use at once.
type Server struct {
	config Config
	sdk    *sdk.Server
	calls  slots
}

// New returns a server. It contacts nothing.
func New(config Config) (*Server, error) {
	if config.Now == nil {
		config.Now = time.Now
	}
	if config.Log == nil {
		config.Log = slog.New(slog.DiscardHandler)
	}
	s := &Server{config: config, calls: make(slots, maxCalls)}
	options := &sdk.ServerOptions{Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}}}
	if config.Pact != nil {
		options.Instructions = agentInstructions
	}
	s.sdk = sdk.NewServer(&sdk.Implementation{Name: "pact", Version: config.Version}, options)
	if config.Pact != nil {
		if err := addAgentTools(s); err != nil {
			return nil, err
		}
	}
	return s, s.addArbitrumTools()
}
