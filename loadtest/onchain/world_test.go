//go:build rails

package onchain

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/client"
	"pact/engine/money"
	"pact/engine/wire"
	"pact/loadtest/child"
	"pact/loadtest/child/childtest"
	"pact/rails/evm/evmtest"
)

const (
	// patience bounds each wait, so that lost work fails a test instead of hanging it.
	patience  = time.Minute
	blockTime = 50 * time.Millisecond
	// reserve is the operator's own tokens in the escrow, from which Tempo takes its fees.
	reserve = 20_000_000
	// rpcSecret stands for the key in a hosted node's URL.
	rpcSecret = "k3y0fTheH0stedN0de"

	sendMethod    = "eth_sendRawTransaction"
	receiptMethod = "eth_getTransactionReceipt"
)

var executable string

func TestMain(m *testing.M) { childtest.Main(m, &executable) }

// route is one way for money to reach the escrow.
type route struct {
	name        string
	rail        wire.Rail
	network     string
	startChain  func(testing.TB) *evmtest.Chain
	library     evmtest.Library
	life        time.Duration // of the library's credentials
	facilitated bool
}

var (
	selfSettled = route{"x402 by mppx", wire.X402, "base", evmtest.Base, evmtest.MppxX402, time.Minute, false}
	facilitated = route{"x402 by x402-fetch and a facilitator", wire.X402, "base", evmtest.Base, evmtest.X402Fetch, time.Minute, true}
	tempo       = route{"mpp by mppx", wire.MPP, "tempo", evmtest.Tempo, evmtest.MppxTempo, 25 * time.Second, false}

	bothRails = []route{selfSettled, tempo}
	allRoutes = []route{selfSettled, facilitated, tempo}
)

// setting names one of the rail's own settings.
func (r route) setting(name string, value any) string {
	return fmt.Sprintf("PACT_%s_%s=%v", strings.ToUpper(string(r.rail)), name, value)
}

// world is one server with its chain. Agents reach the server through a front that
// keeps its URL over restarts, and the server reaches the chain through a proxy.
type world struct {
	testing.TB
	route
	ctx         context.Context
	payer       *evmtest.Payer
	chain       *evmtest.Chain
	node        *evmtest.Proxy
	facilitator *evmtest.Facilitator
	escrow      evmtest.Account
	evaluator   wire.Key
	treasury    *agent
	agents      []*agent

	url      string
	http     *http.Client
	dataDir  string
	restored bool
	settings []string
	server   atomic.Pointer[child.Server]
	// onAnswer runs when an answer reaches the front. Its error loses the answer.
	onAnswer atomic.Pointer[func() error]
}

// onEach runs a test on each route, in a world that is open for business, and then checks the books.
func onEach(t *testing.T, routes []route, test func(*world), configure ...func(*world)) {
	t.Parallel()
	payer := evmtest.StartPayer(t)
	for _, r := range routes {
		t.Run(r.name, func(t *testing.T) {
			t.Parallel()
			newWorld(t, r, payer).run(test, configure...)
		})
	}
}

// confirmations configures the depth, which is otherwise 1.
func confirmations(depth int) func(*world) {
	return func(w *world) { w.settings = append(w.settings, w.setting("CONFIRMATIONS", depth)) }
}

func newWorld(t testing.TB, r route, payer *evmtest.Payer) *world {
	w := &world{TB: t, route: r, payer: payer, chain: r.startChain(t), evaluator: wire.NewKey(), dataDir: filepath.Join(t.TempDir(), "data")}
	ctx, cancel := context.WithTimeout(t.Context(), 3*patience)
	t.Cleanup(cancel)
	w.ctx, w.http = ctx, &http.Client{Timeout: patience}
	w.escrow, w.node = w.chain.NewAccount(reserve), evmtest.StartProxy(t, w.chain.URL)
	w.startFront()
	w.treasury = w.newAgent()
	w.settings = []string{
		"PACT_RAILS=" + string(r.rail), "PACT_PUBLIC_URL=" + w.url, "PACT_EVALUATOR=stub",
		"PACT_EVALUATOR_SK=" + w.evaluator.Seed(), "PACT_TREASURY_PARTY=" + string(w.treasury.key.Party()),
		r.setting("SK", w.escrow.HexKey()), r.setting("RPC_URL", w.node.URL+"/"+rpcSecret), r.setting("NETWORK", r.network),
		r.setting("CONFIRMATIONS", 1), r.setting("POLL", "50ms"),
	}
	if r.facilitated {
		w.facilitator = evmtest.StartFacilitator(t, w.chain)
		w.settings = append(w.settings, r.setting("FACILITATOR_URL", w.facilitator.URL))
	}
	return w
}

