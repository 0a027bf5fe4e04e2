package child

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

// Pact sets up dataDir if it is new, and serves it.
func Pact(ctx context.Context, executable, dataDir string, settings ...string) (*Server, error) {
	if _, err := Run(ctx, executable, dataDir, "setup"); err != nil {
		return nil, err
	}
	return Serve(ctx, executable, dataDir, settings...)
}

// Run runs one of the operator's commands on dataDir, and returns all that it printed.
func Run(ctx context.Context, executable, dataDir string, args ...string) (string, error) {
	command := exec.CommandContext(ctx, executable, slices.Concat(args, []string{"--data", dataDir})...)
	command.Env = environ(dataDir)
	output, err := command.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", command, err, output)
	}
	return string(output), err
}

func environ(dataDir string) []string {
	// The caller's own settings could name a live rail, or the blobs of a real server.
	entries := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "PACT_") })
	// No engine listens there, so the server leaves the machine's own Docker alone.
	return append(entries, "PACT_RATE_LIMIT=off", "DOCKER_HOST=unix://"+filepath.Join(dataDir, "no-docker.sock"))
}

// Serve serves dataDir on loopback with no rate limits. Each setting is NAME=VALUE.
// If ctx ends before the server listens, it is killed.
func Serve(ctx context.Context, executable, dataDir string, settings ...string) (*Server, error) {
	serve := exec.Command(executable, "serve", "--data", dataDir, "--listen", "127.0.0.1:0")
	serve.Env = append(environ(dataDir), settings...)
	ready, listening := make(chan string, 1), false
	server, err := start(serve, func(line []byte) {
		var event struct {
			Message string `json:"msg"`
			URL     string `json:"url"`
		}
		if !listening && json.Unmarshal(line, &event) == nil && event.Message == "listening" {
			listening = true
			ready <- event.URL
		}
	})
	if err != nil {
		return nil, err
	}
	return server.await(ctx, ready)
}
