package evmtest

import (
	"errors"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/params"
	"github.com/ethereum/go-ethereum/rpc"
	"github.com/stretchr/testify/require"
)

// The contracts' addresses on Arbitrum One.
var (
	ArbitrumToken   = common.HexToAddress("0x809c2540358E2cF37050cCE41A610cb6CE66Abe1")
	ArbitrumEscrow  = common.HexToAddress("0x220B97972d6028Acd70221890771E275e7734BFB")
	ArbitrumChannel = common.HexToAddress("0x5a9D124c05B425CD90613326577E03B3eBd1F891")
)

// ArbitrumChain is a node whose clock stands still: a block has the time of the one before, until SetTime.
type ArbitrumChain struct {
	*Anvil

	treasury Account
}

// Arbitrum runs chain 42161 with stand-ins for the PACT token, the escrow and the payment channel.
func Arbitrum(t testing.TB) *ArbitrumChain {
	t.Helper()
	c := &ArbitrumChain{Anvil: StartAnvil(t, 42161), treasury: NewAccount(t)}
	c.Call(nil, "anvil_setBlockTimestampInterval", 0)
	c.SetNativeBalance(c.treasury.Address, big.NewInt(params.Ether))
	token := AddressWord(ArbitrumToken).Bytes()
	c.place(ArbitrumToken, Bytecode(t, "ArbitrumToken"))
	c.place(ArbitrumEscrow, append(Bytecode(t, "ArbitrumEscrow"), token...))
	c.place(ArbitrumChannel, append(Bytecode(t, "ArbitrumChannel"), token...))
	return c
}

// place runs a constructor at the address, so that the domain separators hold that address.
func (c *ArbitrumChain) place(address common.Address, creation hexutil.Bytes) {
	c.Call(nil, "anvil_setCode", address, creation)
	runtime := c.View(address, nil)
	c.Transact(c.treasury, address, nil)
	c.Call(nil, "anvil_setCode", address, hexutil.Bytes(runtime))
}

// PACT is a whole number of tokens in base units.
func PACT(whole int64) *big.Int { return new(big.Int).Mul(big.NewInt(whole), big.NewInt(params.Ether)) }

// NewAccount makes an account with that many whole tokens, and one ether.
func (c *ArbitrumChain) NewAccount(whole int64) Account { return c.Endow(NewAccount(c.t), whole) }

// Endow gives an account that many whole tokens, and one ether.
func (c *ArbitrumChain) Endow(account Account, whole int64) Account {
	c.SetNativeBalance(account.Address, big.NewInt(params.Ether))
	c.Transact(c.treasury, ArbitrumToken, CallData("transfer(address,uint256)", AddressWord(account.Address), common.BigToHash(PACT(whole))))
	return account
}

// Balance is an address's tokens, in base units.
func (c *ArbitrumChain) Balance(of common.Address) *big.Int {
	return new(big.Int).SetBytes(c.View(ArbitrumToken, CallData("balanceOf(address)", AddressWord(of))))
}

// SetTime mines a block at that time, which must not be before the newest block's.
func (c *ArbitrumChain) SetTime(at time.Time) {
	c.Call(nil, "evm_setNextBlockTimestamp", at.Unix())
	c.Mine(1)
}

// View is the answer of a call at the newest block.
func (c *ArbitrumChain) View(to common.Address, data []byte) []byte {
	c.t.Helper()
	answer, err := c.Client.CallContract(c.t.Context(), ethereum.CallMsg{To: &to, Data: data}, nil)
	require.NoError(c.t, err)
	return answer
}

// Reverts is the reason for which a call would revert at the newest block, or "" if it would not.
func (c *ArbitrumChain) Reverts(from, to common.Address, data []byte) string {
	c.t.Helper()
	_, err := c.Client.CallContract(c.t.Context(), ethereum.CallMsg{From: from, To: &to, Data: data}, nil)
	if err == nil {
		return ""
	}
	var refusal rpc.Error
	require.True(c.t, errors.As(err, &refusal) && refusal.ErrorCode() == 3, "not a revert: %v", err)
	return strings.TrimPrefix(err.Error(), "execution reverted: ")
}

// Transact signs and sends a call, which must succeed.
func (c *ArbitrumChain) Transact(from Account, to common.Address, data []byte) *types.Receipt {
	c.t.Helper()
	receipt := c.Receipt(c.Send(from, &to, data))
	if receipt.Status != types.ReceiptStatusSuccessful {
		require.FailNow(c.t, "a transaction reverted", c.Reverts(from.Address, to, data))
	}
	return receipt
}

// Snapshot returns a function that takes the chain, with its clock, back to this moment. It works once.
func (c *ArbitrumChain) Snapshot() (restore func()) {
	var id hexutil.Big
	c.Call(&id, "evm_snapshot")
	return func() {
		var restored bool
		c.Call(&restored, "evm_revert", &id)
		require.True(c.t, restored)
	}
}
