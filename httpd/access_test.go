package httpd_test

import (
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/actors/access/mail/mailtest"
	"pact/client"
	"pact/engine"
	"pact/engine/access"
	"pact/engine/refusal"
	"pact/engine/wire"
	"pact/httpd"
)

// club is a world in invite mode, with a mail server. Its log must never show an address or the password.
type club struct {
	*world
	admin wire.Key
	mail  *mailtest.Server
}

func newClub(t *testing.T, change ...func(*httpd.Settings)) *club {
	c := &club{admin: wire.NewKey(), mail: mailtest.Start(t, "smtp")}
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	t.Cleanup(func() {
		logged, err := os.ReadFile(log.Name())
		require.NoError(t, err)
		assert.NotRegexp(t, `@example|s3cret`, string(logged))
		require.NoError(t, log.Close())
	})
	c.world = newWorld(t, append([]func(*httpd.Settings){func(s *httpd.Settings) {
		s.AccessMode, s.Admin, s.MailFrom, s.SMTPCA = "invite", c.admin.Party(), "pact@example.org", c.mail.CAFile
		s.Log = slog.New(slog.NewJSONHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))
		require.NoError(t, s.SMTP.UnmarshalText([]byte(c.mail.URL)))
	}}, change...)...)
	return c
}

// call signs at a new moment each time, so that equal calls differ.
func (c *club) call(key wire.Key, action wire.Action, call any) []byte {
	c.Advance(time.Millisecond)
	return c.sign(key, action, call, "", 0)
}

func (c *club) request(key wire.Key, email string, headers ...string) reply {
	return c.post("/access/request", c.call(key, access.ActionRequest, access.RequestCall{Email: email}), headers...)
}

func (c *club) nextCode() string {
	for {
		if match := regexp.MustCompile(`code is (\d{6})`).FindStringSubmatch(c.mail.Next().Body); match != nil {
			return match[1]
		}
	}
}

func (c *club) code(key wire.Key, email string) string {
	decoded[access.Requested](c.request(key, email))
	return c.nextCode()
}

func (c *club) guess(key wire.Key, code string) reply {
	return c.post("/access/verify", c.call(key, access.ActionVerify, access.VerifyCall{OTP: code}))
}

func (c *club) prove(key wire.Key, email string) access.Status {
	return decoded[access.Verified](c.guess(key, c.code(key, email))).Status
}

func (c *club) order(verb access.Verb, target string) access.AdminAnswer {
	return decoded[access.AdminAnswer](c.post("/access/admin", c.call(c.admin, access.ActionAdmin, access.AdminCall{Action: verb, Target: target})))
}

func (c *club) status(key wire.Key) access.Status {
	standing, err := c.as(key).Access(c.t.Context(), key.Party())
	require.NoError(c.t, err)
	return standing.Status
}

func wrong(code string) string { return string(code[0]^1) + code[1:] }

func TestTheInvitationLoop(t *testing.T) {
	c := newClub(t)
	ctx, buyer := t.Context(), c.as(c.buyer)
	assert.Contains(t, string(c.get("/health").body), `"accessMode":"invite"`)
	assert.Equal(t, access.None, c.status(c.buyer))
	assert.Equal(t, access.Allowed, c.status(c.admin))
	refused := c.post("/pacts", c.call(c.buyer, wire.ActionCreate, c.spec())).refused(403, refusal.AccessRequired, "")
	assert.Equal(t, "access_required", refused.Message)

	const useCase = "Reports\r\nBcc: other@example.com\r\n.\r\n"
	_, err := buyer.RequestAccess(ctx, "  Buyer@Example.COM ", useCase)
	require.NoError(t, err)
	mail := c.mail.Next()
	assert.Equal(t, []string{"buyer@example.com"}, mail.To)
	assert.NotContains(t, mail.Body, "Reports")
	assert.Empty(t, mail.Header.Get("Bcc"))
	verified, err := buyer.VerifyAccess(ctx, regexp.MustCompile(`\d{6}`).FindString(mail.Body))
	require.NoError(t, err)
	assert.Equal(t, access.Pending, verified.Status)
	assert.JSONEq(t, `{"mode":"invite","status":"pending"}`, string(c.get("/access/"+strings.Replace(string(c.buyer.Party()), ":", "%3A", 1)).body))

	_, err = buyer.Administer(ctx, access.AdminCall{Action: access.ListPending})
	assert.Equal(t, refusal.Forbidden, refusal.CodeOf(err))
	c.Restart()
	pending := c.order(access.ListPending, "").Pending
	require.Len(t, pending, 1)
	assert.Equal(t, access.Applicant{Party: c.buyer.Party(), Email: "buyer@example.com", UseCase: useCase, VerifiedAt: pending[0].VerifiedAt}, pending[0])

	assert.Equal(t, access.Allowed, c.order(access.Allow, string(c.buyer.Party())).Status)
	mail = c.mail.Next()
	assert.Equal(t, "Your Pact access is approved", mail.Header.Get("Subject"))
	assert.Contains(t, mail.Body, c.buyer.Party())
	assert.Empty(t, c.order(access.ListPending, "").Pending)
	assert.Equal(t, http.StatusOK, c.post("/pacts", c.call(c.buyer, wire.ActionCreate, c.spec())).status)
}

