package httpd_test

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"pact/engine"
	"pact/engine/refusal"
	"pact/engine/wire"
	"pact/httpd"
	"pact/rails/evm"
)

const (
	escrowSecret = "7c852118294e51e653712a81e05800f419141751be58f605c371e15141b007a6"
	nodeSecret   = "node-api-key"
	aWallet      = "0x1111111111111111111111111111111111111111"
)

// halfNode names its chain, once it has one, and refuses all else with an error that quotes its URL.
type halfNode struct {
	url             string
	chainID, others atomic.Uint64
}

func startHalfNode(t *testing.T, chainID uint64) *halfNode {
	n := new(halfNode)
	n.chainID.Store(chainID)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var call struct {
			ID     jsontext.Value `json:"id"`
			Method string         `json:"method"`
		}
		assert.NoError(t, json.UnmarshalRead(r.Body, &call))
		if call.Method != "eth_chainId" {
			n.others.Add(1)
		} else if id := n.chainID.Load(); id != 0 {
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":"%#x"}`, call.ID, id)
			return
		}
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":-1,"message":"no quota for %s"}}`, call.ID, r.URL)
	}))
	t.Cleanup(server.Close)
	n.url = server.URL + "/v2/" + nodeSecret
	return n
}

func bareSettings() string {
	key := wire.NewKey()
	return "PACT_EVALUATOR_SK=" + key.Seed() + "\nPACT_TREASURY_PARTY=" + string(key.Party()) + "\n"
}

func TestARailsSettingsLieOverItsPreset(t *testing.T) {
	settings, err := settingsFrom(t, bareSettings()+"PACT_X402_SK=0x"+escrowSecret+"\nPACT_MPP_SK="+escrowSecret,
		"PACT_MPP_NETWORK=tempo-moderato", "PACT_MPP_TOKEN="+aWallet, "PACT_MPP_CHAIN_ID=7", "PACT_MPP_CONFIRMATIONS=5", "PACT_MPP_POLL=2s", "PACT_MPP_FEE_BUDGET=0")
	require.NoError(t, err)
	base, err := settings.Escrow(wire.X402)
	require.NoError(t, err)
	assert.Equal(t, evm.Base, base.Network)
	assert.EqualValues(t, "0x90F79bf6EB2c4f870365E785982E1f101E93b906", base.EscrowAccount())
	tempo, err := settings.Escrow(wire.MPP)
	require.NoError(t, err)
	assert.Equal(t, []any{"pathUSD", aWallet, uint64(7), uint64(5), 2 * time.Second}, []any{tempo.Symbol, tempo.Token.Hex(), tempo.ChainID, tempo.Confirmations, tempo.Poll})
	assert.Zero(t, settings.Fees(wire.MPP).DailyBudget)
	assert.Positive(t, settings.Fees(wire.X402).DailyBudget)
}

