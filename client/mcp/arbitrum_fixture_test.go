package mcp_test

import (
	"context"
	"fmt"
	"io"
	"math/big"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/client/mcp"
)

// The vectors' accounts, contracts and clock.
const (
	walletA   = "0x7E5F4552091A69125d5DfCb7b8C2659029395Bdf" // creator and agentA
	walletB   = "0x2B5AD5c4795c026514f8317c7a215E218DcCD6cF" // recipient and agentB
	walletC   = "0x6813Eb9362372EEF6200f3b1dbC3f819671cBA69" // arbitrator
	tokenAt   = "0x809c2540358E2cF37050cCE41A610cb6CE66Abe1"
	escrowAt  = "0x220B97972d6028Acd70221890771E275e7734BFB"
	channelAt = "0x5a9D124c05B425CD90613326577E03B3eBd1F891"
	frozenNow = 1800000000
	someWork  = "0xabababababababababababababababababababababababababababababababab"
	rpcKey    = "made-up-rpc-key"
)

// chainState is what a fake node shows. The records are the contracts' words, with id 0.
type chainState struct {
	chainID, now       int
	escrow, channel    []any
	balance, allowance any
	code               string
	failure            string
}

// fakeArbitrum moves on a block with each look at its head, and refuses calls at any block but that one.
type fakeArbitrum struct {
	mu sync.Mutex
	chainState
	head    uint64
	methods []string
}

func (f *fakeArbitrum) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		ID     jsontext.Value `json:"id"`
		Method string         `json:"method"`
		Params []any          `json:"params"`
	}
	_ = json.UnmarshalRead(r.Body, &request)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.methods = append(f.methods, request.Method)
	answer := map[string]any{"jsonrpc": "2.0", "id": request.ID}
	if result, err := f.answer(request.Method, request.Params); err != nil {
		answer["error"] = map[string]any{"code": -32000, "message": fmt.Sprintf("%v at http://%s%s", err, r.Host, r.URL)}
	} else {
		answer["result"] = result
	}
	_ = json.MarshalWrite(w, answer)
}

func (f *fakeArbitrum) answer(method string, params []any) (any, error) {
	switch {
	case f.failure != "":
		return nil, fmt.Errorf("%s", f.failure)
	case method == "eth_chainId":
		return hexutil.Uint64(f.chainID), nil
	case method == "eth_getBlockByNumber":
		f.head++
		return map[string]any{"number": hexutil.Uint64(f.head), "hash": someWork, "timestamp": hexutil.Uint64(f.now)}, nil
	case len(params) != 2 || params[1] != hexutil.EncodeUint64(f.head):
		return nil, fmt.Errorf("%s is not pinned to the head", method)
	case method == "eth_getCode":
		return "0x" + f.code, nil
	}
	call := params[0].(map[string]any)
	data := call["data"].(string)
	record := func(words []any, size int) []any {
		if words == nil || strings.Trim(data[10:], "0") != "" {
			return make([]any, size)
		}
		return words
	}
	words, known := map[string][]any{
		tokenAt + "0x70a08231":   {f.balance},
		tokenAt + "0xdd62ed3e":   {f.allowance},
		escrowAt + "0x90c0686d":  {min(1, len(f.escrow))},
		escrowAt + "0x3c7bc6b7":  record(f.escrow, 12),
		channelAt + "0xf4606f00": {min(1, len(f.channel))},
		channelAt + "0x10df54a0": record(f.channel, 9),
	}[common.HexToAddress(call["to"].(string)).Hex()+data[:10]]
	if !known {
		return "0x", nil
	}
	return "0x" + abiWords(words...), nil
}

// abiWords encodes integers, hex strings and nil, which is zero.
func abiWords(values ...any) (encoded string) {
	for _, value := range values {
		number := new(big.Int)
		if value != nil {
			number.SetString(fmt.Sprint(value), 0)
		}
		encoded += fmt.Sprintf("%064x", number)
	}
	return encoded
}

func baseUnits(pact int) string { return fmt.Sprintf("%d000000000000000000", pact) }

// The positions in an escrow's record that tests change.
const (
	escrowArbitrator = 2
	escrowFee        = 4
	escrowDeadline   = 5
	escrowWindow     = 6
	escrowWork       = 10
)

// escrowIn is the vectors' escrow. Whatever led to the status happened at frozenNow.
func escrowIn(status int) []any {
	words := []any{walletA, walletB, walletC, baseUnits(500), baseUnits(50), frozenNow + 72*3600, 24 * 3600, 72 * 3600, 0, 0, 0, status}
	if status >= 1 {
		words[8], words[escrowWork] = frozenNow, someWork
	}
	if status == 2 {
		words[9] = frozenNow
	}
	return words
}

