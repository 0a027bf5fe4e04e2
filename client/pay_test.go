package client_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/client"
	"pact/engine"
	"pact/engine/wire"
)

const (
	demand = `{"error":"pay","code":"payment_required","retry":"no","detail":"pay","requirement":` +
		`{"rail":"x402","amount":{"amount":"110","asset":"USDC"},"asset":"USDC","payTo":"0xE5"}}`
	voucherExpiry wire.Millis = 1_000_000
)

var (
	due      = answer(402, demand)
	pending  = answer(503, `{"error":"wait","code":"payment_pending","retry":"later"}`)
	tooLate  = answer(409, `{"error":"closed","code":"wrong_state","retry":"no"}`)
	hasPaid  = answer(409, `{"error":"already funded","code":"already_funded","retry":"no"}`)
	redirect = func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	}
)

// till is a party with a payer that numbers its vouchers, before a scripted server.
type till struct {
	t         *testing.T
	key       wire.Key
	payment   client.Payment
	escrow    string
	now       atomic.Int64
	signed    atomic.Int64
	confirmed atomic.Bool
}

func newTill(t *testing.T) *till {
	s := &till{t: t, key: wire.NewKey(), escrow: "0xe5"}
	s.payment = client.Payment{Payer: s, Max: 110, Journal: filepath.Join(t.TempDir(), "payments")}
	return s
}

func (s *till) Address() wire.Address { return "0xA1" }

func (s *till) Sign(context.Context, engine.Invoice) (engine.Voucher, error) {
	return engine.Voucher{Header: "Voucher", Value: fmt.Sprint(s.signed.Add(1)), ExpiresAt: wire.Millis(s.now.Load()) + voucherExpiry}, nil
}

func (s *till) CheckReceipt(_ engine.Invoice, _ engine.Voucher, header map[string][]string) error {
	if header["Receipt"] == nil {
		return errors.New("no receipt")
	}
	return nil
}

func (s *till) record(w http.ResponseWriter, _ *http.Request) {
	_, _ = fmt.Fprintf(w, `{"pact":{"rail":"x402","escrowAccount":%q,"parties":[{"party":%q,"confirmed":%t,`+
		`"deposit":{"amount":"100","asset":"USDC"},"bond":{"amount":"10","asset":"USDC"}}]}}`, s.escrow, s.key.Party(), s.confirmed.Load())
}

func (s *till) refunded(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Receipt", "yes")
	s.record(w, r)
}

func (s *till) paid(w http.ResponseWriter, r *http.Request) {
	s.confirmed.Store(true)
	s.refunded(w, r)
}

// pay is one run of a program: only the journal is left of the one before.
func (s *till) pay(server *fake) (client.Paid, error) {
	c := client.New(server.URL, s.key)
	c.Retry, c.Clock = server.client().Retry, func() wire.Millis { return wire.Millis(s.now.Add(1)) }
	return c.Pay(s.t.Context(), wire.PactID{}, s.payment)
}

func (s *till) serve(script ...http.HandlerFunc) *fake { return startFake(s.t, s.record, script...) }

func (s *till) outlastVoucher() { s.now.Add(2 * int64(voucherExpiry)) }

func (s *till) journal() string {
	files, err := filepath.Glob(filepath.Join(s.payment.Journal, "*"))
	require.NoError(s.t, err)
	require.Len(s.t, files, 1)
	return files[0]
}

func vouchers(server *fake) (sent []string) {
	for _, post := range server.received() {
		sent = append(sent, post.header.Get("Voucher"))
	}
	return sent
}

func TestPayNotesThePaymentAndSendsItWithTheProbesBytes(t *testing.T) {
	s := newTill(t)
	server := s.serve(stale, due, func(w http.ResponseWriter, r *http.Request) {
		noted, err := os.ReadFile(s.journal())
		assert.NoError(t, err)
		assert.Contains(t, string(noted), `"value":"1"`)
		s.paid(w, r)
	})
	paid, err := s.pay(server)
	require.NoError(t, err)
	assert.False(t, paid.Already)
	posts := server.received()
	assert.Equal(t, posts[1].body, posts[2].body)
	assert.Contains(t, posts[2].body, `"call":{"railAddress":"0xA1"}`)
	info, err := os.Stat(s.journal())
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())

	paid, err = s.pay(server)
	require.NoError(t, err)
	assert.True(t, paid.Already)
	assert.Equal(t, []string{"", "", "1"}, vouchers(server))
}

func TestPaySignsNothingForADemandThatIsNotThePacts(t *testing.T) {
	for what, change := range map[string][2]string{
		"amount": {`"110"`, `"109"`}, "payee": {"0xE5", "0xE6"}, "rail": {"x402", "mpp"}, "asset": {`"USDC","payTo"`, `"EURC","payTo"`},
	} {
		s := newTill(t)
		_, err := s.pay(s.serve(answer(402, strings.Replace(demand, change[0], change[1], 1))))
		require.ErrorIs(t, err, client.ErrWrongDemand)
		assert.ErrorContains(t, err, "its "+what)
		assert.Zero(t, s.signed.Load())
	}

	s := newTill(t)
	s.payment.Max--
	_, err := s.pay(s.serve(due))
	require.ErrorIs(t, err, client.ErrOverMax)
	assert.Zero(t, s.signed.Load())
}

