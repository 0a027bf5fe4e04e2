//go:build rails

package main

import (
	"os/exec"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/rails/evm/evmtest"
)

// The suite's other scenarios need its own fixture tools, sessions, or features beyond tools.
func TestMCPConformance(t *testing.T) {
	url := listenMCP(t, mcpCommand(t, "pact", "--http"))
	for _, scenario := range []string{"server-initialize", "ping", "tools-list", "dns-rebinding-protection"} {
		t.Run(scenario, func(t *testing.T) {
			t.Parallel()
			output, err := evmtest.Tool(t, "conformance", "server", "--url", url, "--scenario", scenario).CombinedOutput()
			require.NoError(t, err, "%s", output)
			assert.Regexp(t, `Passed: [1-9]\d*/\d+, 0 failed`, string(output))
		})
	}
}

func TestMCPInspectorListsAndCallsTools(t *testing.T) {
	const token = "0123456789abcdef"
	executable, err := exec.LookPath("pact")
	require.NoError(t, err)
	identity := saveIdentity(t)
	web := mcpCommand(t, executable, "--http", "--identity", identity)
	web.Env = append(web.Env, "PACT_MCP_TOKEN="+token)
	for transport, target := range map[string][]string{
		"stdio": {"-e", noNode, executable, "mcp", "--identity", identity},
		"http":  {listenMCP(t, web), "--transport", "http", "--header", "Authorization: Bearer " + token},
	} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			inspect := func(args ...string) string {
				output, err := evmtest.Tool(t, "mcp-inspector-cli", slices.Concat([]string{"--cli"}, target, []string{"--method"}, args)...).CombinedOutput()
				require.NoError(t, err, "%s", output)
				return string(output)
			}
			assert.Regexp(t, `(?s)"name": "pact_build_open_channel".*"name": "pact_cosign"`, inspect("tools/list"))
			assert.Contains(t, inspect("tools/call", "--tool-name", "pact_build_release_escrow", "--tool-arg", "pactId=7"), `"data": "0x37bdc99b`)
			assert.Contains(t, inspect("tools/call", "--tool-name", "pact_whoami"), `"partyId": "ed25519:`)
		})
	}
}
