//go:build rails

package onchain

import (
	"context"
	"io"
	"maps"
	"math/big"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/go-json-experiment/json"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/client/mcp"
	"pact/rails/evm/evmtest"
)

// object is a tool's arguments or its result.
type object = map[string]any

func with(base, changes object) object {
	merged := maps.Clone(base)
	maps.Copy(merged, changes)
	return merged
}

// tools is an MCP client of a server of its own.
type tools struct {
	t       *testing.T
	session *sdk.ClientSession
}

func connect(t *testing.T, config mcp.Config) tools {
	server, err := mcp.New(config)
	require.NoError(t, err)
	requests, requester := io.Pipe()
	answers, answerer := io.Pipe()
	ended := make(chan error)
	go func() { ended <- server.ServeStdio(context.Background(), requests, answerer) }()
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).
		Connect(t.Context(), &sdk.IOTransport{Reader: answers, Writer: requester}, nil)
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, session.Close())
		assert.NoError(t, <-ended)
	})
	return tools{t, session}
}

// try returns a call's text, which is JSON unless the tool refused.
func (c tools) try(tool string, arguments object) (text string, refused bool) {
	c.t.Helper()
	result, err := c.session.CallTool(c.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: arguments})
	require.NoError(c.t, err)
	return result.Content[0].(*sdk.TextContent).Text, result.IsError
}

func (c tools) refusal(tool string, arguments object) string {
	c.t.Helper()
	text, refused := c.try(tool, arguments)
	require.True(c.t, refused, "%s answered %s", tool, text)
	return text
}

func call[Result any](c tools, tool string, arguments object) (result Result) {
	c.t.Helper()
	text, refused := c.try(tool, arguments)
	require.False(c.t, refused, "%s refused: %s", tool, text)
	require.NoError(c.t, json.Unmarshal([]byte(text), &result))
	return result
}

// shows holds a tool's result to the members of want.
func (c tools) shows(tool string, arguments, want object) {
	c.t.Helper()
	got := call[object](c, tool, arguments)
	require.Equal(c.t, with(got, want), got)
}

type step struct {
	To   common.Address `json:"to"`
	Data hexutil.Bytes  `json:"data"`
}

type plan struct {
	step
	ChainID  uint64   `json:"chainId"`
	Value    string   `json:"value"`
	Steps    []step   `json:"steps"`
	Warnings []string `json:"warnings"`
}

func requireWarning(t *testing.T, p plan, words string) {
	t.Helper()
	require.Contains(t, strings.Join(p.Warnings, "\n"), words)
}

// world is a chain, a server whose clock is the chain's, and agents who hold 10,000 PACT each.
type world struct {
	tools
	chain                    *evmtest.ArbitrumChain
	contracts                map[common.Address]abi.ABI
	clock                    atomic.Int64
	alice, bob, judge, other evmtest.Account
}

const endowment = 10_000

func newWorld(t *testing.T) *world {
	t.Parallel()
	chain := evmtest.Arbitrum(t)
	w := &world{
		chain: chain,
		contracts: map[common.Address]abi.ABI{
			evmtest.ArbitrumToken:   evmtest.ABI(t, "ArbitrumToken"),
			evmtest.ArbitrumEscrow:  evmtest.ABI(t, "ArbitrumEscrow"),
			evmtest.ArbitrumChannel: evmtest.ABI(t, "ArbitrumChannel"),
		},
		alice: chain.Endow(evmtest.NumberedAccount(t, 1), endowment), bob: chain.Endow(evmtest.NumberedAccount(t, 2), endowment),
		judge: chain.NewAccount(endowment), other: chain.NewAccount(endowment),
	}
	w.clock.Store(chain.Now().Unix())
	w.tools = connect(t, mcp.Config{ArbitrumRPCURL: chain.URL, Now: w.now})
	return w
}

func (w *world) now() time.Time { return time.Unix(w.clock.Load(), 0) }

func (w *world) wait(d time.Duration) { w.setTime(w.now().Add(d)) }

func (w *world) setTime(at time.Time) {
	w.chain.SetTime(at)
	w.clock.Store(at.Unix())
}

// send asks for a plan, and has it signed and mined a second later. It returns the names of the
// events that the escrow and the channel emitted.
func (w *world) send(from evmtest.Account, tool string, arguments object) (events []string) {
	w.t.Helper()
	p := call[plan](w.tools, tool, with(arguments, object{"from": from.Address.Hex()}))
	require.Equal(w.t, w.chain.ChainID, p.ChainID)
	require.Equal(w.t, "0", p.Value)
	if p.Steps == nil {
		p.Steps = []step{p.step}
	}
	require.Equal(w.t, p.step, p.Steps[len(p.Steps)-1])
	w.wait(time.Second)
	for _, s := range p.Steps {
		for _, log := range w.chain.Transact(from, s.To, s.Data).Logs {
			if contract := w.contracts[log.Address]; log.Address != evmtest.ArbitrumToken {
				event, err := contract.EventByID(log.Topics[0])
				require.NoError(w.t, err)
				events = append(events, event.Name)
			}
		}
	}
	return events
}

// gains is what each holder has won or lost since the world began, in PACT. "" means nothing.
type gains struct{ alice, bob, judge, other, escrow, channel string }

func (w *world) requireGains(want gains) {
	w.t.Helper()
	gain := func(holder common.Address, start int64) string {
		balance := w.chain.Balance(holder)
		w.shows("pact_get_balance", object{"address": holder.Hex()}, object{"balanceWei": balance.String(), "balance": inPACT(balance) + " PACT"})
		if balance.Sub(balance, evmtest.PACT(start)).Sign() == 0 {
			return ""
		}
		return inPACT(balance)
	}
	require.Equal(w.t, want, gains{
		gain(w.alice.Address, endowment), gain(w.bob.Address, endowment), gain(w.judge.Address, endowment),
		gain(w.other.Address, endowment), gain(evmtest.ArbitrumEscrow, 0), gain(evmtest.ArbitrumChannel, 0),
	})
}

func inPACT(units *big.Int) string {
	amount := new(big.Rat).SetFrac(units, evmtest.PACT(1))
	digits, _ := amount.FloatPrec()
	return amount.FloatString(digits)
}

func iso(at time.Time) string { return at.UTC().Format("2006-01-02T15:04:05.000Z") }
