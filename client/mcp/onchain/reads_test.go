//go:build rails

package onchain

import (
	"errors"
	"math/big"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/stretchr/testify/require"

	"pact/client/mcp"
	"pact/rails/evm/evmtest"
)

func TestCountsAreExactAndUnknownIDsAreErrors(t *testing.T) {
	w := newWorld(t)
	requireCounts := func(escrows, channels string) {
		w.shows("pact_get_info", nil, object{"stats": object{"totalEscrowsCreated": escrows, "totalChannelsOpened": channels}})
	}
	requireCounts("0", "0")
	require.Contains(t, w.refusal("pact_get_escrow", firstPact), "no escrow 0")
	require.Contains(t, w.refusal("pact_get_channel", firstChannel), "no channel 0")

	w.send(w.alice, "pact_build_create_escrow", w.terms())
	w.send(w.alice, "pact_build_create_escrow", w.terms())
	w.open("1")
	requireCounts("2", "1")
	w.shows("pact_get_escrow", object{"pactId": 1}, object{"status": "Active"})
	require.Contains(t, w.refusal("pact_get_escrow", object{"pactId": 2}), "no escrow 2")
	require.Contains(t, w.refusal("pact_get_channel", object{"channelId": 1}), "no channel 1")
}

// Other clients can store what the tools refuse to plan. The contract's own isReleaseable then panics.
func TestAnEscrowWithEndlessWindowsCanBeReadAndApproved(t *testing.T) {
	w := newWorld(t)
	w.send(w.alice, "pact_build_approve_token", object{"spender": "escrow", "amount": "5"})
	transact := func(from evmtest.Account, function string, values ...any) {
		w.chain.Transact(from, evmtest.ArbitrumEscrow, w.encode(action{contract: evmtest.ArbitrumEscrow, function: function, values: values}))
	}
	transact(w.alice, "create", w.bob.Address, w.judge.Address, evmtest.PACT(5), new(big.Int), abi.MaxUint256, abi.MaxUint256, abi.MaxUint256)
	transact(w.bob, "submitWork", new(big.Int), common.Hash{})
	w.shows("pact_get_escrow", firstPact, object{"deadlineUnix": abi.MaxUint256.String(), "workHash": common.Hash{}.Hex(), "isReleaseable": false})

	for _, tool := range []string{"pact_build_dispute_escrow", "pact_build_release_escrow"} {
		unchecked := call[plan](w.tools, tool, firstPact)
		require.Contains(t, w.chain.Reverts(w.alice.Address, unchecked.To, unchecked.Data), "overflow")
		w.refusal(tool, with(firstPact, object{"from": w.alice.Address.Hex()}))
	}
	w.send(w.alice, "pact_build_approve_escrow", firstPact)
	w.requireGains(gains{alice: "-5", bob: "5"})
}

// callsThatRead is one call of each kind that needs the node.
func callsThatRead(address common.Address) map[string]object {
	return map[string]object{
		"pact_get_info":              nil,
		"pact_get_escrow":            firstPact,
		"pact_get_channel":           firstChannel,
		"pact_get_balance":           {"address": address.Hex()},
		"pact_get_allowance":         {"owner": address.Hex(), "spender": "escrow"},
		"pact_build_release_escrow":  with(firstPact, object{"from": address.Hex()}),
		"pact_build_settle_channel":  with(firstChannel, object{"from": address.Hex()}),
		"pact_verify_channel_update": with(firstChannel, object{"nonce": 1, "balanceA": "1", "balanceB": "1", "sigA": "0x" + strings.Repeat("1b", 65)}),
	}
}

func TestANodeOfAnotherChainOrWithoutTheContractsIsRefused(t *testing.T) {
	t.Parallel()
	for chainID, reason := range map[uint64]string{421614: "serves chain 421614", 42161: "no PACT contract"} {
		client := connect(t, mcp.Config{ArbitrumRPCURL: evmtest.StartAnvil(t, chainID).URL})
		for tool, arguments := range callsThatRead(evmtest.NewAccount(t).Address) {
			require.Contains(t, client.refusal(tool, arguments), reason, tool)
		}
	}
}

func TestAFailingNodeIsAnErrorThatNeverShowsItsURL(t *testing.T) {
	w := newWorld(t)
	const key = "k3y-0f-the-0perat0r"
	proxy := evmtest.StartProxy(t, w.chain.URL)
	url := proxy.URL + "/v2/" + key
	client := connect(t, mcp.Config{ArbitrumRPCURL: url})
	quote := func(*evmtest.Call) error { return errors.New("over quota at " + url + " with key " + key) }
	for _, method := range []string{"eth_chainId", "eth_getBlockByNumber", "eth_call"} {
		for _, failure := range []evmtest.Hook{evmtest.HangUp, quote} {
			proxy.Before(method, failure)
			for tool, arguments := range callsThatRead(w.alice.Address) {
				text := client.refusal(tool, arguments)
				require.Contains(t, text, "cannot read Arbitrum One")
				require.NotContains(t, text, key)
				require.NotContains(t, text, "127.0.0.1")
			}
		}
		proxy.Before(method, nil)
	}
	client.shows("pact_get_balance", object{"address": w.alice.Address.Hex()}, object{"balance": "10000 PACT"})
}

func TestOneAnswerReadsOneBlock(t *testing.T) {
	w := newWorld(t)
	proxy := evmtest.StartProxy(t, w.chain.URL)
	w.send(w.alice, "pact_build_approve_token", object{"spender": "channel", "amount": "1"})
	opening := call[plan](w.tools, "pact_build_open_channel", object{"agentB": w.bob.Address.Hex(), "depositA": "1"})
	w.chain.Automine(false)
	w.chain.Send(w.alice, &opening.To, opening.Data)
	proxy.After("eth_call", func(*evmtest.Call) error { return w.chain.Client.Client().Call(nil, "evm_mine") })

	client := connect(t, mcp.Config{ArbitrumRPCURL: proxy.URL})
	client.shows("pact_get_info", nil, object{"stats": object{"totalEscrowsCreated": "0", "totalChannelsOpened": "0"}})
	client.shows("pact_get_info", nil, object{"stats": object{"totalEscrowsCreated": "0", "totalChannelsOpened": "1"}})
}