func TestABadRailSettingStopsTheStartAndNoSecretIsQuoted(t *testing.T) {
	t.Parallel()
	base, tempo := startHalfNode(t, 8453), startHalfNode(t, 4217)
	good := bareSettings() + "PACT_RAILS=x402,mpp\nPACT_EVALUATOR=stub\nPACT_X402_SK=" + escrowSecret + "\nPACT_MPP_SK=" + escrowSecret +
		"\nPACT_X402_RPC_URL=" + base.url + "\nPACT_MPP_RPC_URL=" + tempo.url + "\n"
	faults := map[string]string{
		"PACT_RAILS=x402,x402":                          "PACT_RAILS must be",
		"PACT_EVALUATOR=":                               "PACT_EVALUATOR is not set",
		"PACT_PUBLIC_URL=http://pact.example":           "PACT_PUBLIC_URL must be set to this server's https://",
		"PACT_MPP_SK=":                                  "--rail mpp",
		"PACT_MPP_SK=" + escrowSecret + "0":             "PACT_MPP_SK: must be a secp256k1",
		"PACT_X402_SK=" + strings.Repeat("0", 64):       "PACT_X402_SK: must be a secp256k1",
		"PACT_X402_RPC_URL=":                            "PACT_X402_RPC_URL is not set",
		"PACT_X402_RPC_URL=ws://%" + nodeSecret:         "PACT_X402_RPC_URL: the RPC URL must start",
		"PACT_X402_RPC_URL=" + tempo.url:                "check PACT_X402_RPC_URL and PACT_X402_NETWORK",
		"PACT_X402_NETWORK=tempo":                       "PACT_X402_NETWORK must be base or base-sepolia",
		"PACT_MPP_CHAIN_ID=8453":                        "must differ",
		"PACT_MPP_POLL=-1s":                             "PACT_MPP_POLL must be from",
		"PACT_MPP_CONFIRMATIONS=100000":                 "PACT_MPP_CONFIRMATIONS must be from",
		"PACT_MPP_REALM='payment desk'":                 "PACT_MPP_REALM",
		"PACT_X402_FACILITATOR_TOKEN=" + nodeSecret:     "needs PACT_X402_FACILITATOR_URL",
		"PACT_X402_FACILITATOR_URL=ftp://" + nodeSecret: "PACT_X402_FACILITATOR_URL must be an https://",
	}
	for _, name := range []string{
		"X402_NETWORK", "X402_CHAIN_ID", "MPP_CHAIN_ID", "MPP_TOKEN", "MPP_CONFIRMATIONS", "X402_POLL", "MPP_FEE_BUDGET", "X402_MIN_RESERVE",
		"MPP_MAX_GAS_PRICE", "X402_ETHER_PRICE", "MOCK_HEARINGS_PER_DAY", "SANDBOX_IMAGES", "EVALUATOR_TIMEOUT", "RAILS",
	} {
		faults["PACT_"+name+"="+escrowSecret], faults["PACT_"+name+"="+base.url] = "PACT_"+name, "PACT_"+name
	}
	for line, want := range faults {
		settings, err := settingsFrom(t, good+line)
		if settings.Listen, settings.DockerHost = "127.0.0.1:0", ""; err == nil {
			_, err = httpd.Start(settings)
		}
		require.ErrorContains(t, err, want, line)
		require.NotContains(t, err.Error(), escrowSecret[:16])
		require.NotContains(t, err.Error(), nodeSecret)
	}

	settings, err := settingsFrom(t, good)
	require.NoError(t, err)
	settings.Listen = "0.0.0.0:8402"
	require.Len(t, settings.CheckRails(), 1)
	settings.PublicURL = "https://pact.example"
	require.Empty(t, settings.CheckRails())
}

type sharedLog struct {
	sync.Mutex
	bytes.Buffer
}

func (l *sharedLog) Write(line []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.Buffer.Write(line)
}

type railReport struct {
	Live   bool   `json:"live"`
	Ready  bool   `json:"ready"`
	Reason string `json:"reason"`
}

func (w *world) rail(name wire.Rail) railReport {
	return decoded[struct {
		Rails map[wire.Rail]railReport `json:"paymentRails"`
	}](w.get("/health")).Rails[name]
}

func (w *world) liveSpec() engine.Spec {
	spec := w.spec()
	spec.Rail, spec.Parties[0].Deposit, spec.Parties[1].Bond = wire.X402, engine.StakeOf(50_000), engine.StakeOf(0)
	return spec
}

func (w *world) probe(id wire.PactID) reply {
	return w.post("/pacts/"+id.String()+"/fund", w.sign(w.buyer, wire.ActionFund, engine.FundCall{RailAddress: aWallet}, id.String(), 0))
}

func onNode(t *testing.T, node *halfNode) func(*httpd.Settings) {
	return func(s *httpd.Settings) {
		s.Rails, s.X402.RPCURL, s.X402.Poll = []wire.Rail{wire.Mock, wire.X402}, node.url, 10*time.Millisecond
		require.NoError(t, s.X402.Key.UnmarshalText([]byte(escrowSecret)))
	}
}