func changed(words []any, changes map[int]any) []any {
	for position, value := range changes {
		words[position] = value
	}
	return words
}

// channelIn is the vectors' channel.
func channelIn(state int) []any {
	return [][]any{
		{walletA, walletB, baseUnits(1000), 0, 0, baseUnits(1000), 0, 0, 0},
		{walletA, walletB, baseUnits(1000), 0, 1, baseUnits(900), baseUnits(100), frozenNow + 3600, 1},
		{walletA, walletB, baseUnits(1000), 0, 2, "749500000000000000000", "250500000000000000000", frozenNow + 7199, 2},
	}[state]
}

// arbitrumTools is an MCP client of a server whose node is fake.
type arbitrumTools struct {
	node    *fakeArbitrum
	rpc     *httptest.Server
	session *sdk.ClientSession
	tools   map[string]*sdk.Tool
}

func startArbitrumTools(t *testing.T) *arbitrumTools {
	a := &arbitrumTools{node: &fakeArbitrum{}, tools: map[string]*sdk.Tool{}}
	a.show(chainState{})
	a.rpc = httptest.NewServer(a.node)
	t.Cleanup(a.rpc.Close)
	server, err := mcp.New(mcp.Config{ArbitrumRPCURL: a.rpc.URL + "/v2/" + rpcKey, Now: func() time.Time { return time.UnixMilli(frozenNow*1000 + 789) }})
	require.NoError(t, err)
	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.ServeStdio(context.Background(), serverIn, serverOut); _ = serverOut.Close() })
	a.session, err = sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.IOTransport{Reader: clientIn, Writer: clientOut}, nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = a.session.Close(); serving.Wait() })
	for tool, err := range a.session.Tools(t.Context(), nil) {
		require.NoError(t, err)
		a.tools[tool.Name] = tool
	}
	return a
}

// show replaces the chain. Unless the state says otherwise it is Arbitrum One at frozenNow, where everyone holds 10000 PACT.
func (a *arbitrumTools) show(state chainState) {
	if state.chainID == 0 {
		state.chainID = 42161
	}
	if state.now == 0 {
		state.now = frozenNow
	}
	if state.balance == nil {
		state.balance = baseUnits(10000)
	}
	a.node.mu.Lock()
	defer a.node.mu.Unlock()
	a.node.chainState = state
}

func (a *arbitrumTools) requests() []string {
	a.node.mu.Lock()
	defer a.node.mu.Unlock()
	return a.node.methods
}

// call takes the arguments as text, so that numbers keep their digits. $A, $B and $C stand for the wallets.
func (a *arbitrumTools) call(t *testing.T, tool, arguments string) (*sdk.CallToolResult, string) {
	t.Helper()
	params := &sdk.CallToolParams{Name: tool}
	if arguments != "" {
		params.Arguments = jsontext.Value(strings.NewReplacer("$A", `"`+walletA+`"`, "$B", `"`+walletB+`"`, "$C", `"`+walletC+`"`).Replace(arguments))
	}
	result, err := a.session.CallTool(t.Context(), params)
	require.NoError(t, err)
	return result, result.Content[0].(*sdk.TextContent).Text
}

// result also holds the answer to the tool's own output schema.
func (a *arbitrumTools) result(t *testing.T, tool, arguments string) (output map[string]any) {
	t.Helper()
	result, text := a.call(t, tool, arguments)
	require.False(t, result.IsError, text)
	require.NoError(t, json.Unmarshal([]byte(text), &output))
	assert.Equal(t, output, result.StructuredContent)
	resolved, err := recoded[*jsonschema.Schema](t, a.tools[tool].OutputSchema).Resolve(nil)
	require.NoError(t, err)
	assert.NoError(t, resolved.Validate(output))
	return output
}

func (a *arbitrumTools) refusal(t *testing.T, tool, arguments string) string {
	t.Helper()
	result, text := a.call(t, tool, arguments)
	require.True(t, result.IsError, text)
	return text
}

// expect takes "" for a success, or else a part of the refusal.
func (a *arbitrumTools) expect(t *testing.T, tool, arguments, refusal string) {
	t.Helper()
	if refusal == "" {
		a.result(t, tool, arguments)
	} else {
		assert.Contains(t, a.refusal(t, tool, arguments), refusal)
	}
}

func recoded[T any](t *testing.T, value any) (out T) {
	text, err := json.Marshal(value)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &out))
	return out
}

func arbitrumVectors[T any](t *testing.T, name string) (vectors T) {
	text, err := os.ReadFile("../../rails/arbitrum/testdata/" + name)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &vectors, json.MatchCaseInsensitiveNames(true)))
	return vectors
}

func withMember(arguments, member string) string {
	return strings.TrimSuffix(strings.TrimSpace(arguments), "}") + "," + member + "}"
}
