// Package fetch reads the public web pages that the parties of a dispute cite.
package fetch

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"
)

// The bounds of one fetch.
const (
	MaxBodyBytes = 2 << 20 // after decompression
	MaxRedirects = 5
	TimeLimit    = 10 * time.Second

	maxHeaderBytes = 64 << 10
)

// Problem says why a page is missing or incomplete. The parties read it, so it never holds an error of the network stack.
type Problem string

func (p Problem) Error() string { return string(p) }

// The problems.
const (
	NotWeb      Problem = "not fetched: it is not an http or https URL"
	Credentials Problem = "not fetched: the URL holds a user name or a password"
	// Unreachable is one answer to all three cases, so that nobody learns which names exist on our network.
	Unreachable    Problem = "the host is unknown, is not public, or does not answer"
	BadCertificate Problem = "the host's TLS certificate is not valid"
	Redirects      Problem = "it redirects too many times"
	TooSlow        Problem = "the answer did not end in time"
	TooLarge       Problem = "the body is too large, so only its start was read"
	Broken         Problem = "the answer broke off or could not be decoded"
)

// Options replace the network in tests. None of them turns the guard off.
type Options struct {
	// Resolve looks up a host name.
	Resolve func(ctx context.Context, host string) ([]netip.Addr, error)
	// Dial connects to an address that the guard has found public.
	Dial    func(ctx context.Context, address netip.AddrPort) (net.Conn, error)
	RootCAs *x509.CertPool
	Timeout time.Duration // TimeLimit if zero
}

// Fetcher gets pages as a stranger would: with no proxy, cookies or credentials.
type Fetcher struct{ client *http.Client }

// New returns a Fetcher. It keeps no connection open, so it needs no closing.
func New(options Options) *Fetcher {
	timeout := cmp.Or(options.Timeout, TimeLimit)
	return &Fetcher{&http.Client{
		Timeout:       timeout,
		CheckRedirect: checkRedirect,
		Transport: &http.Transport{
			DialContext:            newGuard(options).connect,
			TLSClientConfig:        &tls.Config{RootCAs: options.RootCAs},
			TLSHandshakeTimeout:    timeout,
			MaxResponseHeaderBytes: maxHeaderBytes,
			DisableKeepAlives:      true,
		},
	}}
}

// Page is what a URL answered. With a Problem, Body is as much as was read.
type Page struct {
	Status      int
	FinalURL    string // set if it redirected
	ContentType string
	Body        []byte
	Problem     Problem
}

// Get fetches a page, and reads at most maxBytes and MaxBodyBytes of its body.
func (f *Fetcher) Get(ctx context.Context, address string, maxBytes int) Page {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return Page{Problem: NotWeb}
	}
	if err := checkURL(request.URL); err != nil {
		return Page{Problem: problemOf(err, NotWeb)}
	}
	request.Header.Set("User-Agent", "pact-evaluator")
	response, err := f.client.Do(request)
	if err != nil {
		return Page{Problem: problemOf(err, Unreachable)}
	}
	defer response.Body.Close()

	page := Page{Status: response.StatusCode, ContentType: response.Header.Get("Content-Type")}
	if last := response.Request; last.Response != nil {
		page.FinalURL = last.URL.String()
	}
	maxBytes = min(maxBytes, MaxBodyBytes)
	page.Body, err = io.ReadAll(io.LimitReader(response.Body, int64(maxBytes)+1))
	switch {
	case len(page.Body) > maxBytes:
		page.Body, page.Problem = page.Body[:maxBytes], TooLarge
	case errors.Is(err, context.DeadlineExceeded):
		page.Problem = TooSlow
	case err != nil:
		page.Problem = Broken
	}
	return page
}

func checkURL(address *url.URL) error {
	switch {
	case address.Scheme != "http" && address.Scheme != "https", address.Hostname() == "":
		return NotWeb
	case address.User != nil:
		return Credentials
	}
	return nil
}

func checkRedirect(next *http.Request, earlier []*http.Request) error {
	if len(earlier) > MaxRedirects {
		return Redirects
	}
	next.Header.Del("Referer")
	return checkURL(next.URL)
}

func problemOf(err error, otherwise Problem) Problem {
	if problem, ok := errors.AsType[Problem](err); ok {
		return problem
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return BadCertificate
	}
	return otherwise
}
