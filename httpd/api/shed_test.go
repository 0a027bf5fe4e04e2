package api

import (
	"bufio"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/VictoriaMetrics/metrics"
	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"

	"pact/engine/wire"
	"pact/httpd/limits"
)

// stage is a server with small limits, whose calls stay in hand until the test lets them go.
type stage struct {
	*API
	t               *testing.T
	now             atomic.Int64
	address         string
	entered, finish chan struct{}
}

const hugeAnswerBytes = 64 << 20 // more than a socket buffers

func newStage(t *testing.T, connections int) *stage {
	s := &stage{
		API: &API{Limits: &limits.Limits{}, Log: slog.New(slog.DiscardHandler), Metrics: metrics.NewSet()},
		t:   t, entered: make(chan struct{}, 64), finish: make(chan struct{}),
	}
	s.now.Store(1_000_000)
	s.Clock = func() wire.Millis { return wire.Millis(s.now.Load()) }
	server := s.Server()
	s.capacity.forNew, s.capacity.forAll = limits.Load{Requests: 4, Bytes: 30_000}, limits.Load{Requests: 5, Bytes: 60_000}
	s.capacity.bodies.Budget, s.capacity.answers.Budget = 30_000, hugeAnswerBytes
	held := func(ctx *fasthttp.RequestCtx) error {
		body, err := readBody(ctx)
		s.entered <- struct{}{}
		<-s.finish
		ctx.SetBody(body)
		return err
	}
	huge := make([]byte, hugeAnswerBytes)
	routes := map[string]fasthttp.RequestHandler{}
	for route, handle := range map[string]handler{
		"POST /new": s.starting(held), "POST /old": s.finishing(held),
		"POST /huge":  page("text/plain", func() ([]byte, error) { return huge, nil }),
		"GET /health": func(*fasthttp.RequestCtx) error { return nil },
	} {
		routes[route] = s.serve(route, handle)
	}
	server.Handler = func(ctx *fasthttp.RequestCtx) { routes[fmt.Sprintf("%s %s", ctx.Method(), ctx.Path())](ctx) }
	tcp, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	s.address = tcp.Addr().String()
	go func() {
		_ = server.Serve(listener{tcp, limits.NewSeats(limits.Config{}, connections), make(chan struct{}, 1)})
	}()
	t.Cleanup(func() { _ = tcp.Close() })
	return s
}

// send announces a body of size bytes, and sends only the first sent of them.
func (s *stage) send(route string, size, sent int) *bufio.Reader {
	conn, err := net.Dial("tcp", s.address)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	_, err = fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: pact\r\nContent-Length: %d\r\n\r\n%s", route, size, strings.Repeat("x", sent))
	require.NoError(s.t, err)
	return bufio.NewReader(conn)
}

func (s *stage) hold(route string, size int) *bufio.Reader {
	conn := s.send(route, size, size)
	<-s.entered
	return conn
}

