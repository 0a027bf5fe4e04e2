package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"pact/engine/refusal"
)

// RetryPolicy bounds how the same bytes are sent again, after a broken
// connection or a refusal that says "later".
type RetryPolicy struct {
	Tries      int           // sendings in all
	FirstPause time.Duration // doubles after each try
	MaxPause   time.Duration // a longer Retry-After ends the tries
	// GiveUpIfDown returns at once when the first try cannot connect, instead of riding out a restart.
	GiveUpIfDown bool
}

// DefaultRetry keeps trying for about a quarter of a minute.
var DefaultRetry = RetryPolicy{Tries: 10, FirstPause: 50 * time.Millisecond, MaxPause: 5 * time.Second}

// request can be sent any number of times.
type request struct {
	method string
	url    string
	header http.Header
	body   io.ReaderAt
	size   int64
	// answered, if set, receives the headers of each answer.
	answered *http.Header
}

func (c *Client) get(path string) request {
	return request{method: http.MethodGet, url: c.server + path}
}

func (c *Client) post(path string, body jsontext.Value) request {
	return request{
		method: http.MethodPost, url: c.server + path, header: http.Header{"Content-Type": {"application/json"}},
		body: bytes.NewReader(body), size: int64(len(body)),
	}
}

// exchange sends r and decodes its answer.
func exchange[T any](ctx context.Context, c *Client, r request) (answer T, err error) {
	var body []byte
	err = c.persist(ctx, func() error {
		response, err := c.send(ctx, r)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		// The announced length is trusted only so far.
		received := bytes.NewBuffer(make([]byte, 0, min(max(response.ContentLength, 0), 16<<20)+bytes.MinRead))
		_, err = received.ReadFrom(response.Body)
		body = received.Bytes()
		return err
	})
	if err != nil {
		return answer, err
	}
	if err := json.Unmarshal(body, &answer); err != nil {
		return answer, c.foreign(err)
	}
	if captured, ok := ctx.Value(captureKey{}).(*jsontext.Value); ok {
		*captured = body
	}
	return answer, nil
}

func (c *Client) foreign(cause error) error {
	return fmt.Errorf("the answer from %s is not a Pact server's: %w", c.server, cause)
}

// send makes one try. The caller closes the body of the answer, which is a 200.
func (c *Client) send(ctx context.Context, r request) (*http.Response, error) {
	outgoing, err := http.NewRequestWithContext(ctx, r.method, r.url, nil)
	if err != nil {
		return nil, err
	}
	maps.Copy(outgoing.Header, r.header)
	if r.size > 0 {
		outgoing.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(r.body, 0, r.size)), nil }
		outgoing.Body, _ = outgoing.GetBody()
		outgoing.ContentLength = r.size
	}
	response, err := c.HTTP.Do(outgoing)
	if err == nil && r.answered != nil {
		*r.answered = response.Header
	}
	if err != nil || response.StatusCode == http.StatusOK {
		return response, err
	}
	defer response.Body.Close()
	return nil, readRefusal(response)
}

// persist repeats try under the retry policy.
func (c *Client) persist(ctx context.Context, try func() error) error {
	backoff, sent := c.Retry.FirstPause, false
	for tries := 1; ; tries++ {
		err := try()
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if errors.Is(err, errRedirect) {
			return errRedirect
		}
		// The jitter keeps clients that failed together from returning together.
		pause, again := backoff/2+rand.N(backoff/2+1), tries < c.Retry.Tries
		if refused, ok := errors.AsType[*Error](err); ok {
			sent, pause = true, max(pause, refused.retryAfter)
			again = again && refused.Refusal.Retry == refusal.Later && pause <= c.Retry.MaxPause
		} else if sent = sent || !neverConnected(err); sent {
			err = fmt.Errorf("%w at %s: %w", ErrOutcomeUnknown, c.server, err)
		} else {
			err, again = fmt.Errorf("%w at %s: %w", ErrNoConnection, c.server, errors.Unwrap(err)), again && !c.Retry.GiveUpIfDown
		}
		if !again {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
			backoff = min(2*backoff, c.Retry.MaxPause)
		}
	}
}

func neverConnected(err error) bool {
	network, isNetwork := errors.AsType[*net.OpError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return isNetwork && network.Op == "dial" || untrusted || errors.Is(err, http.ErrSchemeMismatch)
}
