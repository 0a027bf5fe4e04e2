package bench

import (
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"pact/engine/wire"
)

const requestTimeout = 30 * time.Second

// connection is one persistent HTTP connection. An answer is valid until its next request.
type connection struct {
	base     string
	client   fasthttp.HostClient
	request  fasthttp.Request
	response fasthttp.Response
}

func parseServer(server string) (*url.URL, error) {
	parsed, err := url.Parse(strings.TrimRight(server, "/"))
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, fmt.Errorf("the server must be a URL that starts with http:// or https://, not %q", server)
	}
	return parsed, nil
}

func connect(server *url.URL) *connection {
	secure := server.Scheme == "https"
	return &connection{base: server.String(), client: fasthttp.HostClient{
		Addr:                      fasthttp.AddMissingPort(server.Host, secure),
		IsTLS:                     secure,
		DialDualStack:             true,
		MaxConns:                  1,
		MaxIdemponentCallAttempts: 1, // a retry would hide a failure
		ReadTimeout:               requestTimeout,
		NoDefaultUserAgentHeader:  true,
		DisablePathNormalizing:    true,
	}}
}

func (c *connection) close() { c.client.CloseIdleConnections() }

func (c *connection) get(path string) ([]byte, error) {
	c.request.Reset()
	return c.send(path, fasthttp.StatusOK)
}

func (c *connection) post(path string, body []byte, payment string, status int) ([]byte, error) {
	c.request.Reset()
	c.request.Header.SetMethod(fasthttp.MethodPost)
	c.request.Header.SetContentType("application/json")
	if payment != "" {
		c.request.Header.Set(wire.HeaderPayment, payment)
	}
	c.request.SetBodyRaw(body)
	return c.send(path, status)
}

func (c *connection) send(path string, status int) ([]byte, error) {
	c.request.SetRequestURI(c.base + path)
	if err := c.client.Do(&c.request, &c.response); err != nil {
		return nil, fmt.Errorf("%s %s%s: %w", c.request.Header.Method(), c.base, path, err)
	}
	if got := c.response.StatusCode(); got != status {
		return nil, fmt.Errorf("%s %s answered %d, not %d: %.300q", c.request.Header.Method(), path, got, status, c.response.Body())
	}
	return c.response.Body(), nil
}