func (s *stage) expect(conn *bufio.Reader, status int) (http.Header, string) {
	s.t.Helper()
	response, err := http.ReadResponse(conn, nil)
	require.NoError(s.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	require.Equal(s.t, status, response.StatusCode, "%.200s", body)
	return response.Header, string(body)
}

func (s *stage) shed(conn *bufio.Reader) {
	s.t.Helper()
	header, body := s.expect(conn, http.StatusServiceUnavailable)
	require.Equal(s.t, "1", header.Get("Retry-After"))
	require.Contains(s.t, body, `"code":"overloaded","retry":"later"`)
}

func TestNewWorkIsShedFirstAndTheServerRecoversAtOnce(t *testing.T) {
	s := newStage(t, 100)
	var inHand []*bufio.Reader
	for range 4 {
		inHand = append(inHand, s.hold("POST /new", 10))
	}
	s.shed(s.send("POST /new", 10, 10))
	inHand = append(inHand, s.hold("POST /old", 10))
	s.shed(s.send("POST /old", 10, 10))
	s.expect(s.send("GET /health", 0, 0), http.StatusOK)

	close(s.finish)
	for _, conn := range inHand {
		s.expect(conn, http.StatusOK)
	}
	require.Zero(t, s.capacity.places.Held())
	s.expect(s.send("POST /new", 10, 10), http.StatusOK)
}

func TestAFloodGetsAShorterQueueThanABurst(t *testing.T) {
	s := newStage(t, 100)
	defer close(s.finish)
	s.hold("POST /new", 10)
	s.shed(s.send("POST /new", 30_000, prefetchedBytes))
	s.shed(s.send("POST /new", 10, 10))
	s.now.Add(int64(floodMemory))
	s.hold("POST /new", 10)
}

func TestBytesInHandAreBoundedAndAShedBodyIsNotAwaited(t *testing.T) {
	s := newStage(t, 100)
	first := s.hold("POST /new", 20_000)
	s.shed(s.send("POST /new", 20_000, prefetchedBytes))
	s.hold("POST /old", 20_000)
	close(s.finish)
	_, echoed := s.expect(first, http.StatusOK)
	require.Len(t, echoed, 20_000)
}

func TestAStalledBodyHoldsNoPlaceAndGivesWay(t *testing.T) {
	s := newStage(t, 100)
	close(s.finish)
	stalled := s.send("POST /new", 20_000, prefetchedBytes)
	require.Eventually(t, func() bool { return s.capacity.bodies.Held() > 0 }, time.Minute, time.Millisecond)
	require.Zero(t, s.capacity.places.Held())

	s.expect(s.send("POST /new", 20_000, 20_000), http.StatusOK)
	s.expect(stalled, http.StatusRequestTimeout)
	require.Zero(t, s.capacity.bodies.Held())
}

func TestAnAnswerThatNobodyTakesGivesWay(t *testing.T) {
	s := newStage(t, 100)
	before := time.Now().Add(-time.Second)
	stalled := s.send("POST /huge", 0, 0)
	_, err := stalled.Peek(1)
	require.NoError(t, err)
	require.False(t, s.capacity.answers.Spares(t, 1, before), "a read is shed while the answer is young")
	require.True(t, s.capacity.answers.Spares(t, 1, time.Now()), "and takes its room later")

	_, whole := s.expect(s.send("POST /huge", 0, 0), http.StatusOK)
	require.Len(t, whole, hugeAnswerBytes)
	received, _ := io.Copy(io.Discard, stalled)
	require.Less(t, received, int64(hugeAnswerBytes))
	require.Eventually(t, func() bool { return s.capacity.answers.Held() == 0 }, time.Minute, time.Millisecond)
}

func TestAConnectionPastTheLimitGetsARefusalButStillSeesHealth(t *testing.T) {
	s := newStage(t, 1)
	defer close(s.finish)
	s.hold("POST /old", 10)
	s.shed(s.send("POST /old", 10, 10))
	s.expect(s.send("GET /health", 0, 0), http.StatusOK)
}

func TestAConnectionThatWaitsForItsClientGivesUpItsSeat(t *testing.T) {
	for name, stall := range map[string]func(*stage) *bufio.Reader{
		"idle": func(s *stage) *bufio.Reader {
			conn := s.send("GET /health", 0, 0)
			s.expect(conn, http.StatusOK)
			return conn
		},
		"in a small body": func(s *stage) *bufio.Reader { return s.send("POST /new", 10, 5) },
		"in a large body": func(s *stage) *bufio.Reader { return s.send("POST /new", 20_000, prefetchedBytes) },
		"in an answer":    func(s *stage) *bufio.Reader { return s.send("POST /huge", 0, 0) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t, 1)
			close(s.finish)
			stalled := stall(s)
			// Until the server has got as far as the stall, the seat is rightly in use.
			require.Eventually(t, func() bool {
				response, err := http.ReadResponse(s.send("POST /old", 10, 10), nil)
				return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
			}, ioTimeout/2, 10*time.Millisecond)
			received, _ := io.Copy(io.Discard, stalled)
			require.Less(t, received, int64(hugeAnswerBytes))
		})
	}
}