func TestARevokedPartyFinishesItsPactAndIsPaid(t *testing.T) {
	c := newClub(t, func(s *httpd.Settings) { s.SMTP, s.MailFrom = httpd.Settings{}.SMTP, "" })
	ctx, buyer, seller := t.Context(), c.as(c.buyer), c.as(c.seller)
	assert.Equal(t, refusal.No, c.request(c.buyer, "buyer@example.com").refused(503, refusal.Unavailable, "").Retry)
	c.order(access.Allow, string(c.buyer.Party()))
	c.order(access.Allow, string(c.seller.Party()))
	active := c.active()
	create := c.call(c.buyer, wire.ActionCreate, c.spec())
	waiting := decoded[engine.Record](c.post("/pacts", create)).Pact
	fund, fundPath := c.sign(c.buyer, wire.ActionFund, struct{}{}, waiting.ID.String(), waiting.StateNonce), "/pacts/"+waiting.ID.String()+"/fund"
	decoded[engine.Record](c.post(fundPath, fund, wire.HeaderPayment, mockPayment))
	c.order(access.Revoke, string(c.buyer.Party()))
	c.order(access.Revoke, string(c.seller.Party()))

	_, err := seller.Fund(ctx, waiting.ID)
	assert.Equal(t, refusal.AccessRequired, refusal.CodeOf(err))
	assert.Equal(t, waiting.ID, decoded[engine.Record](c.post("/pacts", create)).Pact.ID)
	decoded[engine.Record](c.post(fundPath, fund, wire.HeaderPayment, mockPayment))
	c.must(buyer.Withdraw(ctx, waiting.ID))

	_, err = seller.Upload(ctx, active.ID, strings.NewReader("the report"))
	require.NoError(t, err)
	c.must(seller.Propose(ctx, active.ID, c.allTo(c.seller)))
	c.must(buyer.Cosign(ctx, active.ID))
	paid := map[wire.PartyID]int{}
	for _, payout := range c.must(seller.WaitUntil(ctx, active.ID, client.PaidOut)).Payouts {
		paid[payout.Party] += int(payout.Amount)
	}
	assert.Equal(t, map[wire.PartyID]int{c.seller.Party(): 1200, c.buyer.Party(): 100}, paid)
}

func TestEmailRules(t *testing.T) {
	c := newClub(t)
	denied, other := wire.NewKey(), wire.NewKey()
	c.order(access.DenyEmail, "Denied@example.com")
	assert.Equal(t, access.Pending, c.prove(denied, "denied@example.com"))
	assert.Equal(t, access.Pending, c.prove(c.buyer, "buyer@example.com"))
	assert.Equal(t, []wire.PartyID{c.buyer.Party()}, c.order(access.AllowEmail, " @EXAMPLE.com").Approved)
	assert.Equal(t, access.Allowed, c.prove(c.seller, "seller@example.com"))
	assert.Equal(t, access.Pending, c.prove(denied, "denied@example.com"))
	assert.Equal(t, access.Pending, c.prove(other, "other@sub.example.com"))

	c.order(access.Revoke, string(c.seller.Party()))
	for range 2 {
		assert.Equal(t, access.Pending, c.prove(c.seller, "seller@example.com"))
	}
	assert.Empty(t, c.order(access.AllowEmail, "seller@example.com").Approved)
	assert.Equal(t, []wire.PartyID{denied.Party()}, c.order(access.AllowEmail, "denied@example.com").Approved)

	c.order(access.DenyEmail, "@example.com")
	assert.Equal(t, access.Pending, c.prove(other, "other@example.com"))
	assert.Equal(t, access.Allowed, c.prove(c.buyer, "buyer@example.com"), "only revoke takes access away")
}

