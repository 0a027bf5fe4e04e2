// Package fetchtest stands in for the web.
package fetchtest

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"

	"pact/actors/evaluator/fetch"
)

// Public passes the guard. It is never dialled.
var Public = netip.MustParseAddr("93.184.216.34")

// Web returns options under which handler serves every public host, from loopback.
func Web(t testing.TB, handler http.Handler) fetch.Options {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return Route(server)
}

// Route returns options under which every name is Public and every connection goes to server.
func Route(server *httptest.Server) fetch.Options {
	return fetch.Options{
		Resolve: func(context.Context, string) ([]netip.Addr, error) { return []netip.Addr{Public}, nil },
		Dial: func(ctx context.Context, _ netip.AddrPort) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
		},
	}
}
