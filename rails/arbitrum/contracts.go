// Package arbitrum reads the PACT token, escrow and payment channel contracts on Arbitrum One, and plans
// transactions for them. It holds no key and sends nothing.
package arbitrum

import (
	"errors"
	"fmt"

	"github.com/ethereum/go-ethereum/common"

	"pact/engine/wire"
	"pact/rails/evm"
)

// ChainID is that of Arbitrum One.
const ChainID = 42161

// PublicRPC is the chain's own free node.
const PublicRPC = "https://arb1.arbitrum.io/rpc"

// The contracts. None has an owner, and none can be paused or upgraded.
var (
	TokenContract   = Address(common.HexToAddress("0x809c2540358E2cF37050cCE41A610cb6CE66Abe1"))
	EscrowContract  = Address(common.HexToAddress("0x220B97972d6028Acd70221890771E275e7734BFB"))
	ChannelContract = Address(common.HexToAddress("0x5a9D124c05B425CD90613326577E03B3eBd1F891"))
)

// Address is an account or a contract. Its text has the EIP-55 checksum.
type Address common.Address

func (a Address) String() string { return common.Address(a).Hex() }

// IsZero reports whether this is the address that stands for nobody.
func (a Address) IsZero() bool { return a == Address{} }

// ExplorerURL is the address's page on Arbiscan.
func (a Address) ExplorerURL() string { return "https://arbiscan.io/address/" + a.String() }

// MarshalText implements encoding.TextMarshaler.
func (a Address) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (a *Address) UnmarshalText(text []byte) error {
	parsed, err := evm.ParseAddress(wire.Address(text))
	*a = Address(parsed)
	return err
}

func (a Address) word() common.Hash { return evm.Word(common.Address(a)) }

// checkParty refuses the addresses that can never act, and at which tokens would be lost.
func (a Address) checkParty(argument string) error {
	switch a {
	case Address{}:
		return fmt.Errorf("%s is the zero address", argument)
	case TokenContract, EscrowContract, ChannelContract:
		return fmt.Errorf("%s is one of the PACT contracts, which can neither act nor pass tokens on: give a wallet's address", argument)
	}
	return nil
}

// Spender is a contract that takes deposits.
type Spender string

// The spenders.
const (
	ForEscrow  Spender = "escrow"
	ForChannel Spender = "channel"
)

// Address is where the spender is deployed.
func (s Spender) Address() Address {
	if s == ForEscrow {
		return EscrowContract
	}
	return ChannelContract
}

// UnmarshalText takes a spender's name or its address.
func (s *Spender) UnmarshalText(text []byte) error {
	var address Address
	isAddress := address.UnmarshalText(text) == nil
	for _, spender := range []Spender{ForEscrow, ForChannel} {
		if Spender(text) == spender || isAddress && address == spender.Address() {
			*s = spender
			return nil
		}
	}
	return errors.New(`must be "escrow" or "channel"`)
}
