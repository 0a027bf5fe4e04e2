// Package httpdtest starts real servers for tests.
package httpdtest

import (
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"pact/engine/wire"
	"pact/httpd"
)

// Server is a server on loopback with its own store, and a clock that can jump.
type Server struct {
	URL      string
	Settings httpd.Settings

	t       testing.TB
	running *httpd.Server
	offset  atomic.Int64
}

// Start starts a server that stops with the test.
func Start(t testing.TB, change ...func(*httpd.Settings)) *Server {
	t.Helper()
	s := &Server{Settings: httpd.Scratch(t.TempDir()), t: t}
	s.Settings.Clock = s.Now
	for _, apply := range change {
		apply(&s.Settings)
	}
	s.start()
	t.Cleanup(s.Stop)
	return s
}

func (s *Server) start() {
	s.t.Helper()
	running, err := httpd.Start(s.Settings)
	require.NoError(s.t, err)
	if s.running = running; s.URL == "" {
		s.URL = running.URL
	}
}

// Now reads the server's clock.
func (s *Server) Now() wire.Millis {
	return wire.MillisOf(time.Now().Add(time.Duration(s.offset.Load())))
}

// Advance makes the server's clock jump.
func (s *Server) Advance(d time.Duration) { s.offset.Add(int64(d)) }

// Stop stops the server. It may be called again.
func (s *Server) Stop() { require.NoError(s.t, s.running.Stop()) }

// Restart stops the server and starts it again with Settings, on the same folder and URL.
func (s *Server) Restart() {
	s.t.Helper()
	s.Stop()
	address, err := url.Parse(s.URL)
	require.NoError(s.t, err)
	s.Settings.Listen = address.Host
	s.start()
}
