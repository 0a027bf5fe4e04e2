package api

import (
	"crypto/tls"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"

	"pact/engine/refusal"
)

const (
	lingerFor = 2 * time.Second

	maxConnections = 16_384
	// A connection past the limit lives only to be told so. Past maxSurplus of those, the next waits to be accepted.
	maxSurplus  = 1024
	surplusLife = 2 * time.Second
)

var errNoConnections = refusal.New(refusal.Overloaded, "the server is at its limit of %d connections", maxConnections)

// listener counts its connections, and lets them close politely.
type listener struct {
	*net.TCPListener
	regular, surplus chan struct{}
}

// Listener readies a TCP listener for Server.
func Listener(tcp *net.TCPListener) net.Listener {
	return listener{tcp, make(chan struct{}, maxConnections), make(chan struct{}, maxSurplus)}
}

func (l listener) Accept() (net.Conn, error) {
	tcp, err := l.AcceptTCP()
	if err != nil {
		return nil, err
	}
	conn := &connection{TCPConn: tcp}
	seats := l.regular
	select {
	case seats <- struct{}{}:
	default:
		seats, conn.surplus = l.surplus, true
		seats <- struct{}{}
		time.AfterFunc(surplusLife, conn.abort)
	}
	conn.leave = sync.OnceFunc(func() { <-seats })
	return conn, nil
}

type connection struct {
	*net.TCPConn
	surplus bool
	leave   func()
	unread  atomic.Bool
}

// Close first reads on for a moment if the client may still be sending, which
// would otherwise get a reset in place of its refusal.
func (c *connection) Close() error {
	defer c.leave()
	if c.unread.Swap(false) && c.CloseWrite() == nil && c.SetReadDeadline(time.Now().Add(lingerFor)) == nil {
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
