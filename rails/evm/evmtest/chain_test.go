//go:build rails

package evmtest

import (
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/ethclient"
	"github.com/stretchr/testify/require"
)

func TestStandInChainsMoveTokens(t *testing.T) {
	for name, start := range map[string]func(testing.TB) *Chain{"base": Base, "tempo": Tempo} {
		t.Run(name, func(t *testing.T) {
			chain := start(t)
			from, to := chain.NewAccount(1_000_000), NewAccount(t).Address
			chain.Mine(1)

			chain.Automine(false)
			chain.Drop(chain.Transfer(from, to, 1))
			tx := chain.Transfer(from, to, 7)
			require.Equal(t, 1, chain.Pending())
			chain.Mine(1)
			require.Equal(t, []Transfer{{from.Address, to, 7, tx, chain.Head()}}, chain.Transfers(from.Address, to))
			require.EqualValues(t, 7, chain.Balance(to))

			chain.Reorg(1)
			require.Zero(t, chain.Balance(to))
			require.EqualValues(t, 1_000_000, chain.Balance(from.Address))

			chain.Mine(100)
			require.WithinDuration(t, time.Now(), chain.Now(), 30*time.Second, "blocks do not push the clock ahead")
			chain.AdvanceTime(time.Hour)
			require.WithinDuration(t, time.Now().Add(time.Hour), chain.Now(), time.Minute)
		})
	}
}

func TestATransferIsMinedWhenItReturns(t *testing.T) {
	chain := Base(t)
	from, to := chain.NewAccount(100), NewAccount(t).Address
	for sent := range uint64(30) {
		require.Equal(t, sent, chain.Balance(to))
		chain.Transfer(from, to, 1)
	}
}

func TestStandInTokenHasABlacklist(t *testing.T) {
	chain := Base(t)
	from, to := chain.NewAccount(10), NewAccount(t).Address
	chain.Blacklist(to, true)
	require.Equal(t, types.ReceiptStatusFailed, chain.Receipt(chain.Transfer(from, to, 1)).Status)
	chain.Blacklist(to, false)
	require.Equal(t, types.ReceiptStatusSuccessful, chain.Receipt(chain.Transfer(from, to, 1)).Status)
}

func TestProxyLosesRequestsAndAnswers(t *testing.T) {
	node := StartAnvil(t, 1337)
	proxy := StartProxy(t, node.URL)
	client, err := ethclient.Dial(proxy.URL)
	require.NoError(t, err)
	mine := func() error { return client.Client().Call(nil, "evm_mine") }

	proxy.Before("evm_mine", HangUp)
	require.Error(t, mine())
	require.Zero(t, node.Head())

	proxy.Before("evm_mine", nil)
	proxy.After(AnyMethod, HangUp)
	require.Error(t, mine())
	require.EqualValues(t, 1, node.Head())

	proxy.After(AnyMethod, nil)
	require.NoError(t, mine())
	require.Equal(t, 3, proxy.Count("evm_mine"))
}
