package evmtest

import (
	"math/big"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/ethclient"
	"github.com/ethereum/go-ethereum/params"
	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
)

// Anvil is a node that mines each transaction at once, until told otherwise.
// Its methods fail the test that started it.
type Anvil struct {
	URL     string
	ChainID uint64
	Client  *ethclient.Client

	t testing.TB
}

// StartAnvil runs an empty chain until the test ends.
func StartAnvil(t testing.TB, chainID uint64, flags ...string) *Anvil {
	t.Helper()
	// The binary itself: killing npm's wrapper would leave the node running.
	binary := installed(t, "node_modules", "@foundry-rs", "anvil-"+runtime.GOOS+"-"+runtime.GOARCH, "bin", "anvil")
	url := start(t, exec.Command(binary, append(flags,
		"--chain-id", strconv.FormatUint(chainID, 10), "--host", "127.0.0.1", "--port", "0", "--threads", "1")...))
	client, err := ethclient.Dial(url)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return &Anvil{URL: url, ChainID: chainID, Client: client, t: t}
}

// Call makes a JSON-RPC call. result may be nil.
func (a *Anvil) Call(result any, method string, args ...any) {
	a.t.Helper()
	require.NoError(a.t, a.Client.Client().Call(result, method, args...), method)
}

// Head is the number of the newest block.
func (a *Anvil) Head() uint64 {
	var head hexutil.Uint64
	a.Call(&head, "eth_blockNumber")
	return uint64(head)
}

// Now is the time of the newest block.
func (a *Anvil) Now() time.Time {
	var block struct{ Timestamp hexutil.Uint64 }
	a.Call(&block, "eth_getBlockByNumber", "latest", false)
	return time.Unix(int64(block.Timestamp), 0)
}

// Mine adds blocks.
func (a *Anvil) Mine(blocks int) {
	for range blocks {
		a.Call(nil, "evm_mine")
	}
}

// Automine sets whether a transaction is mined at once, or waits for Mine.
func (a *Anvil) Automine(on bool) { a.Call(nil, "evm_setAutomine", on) }

// MineEvery adds a block at each interval, until stop is called or the test ends.
func (a *Anvil) MineEvery(interval time.Duration) (stop func()) {
	done := make(chan struct{})
	var miner sync.WaitGroup
	miner.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(interval):
				if err := a.Client.Client().Call(nil, "evm_mine"); err != nil {
					a.t.Errorf("mining: %v", err)
					return
				}
			}
		}
	})
	stop = sync.OnceFunc(func() {
		close(done)
		miner.Wait()
	})
	a.t.Cleanup(stop)
	return stop
}

// Reorg replaces the newest blocks with empty ones. Their transactions are forgotten.
func (a *Anvil) Reorg(depth int) { a.Call(nil, "anvil_reorg", depth, []any{}) }

// Pending counts the transactions that the next block could hold.
func (a *Anvil) Pending() int {
	var pool struct{ Pending hexutil.Uint }
	a.Call(&pool, "txpool_status")
	return int(pool.Pending)
}

// Drop makes the node forget a transaction that is not yet mined.
func (a *Anvil) Drop(tx common.Hash) { a.Call(nil, "anvil_dropTransaction", tx) }

// DropAll makes the node forget every transaction that is not yet mined.
func (a *Anvil) DropAll() { a.Call(nil, "anvil_dropAllTransactions") }

// AdvanceTime moves the chain's clock ahead for good, and mines a block.
func (a *Anvil) AdvanceTime(by time.Duration) {
	a.Call(nil, "evm_increaseTime", int64(by.Seconds()))
	a.Mine(1)
}

// NativeBalance is an address's ether, in wei.
func (a *Anvil) NativeBalance(of common.Address) *big.Int {
	var wei hexutil.Big
	a.Call(&wei, "eth_getBalance", of, "latest")
	return wei.ToInt()
}

// SetNativeBalance sets an address's ether, in wei.
func (a *Anvil) SetNativeBalance(of common.Address, wei *big.Int) {
	a.Call(nil, "anvil_setBalance", of, (*hexutil.Big)(wei))
}

// Send signs and sends a call, or with no recipient a deployment. It waits for the block only if Automine is on.
func (a *Anvil) Send(from Account, to *common.Address, data []byte) common.Hash {
	a.t.Helper()
	nonce, err := a.Client.PendingNonceAt(a.t.Context(), from.Address)
	require.NoError(a.t, err)
	tx, err := types.SignNewTx(from.Key, types.LatestSignerForChainID(new(big.Int).SetUint64(a.ChainID)), &types.DynamicFeeTx{
		Nonce: nonce, To: to, Data: data, Gas: 5_000_000, GasFeeCap: big.NewInt(25 * params.GWei), GasTipCap: big.NewInt(1),
	})
	require.NoError(a.t, err)
	require.NoError(a.t, a.Client.SendTransaction(a.t.Context(), tx))
	var automine bool
	if a.Call(&automine, "anvil_getAutomine"); automine {
		a.Receipt(tx.Hash()) // the node answers before it mines
	}
	return tx.Hash()
}

// Receipt waits until a transaction is mined.
func (a *Anvil) Receipt(tx common.Hash) *types.Receipt {
	a.t.Helper()
	var receipt *types.Receipt
	require.Eventually(a.t, func() bool {
		receipt, _ = a.Client.TransactionReceipt(a.t.Context(), tx)
		return receipt != nil
	}, time.Minute, 5*time.Millisecond, "transaction %s was not mined", tx)
	return receipt
}

// Bytecode is the creation code of a contract in the peers folder.
func Bytecode(t testing.TB, contract string) []byte { return compiled(t, contract).Bytecode }

// ABI describes a contract in the peers folder.
func ABI(t testing.TB, contract string) abi.ABI { return compiled(t, contract).ABI }

type artifact struct {
	ABI      abi.ABI       `json:"abi"`
	Bytecode hexutil.Bytes `json:"bytecode"`
}

func compiled(t testing.TB, contract string) artifact {
	t.Helper()
	file, err := os.ReadFile(installed(t, "out", contract+".json"))
	require.NoError(t, err)
	var out artifact
	require.NoError(t, json.Unmarshal(file, &out))
	return out
}
