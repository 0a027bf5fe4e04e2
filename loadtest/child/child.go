// Package child runs a server as a child process, so that it can be measured and killed.
package child

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

const (
	startTimeout = 30 * time.Second
	keptLines    = 200
)

// Server is a running server process.
type Server struct {
	URL string

	command *exec.Cmd
	exited  chan struct{}
	log     []string // the last lines of stderr; read only after exited is closed
}

// start runs command, and shows each line of its stderr to watch.
func start(command *exec.Cmd, watch func(line []byte)) (*Server, error) {
	stderr, err := command.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	s := &Server{command: command, exited: make(chan struct{})}
	go func() {
		defer close(s.exited)
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			watch(lines.Bytes())
			s.log = append(s.log[max(0, len(s.log)-keptLines+1):], lines.Text())
		}
		_, _ = io.Copy(io.Discard, stderr) // an overlong line ends the scan, and must not block the server
		_ = command.Wait()                 // a kill is its usual end; the log tells of any other
	}()
	return s, nil
}

// await takes the server's URL from ready. A server that never gives one is killed.
func (s *Server) await(ctx context.Context, ready <-chan string) (*Server, error) {
	var cause error
	select {
	case s.URL = <-ready:
		return s, nil
	case <-s.exited:
		cause = errors.New(s.command.ProcessState.String())
	case <-time.After(startTimeout):
		cause = fmt.Errorf("it was not listening after %s", startTimeout)
	case <-ctx.Done():
		cause = ctx.Err()
	}
	return nil, fmt.Errorf("%s did not start: %w\n%s", s.command, cause, s.Kill())
}

// Kill ends the process with SIGKILL, waits for it, and returns the end of its log. It may be called again.
func (s *Server) Kill() (log string) {
	_ = s.command.Process.Kill() // fails only if it has already ended
	<-s.exited
	return strings.Join(s.log, "\n")
}

// CPUTime is the user and system time that all its threads have used so far.
func (s *Server) CPUTime() (time.Duration, error) {
	times, err := (&process.Process{Pid: int32(s.command.Process.Pid)}).Times()
	if err != nil {
		return 0, fmt.Errorf("reading the server's CPU time: %w", err)
	}
	return time.Duration((times.User + times.System) * float64(time.Second)), nil
}
