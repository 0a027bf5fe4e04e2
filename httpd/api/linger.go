package api

import (
	"crypto/tls"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
)

const lingerFor = 2 * time.Second

// Listener is a TCP listener whose connections can close politely.
type Listener struct{ *net.TCPListener }

// Accept implements net.Listener.
func (l Listener) Accept() (net.Conn, error) {
	conn, err := l.AcceptTCP()
	if err != nil {
		return nil, err
	}
	return &connection{TCPConn: conn}, nil
}

type connection struct {
	*net.TCPConn
	unread atomic.Bool
}

// Close first reads on for a moment if the client may still be sending, which
// would otherwise get a reset in place of its refusal.
func (c *connection) Close() error {
	if c.unread.Swap(false) && c.CloseWrite() == nil && c.SetReadDeadline(time.Now().Add(lingerFor)) == nil {
		_, _ = io.Copy(io.Discard, c.TCPConn)
	}
	return c.TCPConn.Close()
}

// closeUnread ends the connection after the answer, since the rest of the request will not be read.
func closeUnread(ctx *fasthttp.RequestCtx) {
	ctx.SetConnectionClose()
	conn := ctx.Conn()
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	if ours, ok := conn.(*connection); ok {
		ours.unread.Store(true)
	}
}
