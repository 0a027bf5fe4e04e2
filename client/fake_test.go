package client_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"pact/client"
	"pact/engine/wire"
)

const recordAtNonce7 = `{"pact":{"rail":"mock","state":"ACTIVE","stateNonce":7}}`

type received struct {
	url, body string
	header    http.Header
}

// fake gives its POSTs a script of answers, the last of them for ever, and keeps what was sent.
type fake struct {
	*httptest.Server
	mutex sync.Mutex
	posts []received
}

func startFake(t *testing.T, get http.HandlerFunc, script ...http.HandlerFunc) *fake {
	f := &fake{}
	f.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			get(w, r)
			return
		}
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		f.mutex.Lock()
		next := script[min(len(f.posts), len(script)-1)]
		f.posts = append(f.posts, received{r.URL.String(), string(body), r.Header})
		f.mutex.Unlock()
		next(w, r)
	}))
	t.Cleanup(f.Close)
	return f
}

func (f *fake) received() []received {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return slices.Clone(f.posts)
}

// client has a clock that never repeats, so equal bodies prove that a call was signed once.
func (f *fake) client() *client.Client {
	c := client.New(f.URL, wire.NewKey())
	var ticks atomic.Int64
	c.Clock = func() wire.Millis { return wire.Millis(ticks.Add(1)) }
	c.Retry = client.RetryPolicy{Tries: 4, FirstPause: time.Millisecond, MaxPause: 2 * time.Millisecond}
	return c
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

var (
	accepted  = answer(200, recordAtNonce7)
	challenge = answer(402, `{"requirement":{"rail":"mock"}}`)
	later     = answer(503, `{"error":"busy","code":"overloaded","retry":"later"}`)
	stale     = answer(409, `{"error":"stateNonce","code":"stale_nonce","retry":"resign"}`)
)
