package bench

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"time"

	"github.com/valyala/fasthttp"
	"golang.org/x/sync/errgroup"

	"pact/engine"
)

// flood sends creates that are signed and framed beforehand, so that sending costs as little as it can.
type flood struct {
	requests chan []byte
	senders  []*sender
}

type sender struct {
	net.Conn
	accepted, shed []time.Duration
}

func newFlood(ctx context.Context, server *url.URL, connections, calls, termsBytes int) (*flood, error) {
	calls = min(calls, maxSignedBytes/(termsBytes+1024))
	f := &flood{requests: make(chan []byte, calls)}
	defer close(f.requests)
	signer := newPair(nil, Load{TermsBytes: termsBytes})
	for len(f.requests) < calls && ctx.Err() == nil {
		body, err := signer.signCreate(engine.DefaultWindows.Fund)
		if err != nil {
			return nil, err
		}
		f.requests <- fmt.Appendf(nil, "POST /pacts HTTP/1.1\r\nHost: %s\r\nContent-Length: %d\r\n\r\n%s", server.Host, len(body), body)
	}
	for n := range connections {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", server.Host)
		if err != nil {
			f.close()
			return nil, fmt.Errorf("opening connection %d of %d: %w", n+1, connections, err)
		}
		f.senders = append(f.senders, &sender{Conn: conn})
	}
	return f, nil
}

func (f *flood) close() {
	for _, s := range f.senders {
		_ = s.Close()
	}
}

// run sends at rate, or as near to it as it can, and returns the latency of each 200 and each 503.
func (f *flood) run(ctx context.Context, length time.Duration, rate float64) (accepted, shed []time.Duration, err error) {
	due := schedule{start: time.Now(), length: length, rate: rate}
	sending, stop := context.WithTimeout(ctx, length)
	defer stop()
	group, sending := errgroup.WithContext(sending)
	for _, s := range f.senders {
		group.Go(func() error { return s.send(sending, &due, f.requests) })
	}
	err = group.Wait()
	for _, s := range f.senders {
		accepted, shed = append(accepted, s.accepted...), append(shed, s.shed...)
	}
	return accepted, shed, cmp.Or(ctx.Err(), err)
}

func (s *sender) send(ctx context.Context, due *schedule, requests <-chan []byte) error {
	var answer fasthttp.Response
	answers, request := bufio.NewReader(s.Conn), <-requests
	for request != nil {
		if _, more := due.next(ctx); !more {
			break
		}
		if answer.ConnectionClose() { // as it is after a large body was refused unread
			_ = s.Close()
			conn, err := new(net.Dialer).DialContext(context.WithoutCancel(ctx), "tcp", s.RemoteAddr().String())
			if err != nil {
				return err
			}
			s.Conn = conn
			answers.Reset(conn)
		}
		sent := time.Now()
		_ = s.SetDeadline(sent.Add(requestTimeout)) // fails only on a closed connection, which Write reports
		if _, err := s.Write(request); err != nil {
			return err
		}
		if err := answer.Read(answers); err != nil {
			return err
		}
		switch status := answer.StatusCode(); {
		case status == fasthttp.StatusOK:
			s.accepted, request = append(s.accepted, time.Since(sent)), <-requests
		case len(answer.Header.Peek(fasthttp.HeaderRetryAfter)) > 0 && status == fasthttp.StatusServiceUnavailable:
			s.shed = append(s.shed, time.Since(sent))
		default:
			return fmt.Errorf("a create answered %d: %.300q", status, answer.Body())
		}
	}
	return nil
}
