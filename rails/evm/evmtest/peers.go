// Package evmtest runs the live rails' real peers on loopback: anvil as Base,
// Tempo or Arbitrum, an x402 facilitator, and the libraries that agents pay with.
//
// Tests that use them carry the build tag "rails", and `make test-rails`
// installs the peers and runs those tests. Without the peers they fail.
package evmtest

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
)

// installed is the path of a file in the installed peers folder: the one that
// PACT_TEST_PEERS names, or else the one beside this file.
func installed(t testing.TB, path ...string) string {
	t.Helper()
	dir := os.Getenv("PACT_TEST_PEERS")
	if dir == "" {
		_, source, _, _ := runtime.Caller(0)
		dir = filepath.Join(filepath.Dir(source), "peers")
	}
	file := filepath.Join(dir, filepath.Join(path...))
	require.FileExists(t, file, "the peers are not installed: run `make peers`")
	return file
}

// start runs a server until the test ends, and returns the URL that it announces.
func start(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	stop := func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	t.Cleanup(stop)

	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if address, ok := strings.CutPrefix(lines.Text(), "Listening on "); ok {
			go func() { _, _ = io.Copy(io.Discard, stdout) }()
			return "http://" + address
		}
	}
	stop()
	require.FailNow(t, "a peer ended before it listened", "%s\n%s", cmd, &stderr)
	return ""
}

// startScript runs one of the peers' Node.js servers.
func startScript(t testing.TB, script string, env ...string) string {
	t.Helper()
	cmd := exec.Command("node", installed(t, script))
	cmd.Env = append(os.Environ(), env...)
	return start(t, cmd)
}

// post calls a route of a script.
func post[Answer any](url string, request any) (Answer, error) {
	var answer Answer
	body, err := json.Marshal(request)
	if err != nil {
		return answer, err
	}
	response, err := http.Post(url, "application/json", bytes.NewReader(body))
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(response.Body)
		return answer, fmt.Errorf("%s: %s", response.Status, reason)
	}
	err = json.UnmarshalRead(response.Body, &answer)
	return answer, err
}
