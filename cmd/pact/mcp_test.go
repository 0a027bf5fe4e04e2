package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/client"
	"pact/engine/wire"
	"pact/httpd/httpdtest"
	"pact/loadtest/child"
	"pact/loadtest/child/childtest"
)

const (
	noNode      = "ARBITRUM_RPC_URL=http://127.0.0.1:0"
	initialize  = `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`
	buildEscrow = `{"name":"pact_build_create_escrow","arguments":{"recipient":"0x00000000000000000000000000000000000000aa","amount":"500","deadlineHours":72}}`
)

func mcpCommand(t testing.TB, executable string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), executable, append([]string{"mcp"}, args...)...)
	cmd.Env = []string{noNode, "PORT=0", "GORACE=atexit_sleep_ms=0"}
	return cmd
}

func saveIdentity(t testing.TB) string {
	path := filepath.Join(t.TempDir(), client.IdentityFile)
	require.NoError(t, client.Identity{Key: wire.NewKey(), Server: httpdtest.Start(t).URL}.Save(path))
	return path
}

// stdioServer is a process, of whose stdout every line must be the answer to a request.
type stdioServer struct {
	t     testing.TB
	cmd   *exec.Cmd
	in    io.WriteCloser
	out   *bufio.Reader
	asked int
}

func startStdio(t testing.TB, cmd *exec.Cmd) *stdioServer {
	in, err := cmd.StdinPipe()
	require.NoError(t, err)
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	s := &stdioServer{t: t, cmd: cmd, in: in, out: bufio.NewReader(out)}
	s.ask("initialize", initialize)
	fmt.Fprintln(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return s
}

func (s *stdioServer) ask(method, params string) string {
	s.asked++
	fmt.Fprintf(s.in, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", s.asked, method, params)
	line, err := s.out.ReadBytes('\n')
	require.NoError(s.t, err)
	var answer struct {
		Result jsontext.Value `json:"result"`
	}
	require.NoError(s.t, json.Unmarshal(line, &answer))
	require.NotNil(s.t, answer.Result, "%s", line)
	return string(answer.Result)
}

func (s *stdioServer) stop() {
	require.NoError(s.t, s.in.Close())
	rest, err := io.ReadAll(s.out)
	require.NoError(s.t, err)
	assert.Empty(s.t, string(rest))
	require.NoError(s.t, s.cmd.Wait())
}

// listenMCP starts a server with --http, and returns its URL.
func listenMCP(t *testing.T, cmd *exec.Cmd) string {
	stderr, err := cmd.StderrPipe()
	require.NoError(t, err)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait()
		assert.True(t, cmd.ProcessState.Success())
	})
	line, err := bufio.NewReader(stderr).ReadString('\n')
	require.NoError(t, err)
	require.Regexp(t, `^Serving MCP at http://127\.0\.0\.1:\d+/mcp\n$`, line)
	return strings.Fields(line)[3]
}

func TestMCPWritesOnlyProtocolToStdout(t *testing.T) {
	s := startStdio(t, mcpCommand(t, "pact", "--identity", saveIdentity(t)))
	assert.Contains(t, s.ask("tools/list", "{}"), "pact_cosign")
	assert.Contains(t, s.ask("tools/call", `{"name":"pact_whoami"}`), `"partyId":"ed25519:`)
	assert.Contains(t, s.ask("tools/call", buildEscrow), `"chainId":42161`)
	assert.Contains(t, s.ask("tools/call", `{"name":"pact_get"}`), `"isError":true`)
	s.stop()
}

func TestMCPLoadsNoKeyUnlessTold(t *testing.T) {
	cmd := mcpCommand(t, "pact")
	cmd.Env = append(cmd.Env, "PACT_HOME="+filepath.Dir(saveIdentity(t)))
	s := startStdio(t, cmd)
	assert.NotContains(t, s.ask("tools/list", "{}"), "pact_whoami")
	s.stop()
}

func TestMCPOverHTTP(t *testing.T) {
	tokenFile := filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(tokenFile, []byte("0123456789abcdef\n"), 0o600))
	connect := func(args ...string) error {
		session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(),
			&sdk.StreamableClientTransport{Endpoint: listenMCP(t, mcpCommand(t, "pact", args...))}, nil)
		if err != nil {
			return err
		}
		return session.Close()
	}
	assert.NoError(t, connect("--http"))
	assert.ErrorContains(t, connect("--http", "--identity", saveIdentity(t), "--token-file", tokenFile), "Unauthorized")
}

func TestMCPRefusesABadStart(t *testing.T) {
	identity := saveIdentity(t)
	for cause, args := range map[string][]string{
		"set PACT_MCP_TOKEN":        {"--http", "--identity", identity},
		"--token-file: it is empty": {"--http", "--token-file", os.DevNull},
		"--folder needs --identity": {"--folder", "."},
		"cannot use the folder":     {"--identity", identity, "--folder", identity},
		"`pact init` makes one":     {"--identity", identity + ".missing"},
	} {
		stdout, err := mcpCommand(t, "pact", args...).Output()
		var failed *exec.ExitError
		require.ErrorAs(t, err, &failed, cause)
		assert.Contains(t, string(failed.Stderr), cause)
		assert.Empty(t, stdout)
	}
}

// BenchmarkMCP starts the binary as `make build` makes it, once an iteration, and makes 1,000 calls on stdio.
func BenchmarkMCP(b *testing.B) {
	b.Setenv("CGO_ENABLED", "0")
	executable := childtest.Build(b)

	measure := func(call string, args ...string) func(*testing.B) {
		return func(b *testing.B) {
			samples := map[string][]float64{}
			keep := func(unit string, value float64) { samples[unit] = append(samples[unit], value) }
			for b.Loop() {
				began := time.Now()
				s := startStdio(b, mcpCommand(b, executable, args...))
				keep("ms-to-first-reply", time.Since(began).Seconds()*1000)
				resident := func() float64 {
					bytes, err := child.Resident(s.cmd.Process.Pid)
					require.NoError(b, err)
					return float64(bytes) / (1 << 20)
				}
				keep("MiB-at-start", resident())
				s.ask("tools/list", "{}")
				for range 1000 {
					began = time.Now()
					answer := s.ask("tools/call", call)
					keep("ms/call", time.Since(began).Seconds()*1000)
					require.NotContains(b, answer, `"isError":true`)
				}
				keep("MiB-after-calls", resident())
				s.stop()
			}
			for unit, values := range samples {
				slices.Sort(values)
				b.ReportMetric(values[len(values)/2], unit)
			}
		}
	}
	b.Run("keyless", measure(buildEscrow))
	b.Run("identity", measure(`{"name":"pact_track_record"}`, "--identity", saveIdentity(b)))
}
