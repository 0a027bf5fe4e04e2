//go:build crash

package pressure

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"pact/client"
	"pact/engine"
	"pact/engine/wire"
	"pact/loadtest/child"
	"pact/loadtest/child/childtest"
)

const (
	mib = 1 << 20
	// patience is less than the server gives a stalled client, so no test passes because the stalls ran out.
	patience = 25 * time.Second
)

var executable string

func TestMain(m *testing.M) { childtest.Main(m, &executable) }

type server struct {
	*child.Server
	t      *testing.T
	secure *tls.Config
}

// serve starts a server that may open that many files, and fails the test if its resident memory ever passes memoryCap.
func serve(t *testing.T, files, memoryCap int, settings ...string) *server {
	dir := t.TempDir()
	wrapper, pidFile := filepath.Join(dir, "limited"), filepath.Join(dir, "pid")
	script := fmt.Sprintf("#!/bin/sh\nulimit -n %d && echo $$ >'%s' && exec '%s' \"$@\"\n", files, pidFile, executable)
	require.NoError(t, os.WriteFile(wrapper, []byte(script), 0o700))
	started, err := child.Pact(t.Context(), wrapper, filepath.Join(dir, "data"), settings...)
	require.NoError(t, err)
	t.Cleanup(func() {
		if log := started.Kill(); t.Failed() {
			t.Logf("the server's log ends:\n%s", log)
		}
	})
	pid, err := os.ReadFile(pidFile)
	require.NoError(t, err)
	t.Cleanup(func() {
		status, err := os.ReadFile("/proc/" + string(bytes.TrimSpace(pid)) + "/status")
		require.NoError(t, err, "the server has ended")
		peak, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)[1]))
		require.NoError(t, err)
		t.Logf("peak resident memory: %d MiB of %d", peak>>10, memoryCap/mib)
		require.Less(t, peak<<10, memoryCap)
	})
	return &server{Server: started, t: t}
}

// client has connections of its own, and gives up at the first failure.
func (s *server) client() *client.Client {
	c := client.New(s.URL, wire.NewKey())
	c.HTTP = &http.Client{Transport: &http.Transport{TLSClientConfig: s.secure}, Timeout: patience}
	c.Retry.Tries = 1
	s.t.Cleanup(c.HTTP.CloseIdleConnections)
	return c
}

func job(seller wire.PartyID, buyers ...wire.PartyID) engine.Spec {
	spec := engine.Spec{
		Rail: wire.Mock, Proposer: seller, Terms: jsontext.Value(`{"spec":"a report"}`),
		Parties: []engine.PartySpec{{Party: seller, Deposit: engine.StakeOf(0), Bond: engine.StakeOf(0)}},
	}
	for _, buyer := range buyers {
		spec.Parties = append(spec.Parties, engine.PartySpec{Party: buyer, Deposit: engine.StakeOf(0), Bond: engine.StakeOf(0)})
	}
	return spec
}

func allTo(party wire.PartyID) engine.ProposeCall {
	return engine.ProposeCall{Evidence: []engine.Evidence{{Note: "done"}}, Distribution: []engine.Share{{Party: party, BP: 10_000}}}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

// trade takes two newcomers through a whole trade, with a blob, and reads /health.
func (s *server) trade() {
	t, seller, buyer := s.t, s.client(), s.client()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	spec := job(seller.Party(), buyer.Party())
	spec.Parties[1].Deposit = engine.StakeOf(1000)
	id := must(buyer.Create(ctx, spec))(t).Pact.ID
	must(buyer.Fund(ctx, id))(t)
	blob := must(seller.Upload(ctx, id, strings.NewReader("the report")))(t)
	must(seller.Propose(ctx, id, allTo(seller.Party())))(t)
	var report bytes.Buffer
	must(buyer.Download(ctx, id, blob.Hash, &report))(t)
	require.Equal(t, "the report", report.String())
	must(buyer.Cosign(ctx, id))(t)
	payouts := must(seller.WaitUntil(ctx, id, client.PaidOut))(t).Pact.Payouts
	require.Len(t, payouts, 1)
	require.Equal(t, seller.Party(), payouts[0].Party)
	require.EqualValues(t, 1000, payouts[0].Amount)
	must(s.client().Health(ctx))(t)
}

// send opens a connection from a loopback address, and sends text.
func (s *server) send(from, text string) net.Conn {
	_, address, _ := strings.Cut(s.URL, "://")
	conn := must((&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(from)}}).Dial("tcp", address))(s.t).(*net.TCPConn)
	s.t.Cleanup(func() { _ = conn.Close() })
	require.NoError(s.t, conn.SetLinger(0)) // leaves no ports behind in TIME_WAIT
	require.NoError(s.t, conn.SetReadBuffer(32<<10))
	require.NoError(s.t, conn.SetDeadline(time.Now().Add(patience)))
	_, _ = conn.Write([]byte(text)) // the server may have cut it off
	return conn
}

func request(route, headers, body string) string {
	return fmt.Sprintf("%s HTTP/1.1\r\nHost: pact\r\n%sContent-Length: %d\r\n\r\n%s", route, headers, len(body), body)
}

// statusOf reads no more of an answer than its head.
func statusOf(t *testing.T, conn net.Conn) int {
	t.Helper()
	line := must(bufio.NewReader(conn).ReadString('\n'))(t)
	return must(strconv.Atoi(strings.Fields(line)[1]))(t)
}