func TestPayRefusesPlainHTTPAndRedirects(t *testing.T) {
	s := newTill(t)
	for _, url := range []string{"http://pact.invalid", "http://localhost.invalid", "http://127.0.0.1.invalid"} {
		c := client.New(url, s.key)
		c.HTTP = nil // so that nothing can be sent
		_, err := c.Pay(t.Context(), wire.PactID{}, s.payment)
		require.ErrorContains(t, err, "only over HTTPS")
	}
	for _, server := range []*fake{startFake(t, redirect, due), s.serve(redirect)} {
		_, err := s.pay(server)
		require.ErrorContains(t, err, "a redirect")
	}
	assert.Zero(t, s.signed.Load())
}

func TestAnUnclearPaymentIsOnlyEverSentAgain(t *testing.T) {
	for name, unclear := range map[string]http.HandlerFunc{
		"a broken connection": hangUp, "pending": pending, "a proxy's 502": answer(502, "<html>"), "a proxy's 402": answer(402, "<html>"),
		"a redirect": redirect, "no receipt": accepted, "no record": answer(200, "{}"),
		"a rate limit": answer(429, `{"error":"slow","code":"rate_limited","retry":"later"}`),
	} {
		t.Run(name, func(t *testing.T) {
			s := newTill(t)
			first, second := s.serve(due, unclear), s.serve(s.paid)
			for range 2 {
				_, err := s.pay(first)
				require.ErrorIs(t, err, client.ErrPaymentUnclear)
				s.outlastVoucher()
			}
			_, err := s.pay(second)
			require.NoError(t, err)
			assert.EqualValues(t, 1, s.signed.Load())
			for _, post := range append(first.received()[1:], second.received()...) {
				assert.Equal(t, first.received()[0].body, post.body)
				assert.Equal(t, "1", post.header.Get("Voucher"))
			}
		})
	}
}

func TestARefusedPaymentIsReplacedOnlyOnceItHasExpired(t *testing.T) {
	for name, refuse := range map[string]http.HandlerFunc{"402": due, "a stale nonce": stale, "another conflict": tooLate} {
		t.Run(name, func(t *testing.T) {
			s := newTill(t)
			server := s.serve(due, refuse, refuse, refuse, due, s.paid)
			for range 2 {
				_, err := s.pay(server)
				require.ErrorAs(t, err, new(*client.PaymentRefusedError))
			}
			s.outlastVoucher()
			_, err := s.pay(server)
			require.NoError(t, err)
			assert.Equal(t, []string{"", "1", "1", "1", "", "2"}, vouchers(server))
		})
	}
}

func TestAnExpiredPaymentIsNotReplacedUnlessTheServerAsks(t *testing.T) {
	s := newTill(t)
	server := s.serve(due, stale, stale, hasPaid)
	_, err := s.pay(server)
	require.Error(t, err)
	s.outlastVoucher()
	paid, err := s.pay(server)
	require.NoError(t, err)
	assert.True(t, paid.Already)
	assert.Equal(t, []string{"", "1", "1", ""}, vouchers(server))
}

func TestAPaymentIsNotShownToAnotherEscrow(t *testing.T) {
	s := newTill(t)
	_, err := s.pay(s.serve(due, hangUp))
	require.Error(t, err)
	s.escrow = "0xE6"
	other := s.serve(due)
	_, err = s.pay(other)
	require.ErrorIs(t, err, client.ErrPaymentUnclear)
	assert.Empty(t, other.received())
}

func TestARefundedPaymentIsNoSuccess(t *testing.T) {
	s := newTill(t)
	_, err := s.pay(s.serve(due, s.refunded))
	require.ErrorIs(t, err, client.ErrPaymentRefunded)
}

func TestPayersThatRacePayOnce(t *testing.T) {
	s := newTill(t)
	server := s.serve(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Voucher") == "" {
			due(w, r)
		} else {
			s.paid(w, r)
		}
	})
	var racers sync.WaitGroup
	for range 8 {
		racers.Go(func() {
			_, err := s.pay(server)
			assert.NoError(t, err)
		})
	}
	racers.Wait()
	assert.Equal(t, []string{"", "1"}, vouchers(server))
}

func TestAJournalThatIsTornOrDamaged(t *testing.T) {
	s := newTill(t)
	_, err := s.pay(s.serve(later))
	require.Error(t, err)
	server := s.serve(due, s.paid)

	require.NoError(t, os.WriteFile(s.journal(), []byte("{}\n"), 0o600))
	_, err = s.pay(server)
	require.ErrorContains(t, err, "is damaged")

	require.NoError(t, os.WriteFile(s.journal(), []byte(`{"attempt":{"body":"`+strings.Repeat("x", 5000)), 0o600))
	for range 2 {
		_, err = s.pay(server)
		require.NoError(t, err)
	}
	assert.Equal(t, []string{"", "1"}, vouchers(server))
}