func TestANodeThatIsDownHoldsUpOnlyItsRail(t *testing.T) {
	node, log := startHalfNode(t, 0), new(sharedLog)
	w := newWorld(t, onNode(t, node), func(s *httpd.Settings) { s.Log = slog.New(slog.NewJSONHandler(log, nil)) })
	w.underContract(&contract{succeeded: map[string]bool{}, refused: map[string]bool{}})
	assert.Equal(t, engine.Active, w.active().State)
	assert.Equal(t, railReport{Ready: true}, w.rail(wire.Mock))
	assert.Equal(t, railReport{Live: true, Reason: "the chain cannot be read"}, w.rail(wire.X402))
	assert.Zero(t, w.metric(`pact_rail_ready{rail="x402"}`))
	w.probe(w.must(w.as(w.buyer).Create(t.Context(), w.liveSpec())).ID).refused(http.StatusServiceUnavailable, refusal.Unavailable, "")

	node.chainID.Store(1)
	require.Eventually(t, func() bool { return strings.Contains(w.rail(wire.X402).Reason, "another chain") }, time.Minute, 10*time.Millisecond)
	assert.Zero(t, node.others.Load(), "nothing else is asked of a node on the wrong chain")
	node.chainID.Store(8453)
	require.Eventually(t, func() bool { return node.others.Load() > 0 }, time.Minute, 10*time.Millisecond)

	shown := string(w.get("/health").body) + string(w.get("/metrics").body)
	w.Stop()
	assert.Contains(t, log.String(), "no quota")
	assert.NotContains(t, shown+log.String(), nodeSecret)
	assert.NotContains(t, shown+log.String(), escrowSecret)
}

func TestASilentNodeHoldsUpNeitherTheStartNorHealth(t *testing.T) {
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // only then is a hang-up noticed
		<-r.Context().Done()
	}))
	t.Cleanup(silent.Close)
	w := newWorld(t, onNode(t, &halfNode{url: silent.URL}))
	assert.Equal(t, railReport{Live: true, Reason: "the chain cannot be read"}, w.rail(wire.X402))
	assert.Equal(t, engine.Active, w.active().State)
}

func TestTheTreasuryIsReadyOnceItHasBoundAnAddress(t *testing.T) {
	treasury := wire.NewKey()
	w := newWorld(t, onNode(t, startHalfNode(t, 8453)), func(s *httpd.Settings) { s.Treasury = treasury.Party() })
	assert.Contains(t, string(w.get("/health").body), `"x402":false`)
	assert.Zero(t, w.metric(`pact_rail_treasury_ready{rail="x402"}`))
	w.did(w.as(treasury).BindAddress(t.Context(), wire.X402, aWallet))
	assert.Contains(t, string(w.get("/health").body), `"x402":true`)
	assert.EqualValues(t, 1, w.metric(`pact_rail_treasury_ready{rail="x402"}`))
}

func TestAPactTakesNoMoneyOnceItsEscrowKeyIsReplaced(t *testing.T) {
	w := newWorld(t, onNode(t, startHalfNode(t, 8453)))
	id := w.must(w.as(w.buyer).Create(t.Context(), w.liveSpec())).ID
	require.NoError(t, w.Settings.X402.Key.UnmarshalText([]byte(strings.Repeat("1", 64))))
	w.Restart()
	assert.Contains(t, w.probe(id).refused(http.StatusConflict, refusal.WrongState, "").Message, "no longer uses")
}

func TestEscrowKeysAreAddedOnceAndNothingIsLost(t *testing.T) {
	text := strings.TrimSpace(bareSettings()) // with no end of line
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	for _, saved := range []string{text, wide, text + "\nPACT_MPP_SK="} {
		dir, elsewhere := t.TempDir(), filepath.Join(t.TempDir(), "secrets")
		require.NoError(t, os.WriteFile(elsewhere, []byte(saved), 0o600))
		require.NoError(t, os.Symlink(elsewhere, filepath.Join(dir, "pact.env")))
		created, err := httpd.WriteEscrowKey(dir, wire.X402, []string{"PACT_X402_SK=" + escrowSecret})
		require.NoError(t, err)
		require.False(t, created, "the environment has one")

		var made atomic.Int64
		var runs sync.WaitGroup
		for i := range 8 {
			runs.Go(func() {
				created, err := httpd.WriteEscrowKey(dir, httpd.LiveRails[i%2], nil)
				if assert.NoError(t, err) && created {
					made.Add(1)
				}
			})
		}
		runs.Wait()
		assert.EqualValues(t, 2, made.Load())
		settings, err := httpd.LoadSettings(dir, nil)
		require.NoError(t, err)
		assert.False(t, settings.X402.Key.Equal(settings.MPP.Key.PrivateKey))
		now, err := os.ReadFile(elsewhere)
		require.NoError(t, err)
		assert.Contains(t, string(now), text)
		assert.Contains(t, string(now), "PACT_X402_SK=")
	}
}
