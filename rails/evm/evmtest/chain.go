package evmtest

import (
	"math/big"
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/params"
	"github.com/stretchr/testify/require"
)

// The tokens' addresses on the main networks.
var (
	BaseUSDC   = common.HexToAddress("0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913")
	TempoUSDCe = common.HexToAddress("0x20C000000000000000000000b9537d11c60E8b50")
)

// Where each token keeps its mappings. Writing to storage needs no block, so it also works while mining is off.
const (
	baseBalancesSlot  = 0
	baseBlacklistSlot = 8
	tempoBalancesSlot = 9
)

// Chain is a node with a six-decimal token at the address that it has on the real network.
type Chain struct {
	*Anvil
	Token common.Address

	balancesSlot uint64
}

// Base runs chain 8453 with Token.sol as USDC.
func Base(t testing.TB) *Chain {
	t.Helper()
	c := &Chain{Anvil: StartAnvil(t, 8453, "--slots-in-an-epoch", "2"), Token: BaseUSDC, balancesSlot: baseBalancesSlot}
	var code hexutil.Bytes
	c.Call(&code, "eth_call", map[string]hexutil.Bytes{"data": Bytecode(t, "Token")}, "latest")
	c.Call(nil, "anvil_setCode", c.Token, code)
	c.Mine(1)
	return c
}

// Tempo runs chain 4217, with a copy of a built-in TIP-20 token as USDC.e.
// It answers many invalid transactions with a hash and then drops them.
func Tempo(t testing.TB) *Chain {
	t.Helper()
	// Earlier forks have no expiring nonces.
	c := &Chain{Anvil: StartAnvil(t, 4217, "--network", "tempo", "--hardfork", "T4"), Token: TempoUSDCe, balancesSlot: tempoBalancesSlot}
	builtIn := common.HexToAddress("0x20c0000000000000000000000000000000000001")
	c.Call(nil, "anvil_setCode", c.Token, "0xef")
	for _, slot := range []uint64{2, 3, 4, 6, 7, 8, 13} {
		var value common.Hash
		c.Call(&value, "eth_getStorageAt", builtIn, Word(slot), "latest")
		c.Call(nil, "anvil_setStorageAt", c.Token, Word(slot), value)
	}
	// Fees can be paid in the token only if the validator takes it.
	validator := NewAccount(t).Address
	c.Call(nil, "anvil_setValidatorFeeToken", validator, c.Token)
	c.Call(nil, "anvil_setCoinbase", validator)
	c.Mine(1)
	return c
}

// NewAccount makes an account with that many token units, and one ether.
func (c *Chain) NewAccount(units uint64) Account {
	account := NewAccount(c.t)
	c.SetNativeBalance(account.Address, big.NewInt(params.Ether))
	c.SetBalance(account.Address, units)
	return account
}

// Balance is an address's token units.
func (c *Chain) Balance(of common.Address) uint64 {
	c.t.Helper()
	answer, err := c.Client.CallContract(c.t.Context(), ethereum.CallMsg{To: &c.Token, Data: CallData("balanceOf(address)", AddressWord(of))}, nil)
	require.NoError(c.t, err)
	return new(big.Int).SetBytes(answer).Uint64()
}

// SetBalance sets an address's token units, with no transaction and no log.
// A Reorg that reaches the newest block undoes it: Mine first.
func (c *Chain) SetBalance(of common.Address, units uint64) {
	c.setEntry(c.balancesSlot, of, units)
}

// Mint adds to an address's token units, as SetBalance does.
func (c *Chain) Mint(to common.Address, units uint64) { c.SetBalance(to, c.Balance(to)+units) }

// Blacklist sets whether Base's token refuses transfers from and to an address.
func (c *Chain) Blacklist(address common.Address, listed bool) {
	require.Equal(c.t, BaseUSDC, c.Token, "only Base's token has a blacklist")
	var flag uint64
	if listed {
		flag = 1
	}
	c.setEntry(baseBlacklistSlot, address, flag)
}

func (c *Chain) setEntry(mappingSlot uint64, key common.Address, value uint64) {
	slot := crypto.Keccak256Hash(AddressWord(key).Bytes(), Word(mappingSlot).Bytes())
	c.Call(nil, "anvil_setStorageAt", c.Token, slot, Word(value))
}

// Transfer sends a plain token transfer, as Send does.
func (c *Chain) Transfer(from Account, to common.Address, units uint64) common.Hash {
	return c.Send(from, &c.Token, CallData("transfer(address,uint256)", AddressWord(to), Word(units)))
}

// Transfer is one of the token's Transfer logs.
type Transfer struct {
	From, To common.Address
	Units    uint64
	Tx       common.Hash
	Block    uint64
}

// Transfers lists every transfer from one address to another, oldest first.
func (c *Chain) Transfers(from, to common.Address) []Transfer {
	c.t.Helper()
	logs, err := c.Client.FilterLogs(c.t.Context(), ethereum.FilterQuery{
		Addresses: []common.Address{c.Token},
		Topics:    [][]common.Hash{{crypto.Keccak256Hash([]byte("Transfer(address,address,uint256)"))}, {AddressWord(from)}, {AddressWord(to)}},
	})
	require.NoError(c.t, err)
	var transfers []Transfer
	for _, log := range logs {
		transfers = append(transfers, Transfer{from, to, new(big.Int).SetBytes(log.Data).Uint64(), log.TxHash, log.BlockNumber})
	}
	return transfers
}

// CallData encodes a call whose arguments are one word each.
func CallData(signature string, args ...common.Hash) []byte {
	data := slices.Clone(crypto.Keccak256([]byte(signature))[:4])
	for _, arg := range args {
		data = append(data, arg.Bytes()...)
	}
	return data
}

// Word is a number as an argument of CallData.
func Word(n uint64) common.Hash { return common.BigToHash(new(big.Int).SetUint64(n)) }

// AddressWord is an address as an argument of CallData.
func AddressWord(address common.Address) common.Hash { return common.BytesToHash(address.Bytes()) }
