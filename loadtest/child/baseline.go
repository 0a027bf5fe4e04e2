package child

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"
)

// Baseline runs the Node.js server in sourceDir, with its database in dataDir.
func Baseline(ctx context.Context, sourceDir, dataDir string) (*Server, error) {
	script, err := filepath.Abs(filepath.Join(sourceDir, "server.mjs"))
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(script); err != nil {
		return nil, fmt.Errorf("%s does not hold the baseline: %w", sourceDir, err)
	}
	if _, err := os.Stat(filepath.Join(sourceDir, "node_modules")); err != nil {
		return nil, fmt.Errorf("run `npm install` in %s first: %w", sourceDir, err)
	}
	address, err := freeAddress()
	if err != nil {
		return nil, err
	}
	node := exec.Command("node", script, strconv.Itoa(address.Port), filepath.Join(dataDir, "baseline.db"))
	server, err := start(node, func([]byte) {})
	if err != nil {
		return nil, fmt.Errorf("the baseline needs Node.js: %w", err)
	}

	// It prints nothing when it is ready, so knock until it opens.
	ready := make(chan string, 1)
	go func() {
		for {
			select {
			case <-server.exited:
				return
			case <-time.After(20 * time.Millisecond):
			}
			if connection, err := net.DialTCP("tcp", nil, address); err == nil {
				connection.Close()
				ready <- "http://" + address.String()
				return
			}
		}
	}()
	return server.await(ctx, ready)
}

// freeAddress asks the OS for a port, since the baseline cannot report one that it picks itself.
func freeAddress() (*net.TCPAddr, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	return listener.Addr().(*net.TCPAddr), listener.Close()
}
