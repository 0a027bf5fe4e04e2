package mcp

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/ethereum/go-ethereum/common"
	"github.com/google/jsonschema-go/jsonschema"

	"pact/rails/arbitrum"
)

func (s *Server) addArbitrumTools() error {
	chain, err := arbitrum.New(cmp.Or(s.config.ArbitrumRPCURL, arbitrum.PublicRPC), s.config.Now)
	if err != nil {
		return fmt.Errorf("ARBITRUM_RPC_URL: %w", err)
	}
	s.addArbitrumReads(chain)
	s.addEscrowPlans(chain)
	s.addChannelPlans(chain)
	return nil
}

// planner describes a tool that returns an arbitrum.Plan.
func planner(name, title, description string) tool {
	return tool{name, title, description + " Returns an unsigned plan for Arbitrum One and sends nothing: read its warnings, then sign and send it with your own wallet.", reads}
}

const sendTheSteps = " Send only the two entries of steps (approve, then this), in order, each after the last is mined."

// The arguments that several Arbitrum tools share.
type (
	sender struct {
		From *arbitrum.Address `json:"from,omitzero" jsonschema:"Your wallet's 0x address. Give it whenever you can: state, role, time and balance are then checked on chain. Without it only the arguments are."`
	}
	escrowID struct {
		PactID arbitrum.ID `json:"pactId" jsonschema:"The escrow's number on Arbitrum, from 0."`
	}
	channelID struct {
		ChannelID arbitrum.ID `json:"channelId" jsonschema:"The channel's number, from 0."`
	}
)

type exactHours struct{ arbitrum.Hours }

func (exactHours) schema() *jsonschema.Schema {
	return &jsonschema.Schema{Type: "number", Minimum: new(0.0), Maximum: new(float64(arbitrum.MaxHours))}
}

func (h *exactHours) or(hours uint64) arbitrum.Hours {
	if h == nil {
		return arbitrum.WholeHours(hours)
	}
	return h.Hours
}

type updateNonce struct{ arbitrum.Nonce }

func (updateNonce) schema() *jsonschema.Schema {
	return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "integer", Minimum: new(0.0)}, {Type: "string"}}}
}

type workHash common.Hash

func (h *workHash) UnmarshalText(text []byte) error {
	if (*common.Hash)(h).UnmarshalText(text) != nil {
		return errors.New("must be 0x and 64 hex digits")
	}
	return nil
}
