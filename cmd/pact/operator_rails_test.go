//go:build rails

package main

import (
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"pact/engine/wire"
	"pact/httpd"
	"pact/rails/evm/evmtest"
)

func TestTheOperatorRunsALiveRail(t *testing.T) {
	for rail, start := range map[wire.Rail]func(testing.TB) *evmtest.Chain{wire.X402: evmtest.Base, wire.MPP: evmtest.Tempo} {
		t.Run(string(rail), func(t *testing.T) {
			t.Parallel()
			chain := start(t)
			testscript.Run(t, testscript.Params{
				Files:     []string{"testdata/operator_rails.txtar"},
				Condition: func(name string) (bool, error) { return name == string(rail), nil },
				Setup: func(env *testscript.Env) error {
					for suffix, value := range map[string]string{"RPC_URL": chain.URL, "CONFIRMATIONS": "1", "POLL": "20ms"} {
						env.Setenv(httpd.RailSetting(rail, suffix), value)
					}
					for _, name := range []string{"FIRST", "SECOND"} {
						env.Setenv(name, evmtest.NewAccount(t).Address.Hex())
					}
					env.Setenv("RAIL", string(rail))
					env.Setenv("PREFIX", httpd.RailSetting(rail, ""))
					env.Setenv("OTHER_KEY", evmtest.NewAccount(t).HexKey())
					env.Setenv("PACT_WALLET_TEMPO_RPC", chain.URL)
					env.Setenv("HOME", env.WorkDir)
					env.Setenv("DOCKER_HOST", "unix://"+env.WorkDir+"/no-docker.sock")
					env.Setenv("GORACE", "atexit_sleep_ms=0")
					writeSelfSigned(t, env.WorkDir)
					return nil
				},
				Cmds: map[string]func(*testscript.TestScript, bool, []string){
					"agents": agents, "as": as, "keep": keep, "fails": fails, "expand": expand, "listening": listening,
					"until": until, "chain": chainCommand(chain),
				},
			})
		})
	}
}

// writeSelfSigned leaves cert.pem and key.pem for 127.0.0.1. The certificate is its own CA.
func writeSelfSigned(t *testing.T, dir string) {
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	for name, block := range map[string]*pem.Block{"cert.pem": {Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}, "key.pem": {Type: "PRIVATE KEY", Bytes: key}} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), pem.EncodeToMemory(block), 0o600))
	}
}

func await(ts *testscript.TestScript, what string, done func() bool) {
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("waited in vain for %s", what)
		}
	}
}

// until PATTERN ARGS... runs pact until its stdout matches.
func until(ts *testscript.TestScript, _ bool, args []string) {
	await(ts, strings.Join(args, " "), func() bool {
		ts.Check(ts.Exec("pact", args[1:]...))
		return regexp.MustCompile(args[0]).MatchString(ts.ReadFile("stdout"))
	})
}

// chainCommand makes: chain pause|resume|pooled, chain bar ADDRESS, and chain give|holds ADDRESS UNITS.
func chainCommand(chain *evmtest.Chain) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, _ bool, args []string) {
		args = append(args, "", "0")
		account := common.HexToAddress(args[1])
		units, _ := strconv.ParseUint(args[2], 10, 64) // 0 where there are none
		switch args[0] {
		case "pause":
			chain.Automine(false)
		case "resume":
			chain.Automine(true)
			chain.Mine(1)
		case "pooled":
			await(ts, "a transaction", func() bool { return chain.Pending() > 0 })
		case "bar":
			chain.Blacklist(account, true)
			chain.Mine(1)
		case "give":
			chain.Mint(account, units)
			chain.SetNativeBalance(account, chain.NativeBalance(chain.NewAccount(0).Address))
			chain.Mine(1)
		case "holds":
			if held := chain.Balance(account); held != units {
				ts.Fatalf("%s holds %d units", account, held)
			}
		default:
			ts.Fatalf("unknown: chain %s", args[0])
		}
	}
}
