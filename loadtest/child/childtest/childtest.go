// Package childtest builds the binary for tests that run it as a child.
package childtest

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Build returns the path of a binary that lasts as long as the test.
func Build(t testing.TB) string {
	t.Helper()
	executable, err := buildIn(t.TempDir())
	require.NoError(t, err)
	return executable
}

// Main is a TestMain that builds the binary once for all tests, and sets executable to its path.
func Main(m *testing.M, executable *string) {
	dir, err := os.MkdirTemp("", "pact-build")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)
	if *executable, err = buildIn(dir); err != nil {
		log.Panic(err)
	}
	m.Run()
}

func buildIn(dir string) (string, error) {
	executable := filepath.Join(dir, "pact")
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", executable, "pact/cmd/pact").CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, output)
	}
	return executable, nil
}
