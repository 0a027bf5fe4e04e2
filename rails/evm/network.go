// Package evm holds what the rails on Ethereum-like chains share: the networks, and a careful client of a node.
package evm

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"pact/engine/wire"
)

// Network is a chain with the token that a rail moves on it.
type Network struct {
	Name    string
	Rail    wire.Rail
	ChainID uint64
	Token   common.Address
	Symbol  string
	// TokenName and TokenVersion are the token's EIP-712 domain.
	TokenName, TokenVersion string
	// Confirmations counts a block itself and those on top of it.
	Confirmations uint64
	Poll          time.Duration
	Explorer      string // a transaction's hash is added to it
}

// The presets.
var (
	Base = Network{
		Name: "base", Rail: wire.X402, ChainID: 8453, Token: common.HexToAddress("0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913"),
		Symbol: "USDC", TokenName: "USD Coin", TokenVersion: "2", Confirmations: 3, Poll: time.Second, Explorer: "https://basescan.org/tx/",
	}
	BaseSepolia = Network{
		Name: "base-sepolia", Rail: wire.X402, ChainID: 84532, Token: common.HexToAddress("0x036CbD53842c5426634e7929541eC2318f3dCF7e"),
		Symbol: "USDC", TokenName: "USDC", TokenVersion: "2", Confirmations: 3, Poll: time.Second, Explorer: "https://sepolia.basescan.org/tx/",
	}
	Tempo = Network{
		Name: "tempo", Rail: wire.MPP, ChainID: 4217, Token: common.HexToAddress("0x20C000000000000000000000b9537d11c60E8b50"),
		Symbol: "USDC.e", Confirmations: 1, Poll: 250 * time.Millisecond, Explorer: "https://explore.tempo.xyz/tx/",
	}
	TempoModerato = Network{
		Name: "tempo-moderato", Rail: wire.MPP, ChainID: 42431, Token: common.HexToAddress("0x20c0000000000000000000000000000000000000"),
		Symbol: "pathUSD", Confirmations: 1, Poll: 250 * time.Millisecond, Explorer: "https://explore.testnet.tempo.xyz/tx/",
	}

	// Networks lists the presets, each rail's main network first.
	Networks = []Network{Base, BaseSepolia, Tempo, TempoModerato}
)

// CAIP2 is the network's name in payment protocols.
func (n Network) CAIP2() string { return "eip155:" + strconv.FormatUint(n.ChainID, 10) }

// Spell returns an address in its one spelling, that of EIP-55.
func Spell(address common.Address) wire.Address { return wire.Address(address.Hex()) }

// ParseAddress reads an address. One in mixed case must have the right checksum, which catches typing errors.
func ParseAddress(text wire.Address) (common.Address, error) {
	digits, prefixed := strings.CutPrefix(string(text), "0x")
	if !prefixed || !common.IsHexAddress(string(text)) {
		return common.Address{}, errors.New("must be 0x and 40 hex digits")
	}
	address := common.HexToAddress(digits)
	if digits != strings.ToLower(digits) && digits != strings.ToUpper(digits) && text != Spell(address) {
		return address, errors.New("has a wrong EIP-55 checksum, so it was probably mistyped")
	}
	return address, nil
}

// IsTIP20 reports whether an address is in the range of Tempo's tokens.
func IsTIP20(address common.Address) bool { return [12]byte(address[:]) == [12]byte{0x20, 0xc0} }

// Escrow is the account that holds a rail's money.
type Escrow struct {
	Network
	Account common.Address
}

// EscrowAccount implements a part of rails.Intake.
func (e Escrow) EscrowAccount() wire.Address { return Spell(e.Account) }

// CheckAddress implements a part of rails.Intake. It refuses the addresses at which a payout would be lost or stuck.
func (e Escrow) CheckAddress(text wire.Address) (wire.Address, error) {
	address, err := ParseAddress(text)
	switch {
	case err != nil:
		return "", err
	case address == common.Address{}:
		return "", errors.New("is the zero address")
	case address == e.Token || IsTIP20(address):
		return "", errors.New("is a token's contract, not a wallet")
	case address == e.Account:
		return "", errors.New("is the escrow's own address")
	}
	return Spell(address), nil
}
