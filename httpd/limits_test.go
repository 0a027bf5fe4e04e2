package httpd_test

import (
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/refusal"
	"pact/engine/wire"
	"pact/httpd"
	"pact/httpd/limits"
)

const forwardedFor = "X-Forwarded-For"

func limitsOn(s *httpd.Settings) { s.RateLimit = "on" }

func behindProxy(s *httpd.Settings) {
	s.TrustedProxies = []limits.Network{limits.Network(netip.MustParsePrefix("127.0.0.1/32"))}
}

// stoppedClock lets no bucket refill until the test says so.
type stoppedClock struct{ atomic.Int64 }

func (c *stoppedClock) install(s *httpd.Settings) {
	c.Store(time.Now().UnixMilli())
	s.Clock = func() wire.Millis { return wire.Millis(c.Load()) }
}

func (r reply) retryAfter() time.Duration {
	seconds, err := strconv.Atoi(r.header.Get("Retry-After"))
	require.NoError(r.t, err)
	return time.Duration(seconds) * time.Second
}

func TestAnAddressIsLimitedButHealthStaysOpen(t *testing.T) {
	var clock stoppedClock
	w := newWorld(t, limitsOn, clock.install, func(s *httpd.Settings) { s.AddressRate = 1 })
	for i := range 10 {
		require.Equal(t, http.StatusOK, w.get("/pacts", forwardedFor, "192.0.2."+strconv.Itoa(i)).status)
	}
	over := w.get("/pacts", forwardedFor, "192.0.2.99")
	assert.Equal(t, refusal.Later, over.refused(429, refusal.RateLimited, "").Retry)
	assert.Equal(t, http.StatusOK, w.get("/health").status)
	clock.Add(over.retryAfter().Milliseconds())
	assert.Equal(t, http.StatusOK, w.get("/pacts").status)
}

func TestOnlyAVerifiedCallSeenForTheFirstTimeCountsAgainstItsSigner(t *testing.T) {
	var clock stoppedClock
	w := newWorld(t, limitsOn, clock.install, func(s *httpd.Settings) { s.SignerRate = 1 })
	create := func(key wire.Key) []byte {
		w.Advance(time.Millisecond)
		return w.sign(key, wire.ActionCreate, w.spec(), "", 0)
	}
	first := create(w.buyer)
	id := decoded[engine.Record](w.post("/pacts", first)).Pact.ID
	w.Restart()

	stale, err := wire.SignCall(w.buyer, wire.ActionCreate, w.spec(), "", 0, 1)
	require.NoError(t, err)
	decoded[engine.Record](w.post("/pacts", first))
	w.post("/pacts", stale.Canonical()).refused(401, refusal.StaleCall, "issuedAt")
	w.post("/pacts", []byte(strings.Replace(string(first), "a report", "a letter", 1))).refused(401, refusal.BadSignature, "sig")
	for range 9 {
		decoded[engine.Record](w.post("/pacts", create(w.buyer)))
	}
	w.must(w.as(w.buyer).Fund(t.Context(), id)) // sent twice, and the tenth call

	eleventh := create(w.buyer)
	over := w.post("/pacts", eleventh)
	over.refused(429, refusal.RateLimited, "")
	w.post("/pacts", eleventh).refused(429, refusal.RateLimited, "")
	impatient := w.as(w.buyer)
	impatient.Retry.Tries = 1
	_, err = impatient.Upload(t.Context(), id, strings.NewReader("a file"))
	assert.Equal(t, refusal.RateLimited, refusal.CodeOf(err))
	decoded[engine.Record](w.post("/pacts", first))
	decoded[engine.Record](w.post("/pacts", create(w.seller)))
	clock.Add(over.retryAfter().Milliseconds())
	decoded[engine.Record](w.post("/pacts", eleventh))
}

func TestACrowdOnOneAddressStaysWithinTheDefaults(t *testing.T) {
	var clock stoppedClock
	w := newWorld(t, limitsOn, clock.install)
	spec, crowd := w.spec(), make([]wire.Key, 299)
	spec.Parties = spec.Parties[1:]
	for i := range crowd {
		crowd[i] = wire.NewKey()
		spec.Parties = append(spec.Parties, engine.PartySpec{Party: crowd[i].Party(), Deposit: engine.StakeOf(10), Bond: engine.StakeOf(0)})
	}
	seller := w.as(w.seller)
	id := w.must(seller.Create(t.Context(), spec)).ID
	w.must(seller.Fund(t.Context(), id))
	everyone := func(action wire.Action, headers ...string) {
		nonce := w.must(seller.Get(t.Context(), id)).StateNonce
		var calls sync.WaitGroup
		for _, key := range crowd {
			body, path := w.sign(key, action, struct{}{}, id.String(), nonce), "/pacts/"+id.String()
			calls.Go(func() {
				assert.Equal(t, http.StatusOK, w.get(path).status)
				assert.Equal(t, http.StatusOK, w.post(path+"/"+strings.TrimPrefix(string(action), "pacts."), body, headers...).status)
			})
		}
		calls.Wait()
	}
	everyone(wire.ActionFund, wire.HeaderPayment, mockPayment)
	w.must(seller.Propose(t.Context(), id, w.allTo(crowd[0])))
	everyone(wire.ActionCosign)
	assert.True(t, w.must(seller.Get(t.Context(), id)).State.Ended())
}

func TestOneAddressCannotParkEveryLongPoll(t *testing.T) {
	w := newWorld(t, limitsOn, behindProxy)
	pact := w.created()
	poll := "/pacts/" + pact.ID.String() + "?afterVersion=" + strconv.FormatUint(pact.Version, 10)
	answers := make(chan int, limits.MaxPolls+1)
	for range cap(answers) {
		go func() { answers <- w.get(poll + "&waitMs=25000").status }()
	}
	assert.Equal(t, http.StatusTooManyRequests, <-answers)
	assert.Equal(t, http.StatusOK, w.get(poll).status)
	assert.Equal(t, http.StatusOK, w.get(poll+"&waitMs=1", forwardedFor, "192.0.2.1").status)
	w.must(w.as(w.buyer).Fund(t.Context(), pact.ID))
	for range limits.MaxPolls {
		assert.Equal(t, http.StatusOK, <-answers)
	}
	assert.Equal(t, http.StatusOK, w.get(poll+"&waitMs=1").status)
}