func TestACodeLivesTenMinutesAndFiveGuesses(t *testing.T) {
	c := newClub(t)
	code := c.code(c.buyer, "buyer@example.com")
	c.guess(c.seller, code).refused(401, refusal.WrongCode, "")
	c.Advance(10 * time.Minute)
	c.guess(c.buyer, code).refused(401, refusal.WrongCode, "")

	code = c.code(c.buyer, "buyer@example.com")
	for range 2 {
		c.guess(c.buyer, wrong(code)).refused(401, refusal.WrongCode, "")
	}
	c.Restart()
	counted := make(chan struct{}, 20)
	var guessers sync.WaitGroup
	for i := range cap(counted) {
		guessers.Go(func() {
			if strings.Contains(string(c.guess(c.buyer, wrong(code)[:4]+strconv.Itoa(10+i)).body), access.ErrWrongCode.Message) {
				counted <- struct{}{}
			}
		})
	}
	guessers.Wait()
	assert.Len(t, counted, 3)
	c.guess(c.buyer, code).refused(401, refusal.WrongCode, "")

	code = c.code(c.buyer, "buyer@example.com")
	c.Restart()
	decoded[access.Verified](c.guess(c.buyer, code))
	c.guess(c.buyer, code).refused(401, refusal.WrongCode, "")
}

func TestAReplayNeverTakesEffectTwice(t *testing.T) {
	c := newClub(t)
	request := c.call(c.buyer, access.ActionRequest, access.RequestCall{Email: "buyer@example.com"})
	var senders sync.WaitGroup
	for range 8 {
		senders.Go(func() { assert.Equal(t, http.StatusOK, c.post("/access/request", request).status) })
	}
	senders.Wait()
	code := c.nextCode()
	c.Restart()
	decoded[access.Requested](c.post("/access/request", request))
	assert.Empty(t, c.mail.Inbox)

	miss := c.call(c.buyer, access.ActionVerify, access.VerifyCall{OTP: wrong(code)})
	for range 2 * access.MaxGuesses {
		c.post("/access/verify", miss).refused(401, refusal.WrongCode, "")
	}
	hit := c.call(c.buyer, access.ActionVerify, access.VerifyCall{OTP: code})
	assert.Equal(t, access.Pending, decoded[access.Verified](c.post("/access/verify", hit)).Status)

	allowCall := access.AdminCall{Action: access.Allow, Target: string(c.buyer.Party())}
	allow, unsent := c.call(c.admin, access.ActionAdmin, allowCall), c.call(c.admin, access.ActionAdmin, allowCall)
	list := c.call(c.admin, access.ActionAdmin, access.AdminCall{Action: access.ListPending})
	decoded[access.AdminAnswer](c.post("/access/admin", allow))
	c.order(access.Revoke, string(c.buyer.Party()))
	for range 2 {
		assert.Equal(t, access.Revoked, decoded[access.AdminAnswer](c.post("/access/admin", allow)).Status)
		assert.Equal(t, access.Revoked, decoded[access.Verified](c.post("/access/verify", hit)).Status)
		c.Advance(time.Hour)
	}
	c.post("/access/admin", unsent).refused(401, refusal.StaleCall, "issuedAt")
	c.post("/access/admin", list).refused(401, refusal.StaleCall, "issuedAt")
}

