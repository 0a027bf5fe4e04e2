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

// Pact sets up dataDir if it is new, and serves it on loopback with no rate limits.
// Each setting is NAME=VALUE.
func Pact(ctx context.Context, executable, dataDir string, settings ...string) (*Server, error) {
	// The caller's own settings could name a live rail, or the blobs of a real server.
	environ := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "PACT_") })
	// No engine listens there, so the server leaves the machine's own Docker alone.
	environ = append(environ, "PACT_RATE_LIMIT=off", "DOCKER_HOST=unix://"+filepath.Join(dataDir, "no-docker.sock"))

	setup := exec.CommandContext(ctx, executable, "setup", "--data", dataDir)
	setup.Env = environ
	if output, err := setup.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", setup, err, output)
	}

	serve := exec.Command(executable, "serve", "--data", dataDir, "--listen", "127.0.0.1:0")
	serve.Env = append(environ, settings...)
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
