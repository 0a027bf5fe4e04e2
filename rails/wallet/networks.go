package wallet

import (
	"cmp"
	"context"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"pact/engine"
	"pact/engine/wire"
	"pact/rails/evm"
)

var publicRPC = map[string]string{
	evm.Base.Name:          "https://mainnet.base.org",
	evm.BaseSepolia.Name:   "https://sepolia.base.org",
	evm.Tempo.Name:         "https://rpc.tempo.xyz",
	evm.TempoModerato.Name: "https://rpc.moderato.tempo.xyz",
}

// ParseNetwork reads a preset's name, "mpp,CHAIN,TOKEN", or "x402,CHAIN,TOKEN,NAME,VERSION" with the token's EIP-712 domain.
func ParseNetwork(text string) (evm.Network, error) {
	var names []string
	for _, preset := range evm.Networks {
		if preset.Name == text {
			return preset, nil
		}
		names = append(names, preset.Name)
	}
	parts := strings.Split(text, ",")
	network := evm.Network{Name: "custom", Rail: wire.Rail(parts[0])}
	switch {
	case network.Rail == wire.X402 && len(parts) == 5:
		network.TokenName, network.TokenVersion = parts[3], parts[4]
	case network.Rail != wire.MPP || len(parts) != 3:
		return network, fmt.Errorf("%q must be %s, or else mpp,CHAIN,TOKEN or x402,CHAIN,TOKEN,NAME,VERSION", text, strings.Join(names, ", "))
	}
	var err error
	if network.ChainID, err = strconv.ParseUint(parts[1], 10, 64); err != nil || network.ChainID == 0 {
		return network, fmt.Errorf("the chain id %q must be a whole number above zero", parts[1])
	}
	if network.Token, err = evm.ParseAddress(wire.Address(parts[2])); err != nil {
		return network, fmt.Errorf("the token %w", err)
	}
	return network, nil
}

// findNetwork lets a 402 choose among networks that are known here, and takes no value from it.
func findNetwork(known []evm.Network, invoice engine.Invoice) (evm.Network, error) {
	asked := invoice.Requirement.RailData
	for _, network := range known {
		if network.Rail != invoice.Rail || network.CAIP2() != asked.Network {
			continue
		}
		if !strings.EqualFold(string(asked.Asset), network.Token.Hex()) {
			return network, fmt.Errorf("%w: the server asks for the token %q, and that of %s is %s", ErrUnknownNetwork, asked.Asset, network.Name, network.Token)
		}
		return network, nil
	}
	return evm.Network{}, fmt.Errorf("%w: the server asks for %s on the chain %q", ErrUnknownNetwork, invoice.Rail, asked.Network)
}

// dial connects to rpcURL, or else to the network's public node, and checks that it serves that network.
func dial(ctx context.Context, network evm.Network, rpcURL string) (*evm.Chain, error) {
	if rpcURL = cmp.Or(rpcURL, publicRPC[network.Name]); rpcURL == "" {
		return nil, fmt.Errorf("%w: a custom network has no public node", ErrNode)
	}
	node, err := evm.NewNode(rpcURL)
	if err == nil {
		err = node.CheckChain(ctx, network.ChainID)
	}
	return &evm.Chain{Node: node, Network: network}, nodeFailure(network, err)
}

func nodeFailure(network evm.Network, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w of %s: %w", ErrNode, network.Name, err)
}

// Balance reads the account's units of a network's token from rpcURL, or else from the public node.
func (a Account) Balance(ctx context.Context, network evm.Network, rpcURL string) (*big.Int, error) {
	chain, err := dial(ctx, network, rpcURL)
	if err != nil {
		return nil, err
	}
	head, err := chain.Head(ctx)
	if err != nil {
		return nil, nodeFailure(network, err)
	}
	units, err := chain.Balance(ctx, a.address, head.Number)
	return units, nodeFailure(network, err)
}