func TestMailThatFailsIsSentLater(t *testing.T) {
	c := newClub(t)
	request := c.call(c.buyer, access.ActionRequest, access.RequestCall{Email: "buyer@example.com"})
	c.mail.Refusing.Store(true)
	for range 5 {
		c.post("/access/request", request).refused(503, refusal.Unavailable, "")
	}
	c.mail.Refusing.Store(false)
	decoded[access.Requested](c.post("/access/request", request))
	decoded[access.Verified](c.guess(c.buyer, c.nextCode()))

	c.mail.Refusing.Store(true)
	c.order(access.Allow, string(c.buyer.Party()))
	require.Eventually(t, func() bool {
		return strings.Contains(string(c.get("/metrics").body), `pact_mails_total{kind="approval",result="failed"} 1`)
	}, 30*time.Second, 20*time.Millisecond)
	c.Restart()
	c.mail.Refusing.Store(false)
	c.Advance(time.Minute)
	assert.Contains(t, c.mail.Next().Body, "has approved")
}

func TestCodesAreLimitedEvenWithRateLimitsOff(t *testing.T) {
	c := newClub(t, behindProxy)
	limited := func(r reply, what string) time.Duration {
		assert.Contains(t, r.refused(429, refusal.RateLimited, "").Message, what)
		return r.retryAfter()
	}
	for i := range 3 {
		c.code(c.buyer, "buyer"+strconv.Itoa(i)+"@example.com")
	}
	wait := limited(c.request(c.buyer, "buyer@example.com"), "this party")
	c.Advance(wait - time.Minute)
	limited(c.request(c.buyer, "buyer@example.com"), "this party")
	c.Advance(time.Minute)
	c.code(c.buyer, "buyer@example.com")

	for _, alias := range []string{"seller", "Seller", "sel.ler", "seller+1", "seller+2"} {
		c.code(wire.NewKey(), alias+"@example.com")
	}
	limited(c.request(wire.NewKey(), "seller+3@example.com"), "this mailbox")

	for i := range 20 {
		decoded[access.Requested](c.request(wire.NewKey(), strconv.Itoa(i)+"@example.com", forwardedFor, "192.0.2.1"))
	}
	limited(c.request(c.seller, "other@example.com", forwardedFor, "192.0.2.1"), "this address")
	assert.Len(t, c.mail.Inbox, 20)
}

func TestBadAccessCallsNameTheirField(t *testing.T) {
	c := newClub(t)
	for _, email := range []string{
		"", "buyer", "@example.com", "a@example.com\r\nBcc: b@example.com", "a@example.com, b@example.com", "Buyer <a@example.com>",
		"a@b@example.com", "a%example.net@example.com", "a@[127.0.0.1]", "é@example.com", strings.Repeat("a", 250) + "@example.com",
	} {
		c.request(c.buyer, email).refused(422, refusal.Invalid, "email")
	}
	long := access.RequestCall{Email: "a@example.com", UseCase: strings.Repeat("u", access.MaxTextBytes+1)}
	c.post("/access/request", c.call(c.buyer, access.ActionRequest, long)).refused(413, refusal.TooLarge, "useCase")
	c.guess(c.buyer, "12345").refused(422, refusal.Invalid, "otp")
	for call, field := range map[access.AdminCall]string{
		{Action: "ban"}:        "action",
		{Action: access.Allow}: "target",
		{Action: access.AllowEmail, Target: "example.com"}:       "target",
		{Action: access.Revoke, Target: string(c.admin.Party())}: "target",
	} {
		c.post("/access/admin", c.call(c.admin, access.ActionAdmin, call)).refused(422, refusal.Invalid, field)
	}
	c.get("/access/nobody").refused(422, refusal.Invalid, "party")
	assert.Empty(t, c.mail.Inbox)
}

func TestAnOpenServerAllowsEveryoneAndMailsNothing(t *testing.T) {
	c := newClub(t, func(s *httpd.Settings) { s.AccessMode = "open" })
	c.order(access.Revoke, string(c.buyer.Party()))
	assert.Equal(t, access.Allowed, c.status(c.buyer))
	assert.Equal(t, access.Allowed, decoded[access.Requested](c.request(c.buyer, "buyer@example.com")).Status)
	assert.Equal(t, access.Allowed, decoded[access.Verified](c.guess(c.buyer, "123456")).Status)
	c.created()
	assert.Empty(t, c.mail.Inbox)
}
