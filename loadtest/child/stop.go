package child

import (
	"syscall"
	"time"
)

const stopTimeout = time.Minute

// Stop asks the process to end, kills it if it will not, and returns the end of its log.
func (s *Server) Stop() (log string) {
	_ = s.command.Process.Signal(syscall.SIGTERM) // fails only if it has already ended
	select {
	case <-s.exited:
	case <-time.After(stopTimeout):
	}
	return s.Kill()
}
