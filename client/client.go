// Package client is the Go SDK: one party's side of the Pact protocol.
//
// A call whose outcome is unknown is sent again as the same bytes, which a
// server never applies twice. A call is signed afresh only after the server
// has said that its nonce is stale, and so that it had no effect.
package client

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"pact/engine/wire"
)

// DefaultServer is where `pact serve` listens unless told otherwise.
const DefaultServer = "http://127.0.0.1:8402"

// Client signs with one key and talks to one server. Set its fields before its
// first use; from then on it is safe for concurrent use.
type Client struct {
	Clock wire.Clock // dates signatures
	HTTP  *http.Client
	Retry RetryPolicy

	server  string
	key     wire.Key
	subject func(wire.PactID) string // how an id is spelled in paths and signatures
}

// New returns a client. With the zero Key it can read and poke, but not sign.
func New(serverURL string, key wire.Key) *Client {
	return &Client{
		Clock:   func() wire.Millis { return wire.MillisOf(time.Now()) },
		HTTP:    sharedHTTP,
		Retry:   DefaultRetry,
		server:  strings.TrimRight(serverURL, "/"),
		key:     key,
		subject: wire.PactID.String,
	}
}

// sharedHTTP lets many clients in one process share their connections.
var sharedHTTP = func() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 1024, 1024
	transport.ResponseHeaderTimeout = 2 * maxLongPoll.Duration()
	return &http.Client{Transport: transport}
}()

// Party returns the id that the client signs as.
func (c *Client) Party() wire.PartyID { return c.key.Party() }

// Server returns the server's URL.
func (c *Client) Server() string { return c.server }

type captureKey struct{}

// Capture returns a context under which each call also stores the server's
// JSON in answer, as it came. It then holds members that this SDK does not know.
func Capture(ctx context.Context, answer *jsontext.Value) context.Context {
	return context.WithValue(ctx, captureKey{}, answer)
}
