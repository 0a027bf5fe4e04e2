package fetch_test

import (
	"compress/gzip"
	"context"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/actors/evaluator/fetch"
	"pact/actors/evaluator/fetch/fetchtest"
)

var private = netip.MustParseAddr("10.1.2.3")

// site answers "hello", or redirects to its query.
func site(w http.ResponseWriter, r *http.Request) {
	if r.URL.RawQuery != "" {
		http.SetCookie(w, &http.Cookie{Name: "visitor", Value: "1"})
		http.Redirect(w, r, r.URL.RawQuery, http.StatusFound)
		return
	}
	_, _ = io.WriteString(w, "hello"+r.Header.Get("Cookie")+r.Header.Get("Authorization")+r.Referer())
}

// watched serves site, and notes the addresses that the guard lets through.
func watched(t *testing.T) (options fetch.Options, dialled *[]netip.Addr) {
	options, dialled = fetchtest.Web(t, http.HandlerFunc(site)), new([]netip.Addr)
	toLoopback := options.Dial
	options.Dial = func(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
		*dialled = append(*dialled, address.Addr())
		return toLoopback(ctx, address)
	}
	return options, dialled
}

func get(t *testing.T, options fetch.Options, address string) fetch.Page {
	return fetch.New(options).Get(t.Context(), address, fetch.MaxBodyBytes)
}

func TestRedirectsCarryNothingAlong(t *testing.T) {
	options, _ := watched(t)
	page := get(t, options, "http://blog.example/old?/new")
	require.Equal(t, fetch.Page{
		Status: http.StatusOK, FinalURL: "http://blog.example/new", ContentType: "text/plain; charset=utf-8", Body: []byte("hello"),
	}, page)
}

func TestOnlyPublicAddressesAreDialled(t *testing.T) {
	for _, text := range []string{
		"127.0.0.1", "127.9.9.9", "0.0.0.0", "10.1.2.3", "172.16.5.5", "192.168.7.7", "169.254.7.7", "100.64.7.7", "198.18.0.7",
		"192.0.2.7", "224.0.0.7", "255.255.255.255", "::", "::1", "fe80::7", "fd12::7", "fec0::7", "ff02::7",
		"::ffff:127.0.0.1", "::ffff:10.1.2.3", "::10.1.2.3", "64:ff9b::10.1.2.3", "64:ff9b:1::7", "2002:a01:203::", "2001::7",
	} {
		t.Run(text, func(t *testing.T) {
			options, dialled := watched(t)
			options.Resolve = func(context.Context, string) ([]netip.Addr, error) {
				return []netip.Addr{netip.MustParseAddr(text)}, nil
			}
			literal, refused := "http://"+net.JoinHostPort(text, "80"), fetch.Page{Problem: fetch.Unreachable}
			assert.Equal(t, refused, get(t, options, "http://inside.example"))
			assert.Equal(t, refused, get(t, options, literal))
			assert.Empty(t, *dialled)

			assert.Equal(t, refused, get(t, options, "http://"+fetchtest.Public.String()+"/?"+literal))
			assert.Equal(t, []netip.Addr{fetchtest.Public}, *dialled)
		})
	}
}

func TestANameIsCheckedEachTimeItIsDialled(t *testing.T) {
	options, dialled := watched(t)
	answers := [][]netip.Addr{{private, fetchtest.Public}, {private}}
	options.Resolve = func(context.Context, string) (answer []netip.Addr, _ error) {
		answer, answers = answers[0], answers[1:]
		return answer, nil
	}
	require.Equal(t, fetch.Unreachable, get(t, options, "http://blog.example/?/again").Problem)
	require.Equal(t, []netip.Addr{fetchtest.Public}, *dialled)
}

func TestFailuresTellNothingOfOurNetwork(t *testing.T) {
	options, _ := watched(t)
	options.Dial = func(context.Context, netip.AddrPort) (net.Conn, error) {
		return nil, errors.New("no route from 10.1.2.3")
	}
	require.Equal(t, fetch.Page{Problem: fetch.Unreachable}, get(t, options, "http://blog.example"))
	options.Resolve = func(context.Context, string) ([]netip.Addr, error) {
		return nil, errors.New("10.1.2.3 knows no such host")
	}
	require.Equal(t, fetch.Page{Problem: fetch.Unreachable}, get(t, options, "http://blog.example"))
}

func TestURLsThatAreNotFollowed(t *testing.T) {
	options, _ := watched(t)
	for address, problem := range map[string]fetch.Problem{
		"file:///report.txt": fetch.NotWeb, "ftp://blog.example": fetch.NotWeb, "http://blog.example:99999": fetch.NotWeb,
		"http://user:secret@blog.example": fetch.Credentials,
	} {
		assert.Equal(t, problem, get(t, options, address).Problem, address)
		assert.Equal(t, problem, get(t, options, "http://blog.example/?"+address).Problem, address)
	}
	for _, address := range []string{"", "blog.example", "http://", "http://\xff\x00"} {
		assert.Equal(t, fetch.NotWeb, get(t, options, address).Problem, address)
	}
	assert.Empty(t, get(t, options, "http://blog.example/"+strings.Repeat("?/", fetch.MaxRedirects)).Problem)
	assert.Equal(t, fetch.Redirects, get(t, options, "http://blog.example/"+strings.Repeat("?/", fetch.MaxRedirects+1)).Problem)
}

func TestTheEnvironmentsProxyIsNotUsed(t *testing.T) {
	t.Setenv("HTTP_PROXY", "http://proxy.example")
	options := fetchtest.Web(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.RequestURI) }))
	require.Equal(t, "/post", string(get(t, options, "http://blog.example/post").Body)) // a proxy would get the whole URL
}

func TestCertificatesAreVerified(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(site))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	options := fetchtest.Route(server)
	options.RootCAs = x509.NewCertPool()
	options.RootCAs.AddCert(server.Certificate())
	require.Equal(t, "hello", string(get(t, options, "https://example.com").Body))
	require.Equal(t, fetch.BadCertificate, get(t, options, "https://blog.example").Problem)
}

func TestEndlessAnswersEnd(t *testing.T) {
	flood := func(w io.Writer, chunk string) {
		for err := error(nil); err == nil; {
			_, err = io.WriteString(w, strings.Repeat(chunk, 4096))
		}
	}
	options := fetchtest.Web(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/plain":
			flood(w, "a")
		case "/bomb":
			w.Header().Set("Content-Encoding", "gzip")
			flood(gzip.NewWriter(w), "a")
		case "/empty-blocks":
			w.Header().Set("Content-Encoding", "gzip")
			gzip.NewWriter(w).Flush()
			flood(w, "\x00\x00\x00\xff\xff")
		case "/headers":
			w.Header().Set("Padding", strings.Repeat("a", 1<<20))
		case "/stalled":
			_, _ = io.WriteString(w, "start")
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		}
	}))
	for _, path := range []string{"/plain", "/bomb"} {
		page := fetch.New(options).Get(t.Context(), "http://blog.example"+path, 1<<30)
		assert.Equal(t, fetch.TooLarge, page.Problem)
		assert.Equal(t, fetch.MaxBodyBytes, len(page.Body))
	}
	assert.Equal(t, fetch.Broken, get(t, options, "http://blog.example/empty-blocks").Problem)
	assert.Equal(t, fetch.Unreachable, get(t, options, "http://blog.example/headers").Problem)

	options.Timeout = time.Second
	page := get(t, options, "http://blog.example/stalled")
	assert.Equal(t, fetch.TooSlow, page.Problem)
	assert.Equal(t, "start", string(page.Body))
}
