package evmtest

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// Tool returns a command that runs one of the peers' programs, such as an MCP client.
func Tool(t testing.TB, name string, args ...string) *exec.Cmd {
	t.Helper()
	program := installed(t, "node_modules", ".bin", name)
	cmd := exec.CommandContext(t.Context(), program, args...)
	// The MCP inspector starts only where the parent folder holds a package.json.
	cmd.Dir = filepath.Dir(filepath.Dir(program))
	return cmd
}