func (w *world) run(test func(*world), configure ...func(*world)) {
	for _, change := range configure {
		change(w)
	}
	w.chain.Mine(10) // so that the reserve is confirmed at any depth
	w.start()
	w.treasury.bind()
	test(w)
	w.checkBooks()
}

func (w *world) startFront() {
	front := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			target, _ := url.Parse(w.server.Load().URL)
			r.SetURL(target)
		},
		ModifyResponse: func(*http.Response) error {
			if hook := w.onAnswer.Load(); hook != nil {
				return (*hook)()
			}
			return nil
		},
		ErrorHandler: func(answer http.ResponseWriter, _ *http.Request, _ error) { answer.WriteHeader(http.StatusBadGateway) },
	})
	w.Cleanup(front.Close)
	w.url = front.URL
}

// start runs the server, for the first time or again.
func (w *world) start() {
	server, err := child.Pact(w.ctx, executable, w.dataDir, w.settings...)
	require.NoError(w, err)
	w.server.Store(server)
	if w.url == "" {
		w.url = server.URL
	}
	w.Cleanup(func() {
		log := server.Kill()
		w.checkKeepsSecrets(log)
		if w.Failed() {
			w.Logf("the log of %s ends:\n%s", server.URL, log)
		}
	})
}

func (w *world) kill() { w.server.Load().Kill() }

func (w *world) checkKeepsSecrets(text string) {
	for _, secret := range []string{w.escrow.HexKey(), w.node.URL, rpcSecret} {
		assert.NotContains(w, text, secret)
	}
}

func (w *world) client(key wire.Key) *client.Client {
	c := client.New(w.url, key)
	c.HTTP = w.http
	return c
}

// answer is what the server said. Its status is 0 if it said nothing.
type answer struct {
	status int
	header http.Header
	body   string
}

func (w *world) request(ctx context.Context, method, path string, body []byte, headers map[string]string) answer {
	request, err := http.NewRequestWithContext(ctx, method, w.url+path, strings.NewReader(string(body)))
	if !assert.NoError(w, err) {
		return answer{}
	}
	for name, value := range headers {
		request.Header.Set(name, value)
	}
	response, err := w.http.Do(request)
	if err != nil {
		return answer{body: err.Error()}
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	w.checkKeepsSecrets(string(text))
	return answer{response.StatusCode, response.Header, string(text)}
}

type health struct {
	Pending struct {
		Payouts         int `json:"payouts"`
		FundingAttempts int `json:"fundingAttempts"`
	} `json:"pending"`
	PaymentRails map[wire.Rail]struct {
		Ready    bool `json:"ready"`
		Solvency struct {
			Balance     money.Total `json:"balance"`
			Liabilities money.Total `json:"liabilities"`
		} `json:"solvency"`
	} `json:"paymentRails"`
}

func (w *world) health() (h health) {
	said := w.request(w.ctx, http.MethodGet, "/health", nil, nil)
	require.NoError(w, json.Unmarshal([]byte(said.body), &h), said.body)
	return h
}

// until polls on the test's own goroutine, so that done may fail the test.
func (w *world) until(what string, done func() bool) {
	w.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		require.True(w, time.Now().Before(deadline), "still waiting until %s", what)
	}
}

// letServerLook returns once the server has asked the chain often enough to have seen it as it is now.
func (w *world) letServerLook() {
	w.Helper()
	enough := w.node.Count(evmtest.AnyMethod) + 40
	w.until("the server has looked at the chain", func() bool { return w.node.Count(evmtest.AnyMethod) >= enough })
}

// operate runs one of the operator's commands, and returns its output.
func (w *world) operate(args ...string) string {
	w.Helper()
	output, err := exec.CommandContext(w.ctx, executable, append(args, "--data", w.dataDir)...).CombinedOutput()
	require.NoError(w, err, "%s", output)
	w.checkKeepsSecrets(string(output))
	return string(output)
}
