package api

import (
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"

	"pact/engine/refusal"
	"pact/httpd/limits"
)

const (
	lingerFor = 2 * time.Second

	maxConnections = 16_384
	// A connection past the limit lives only to be told so. Past maxSurplus of those, the next waits to be accepted.
	maxSurplus  = 1024
	surplusLife = 2 * time.Second
	// The server keeps an eighth of its open files for itself, and at least minOwnFiles.
	minOwnFiles = 128
)

var errNoConnections = refusal.New(refusal.Overloaded, "the server is at its limit of connections, in all or from this address")

// listener counts its connections, and lets them close politely.
type listener struct {
	*net.TCPListener
	seats   *limits.Seats
	surplus chan struct{}
}

// Listener readies a TCP listener for Server. Its clients never get the files that the store and the rails need.
func Listener(tcp *net.TCPListener, config limits.Config, log *slog.Logger) net.Listener {
	files := fileLimit()
	surplus := min(maxSurplus, files/16+1)
	seats := min(maxConnections, max(files-max(files/8, minOwnFiles)-surplus, 2))
	if seats < maxConnections {
		log.Warn("the limit on open files leaves room for fewer connections; raise it with ulimit -n or LimitNOFILE", "files", files, "connections", seats)
	}
	return listener{tcp, limits.NewSeats(config, seats), make(chan struct{}, surplus)}
}

func (l listener) Accept() (net.Conn, error) {
	tcp, err := l.AcceptTCP()
	if err != nil && !errors.Is(err, net.ErrClosed) {
		return nil, passingError{err}
	} else if err != nil {
		return nil, err
	}
	conn := &connection{TCPConn: tcp, seats: l.seats}
	conn.guest.CutOff = conn.abort
	conn.guest.Wait()
	conn.leave = func() { l.seats.Leave(&conn.guest) }
	if !conn.takeSeats(1) {
		l.surplus <- struct{}{}
		conn.surplus, conn.leave = true, sync.OnceFunc(func() { <-l.surplus })
		time.AfterFunc(surplusLife, conn.abort)
	}
	return conn, nil
}

// passingError is a lack of files or memory. fasthttp tries again after a timeout, and stops for good at any other error.
type passingError struct{ error }

func (passingError) Timeout() bool   { return true }
func (passingError) Temporary() bool { return true }

type connection struct {
	*net.TCPConn
	seats   *limits.Seats
	guest   limits.Guest
	surplus bool
	leave   func()
	unread  atomic.Bool
}

func (c *connection) takeSeats(count int) bool {
	return c.seats.Take(&c.guest, c.RemoteAddr().(*net.TCPAddr).AddrPort().Addr(), count)
}

func (c *connection) Read(p []byte) (int, error) {
	c.guest.Wait()
	defer c.guest.Resume()
	return c.TCPConn.Read(p)
}

func (c *connection) Write(p []byte) (int, error) {
	c.guest.Wait()
	defer c.guest.Resume()
	return c.TCPConn.Write(p)
}

// ReadFrom goes through Write, so that a download which moves can be told from one that has stalled.
func (c *connection) ReadFrom(r io.Reader) (int64, error) { return io.Copy(struct{ io.Writer }{c}, r) }

// Close first reads on for a moment if the client may still be sending, which
// would otherwise get a reset in place of its refusal.
func (c *connection) Close() error {
	defer c.leave()
	if c.unread.Swap(false) && c.CloseWrite() == nil && c.SetReadDeadline(time.Now().Add(lingerFor)) == nil {
		c.guest.Wait()
		_, _ = io.Copy(io.Discard, c.TCPConn)
	}
	return c.TCPConn.Close()
}

// abort fails whatever the connection is waiting for.
func (c *connection) abort() { _ = c.TCPConn.Close() }

func connectionOf(ctx *fasthttp.RequestCtx) *connection {
	conn := ctx.Conn()
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	return conn.(*connection)
}

// closeUnread ends the connection after the answer, since the rest of the request will not be read.
func closeUnread(ctx *fasthttp.RequestCtx) {
	ctx.SetConnectionClose()
	connectionOf(ctx).unread.Store(true)
}

// seated refuses the request of a connection past the limit, unless its route is always open.
func seated(handle handler, alwaysOpen bool) handler {
	return func(ctx *fasthttp.RequestCtx) error {
		if connectionOf(ctx).surplus {
			if ctx.SetConnectionClose(); !alwaysOpen {
				return errNoConnections
			}
		}
		return handle(ctx)
	}
}

// withFile marks a handler that keeps a file open at its client's pace. The file takes a second seat, for the connection's life.
func withFile(handle handler) handler {
	return func(ctx *fasthttp.RequestCtx) error {
		if !connectionOf(ctx).takeSeats(2) {
			return errNoConnections
		}
		return handle(ctx)
	}
}
