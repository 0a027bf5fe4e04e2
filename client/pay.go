package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"pact/engine"
	"pact/engine/money"
	"pact/engine/refusal"
	"pact/engine/wire"
)

// Payer holds the money for a live rail. Package rails/wallet has one.
type Payer interface {
	// Address is the account that pays, and that payouts go to.
	Address() wire.Address
	// Sign makes a payment and sends it nowhere. It refuses a chain or token that it does not
	// know by itself, and a challenge that asks for anything but the invoice's amount and payee.
	Sign(ctx context.Context, invoice engine.Invoice) (engine.Voucher, error)
	// CheckReceipt checks the headers of the answer to a paid invoice, which has no Requirement or Header.
	CheckReceipt(invoice engine.Invoice, voucher engine.Voucher, header map[string][]string) error
}

// Payment says how Pay pays.
type Payment struct {
	Payer Payer
	Max   money.Amount // the highest stake to pay
	// Journal is the folder in which payments are noted. All that pay as one party must share it.
	Journal string
}

// Paid is a pact in which the party has its place.
type Paid struct {
	engine.Record
	Already bool // it had before this call, which paid nothing
}

var (
	// ErrOverMax is wrapped when the stake is more than Payment.Max. Nothing was signed.
	ErrOverMax = errors.New("the stake is over the maximum")
	// ErrWrongDemand is wrapped when a 402 asks for something other than the pact does. Nothing was signed.
	ErrWrongDemand = errors.New("the server's request for payment does not match the pact, so nothing was signed")
	// ErrPaymentUnclear is wrapped when a payment is out, and may have landed or still land. Calling Pay again is safe.
	ErrPaymentUnclear = errors.New("it is not known yet whether the payment landed")
	// ErrPaymentRefunded is returned when a payment has landed, but the party has no place.
	ErrPaymentRefunded = errors.New("the payment landed, but came too late or was withdrawn since, and is refunded in full")
)

// PaymentRefusedError is the server's refusal of a signed payment, which could still be spent for a while.
type PaymentRefusedError struct {
	Cause error
	Until wire.Millis // before this, Pay offers the same payment again, and signs no other
}

func (e *PaymentRefusedError) Error() string { return "the payment was refused: " + e.Cause.Error() }

func (e *PaymentRefusedError) Unwrap() error { return e.Cause }

// expirySlack allows for a chain whose clock is behind ours.
const expirySlack = wire.Millis(30 * time.Second / time.Millisecond)

// Pay pays this party's stake on a live rail, once, however often it is called and wherever it
// is interrupted. It signs another payment only if the last one has expired, the server has
// refused it since, and the server asks for the stake afresh.
func (c *Client) Pay(ctx context.Context, id wire.PactID, payment Payment) (Paid, error) {
	if payment.Payer == nil || payment.Journal == "" {
		return Paid{}, errors.New("a Payment needs a Payer and a Journal")
	}
	if err := errors.Join(c.needKey(), needPrivacy(c.server)); err != nil {
		return Paid{}, err
	}
	journal, err := openJournal(ctx, payment.Journal, id, c.Party())
	if err != nil {
		return Paid{}, fmt.Errorf("cannot use the journal of payments: %w", err)
	}
	defer journal.close()
	p := purchase{c.withoutRedirects(), payment, id, journal}

	present, err := p.Get(ctx, id)
	if err != nil {
		if journal.open != nil {
			err = fmt.Errorf("%w: %w", ErrPaymentUnclear, err)
		}
		return Paid{}, err
	}
	switch pact := present.Pact; {
	case !pact.Rail.Live():
		return Paid{}, fmt.Errorf("this pact is on the rail %s, whose play money needs no payer; fund it without one", pact.Rail)
	case journal.open == nil && p.hasPlace(pact):
		return Paid{present, true}, nil
	case journal.open != nil && journal.open.PayTo != pact.EscrowAccount:
		return Paid{}, fmt.Errorf("%w: it went to the escrow %s, and this server's is another; ask the server that it was sent to",
			ErrPaymentUnclear, journal.open.PayTo)
	}

	record, err := p.pay(ctx, present.Pact)
	if refusal.CodeOf(err) == refusal.AlreadyFunded {
		record, err = p.Get(ctx, id)
		return Paid{record, true}, err
	}
	return Paid{Record: record}, err
}

// purchase is one call of Pay.
type purchase struct {
	*Client
	Payment
	id      wire.PactID
	journal *journal
}

func (p purchase) hasPlace(pact *engine.Pact) bool {
	party := pact.Party(p.Party())
	return party != nil && party.Confirmed
}

func (p purchase) pay(ctx context.Context, pact *engine.Pact) (engine.Record, error) {
	if p.journal.open != nil {
		asked := p.Clock()
		record, err := p.deliver(ctx)
		if refused, ok := errors.AsType[*PaymentRefusedError](err); !ok || asked < refused.Until {
			return record, err
		}
	}
	return p.payAfresh(ctx, pact)
}

func (p purchase) payAfresh(ctx context.Context, pact *engine.Pact) (engine.Record, error) {
	// Only the probe is inside act, which signs again after a stale nonce.
	var probe request
	var header http.Header
	record, err := p.act(ctx, p.id, wire.ActionFund, engine.FundCall{RailAddress: p.Payer.Address()},
		func(ctx context.Context, r request) (engine.Record, error) {
			probe, r.answered = r, &header
			return p.record(ctx, r)
		})
	due, _ := errors.AsType[*Error](err)
	if due == nil || due.Status != http.StatusPaymentRequired || due.Requirement == nil {
		return record, err
	}
	next := &attempt{Rail: pact.Rail, Amount: stakeOf(pact, p.Party()), PayTo: pact.EscrowAccount}
	if err := p.checkDemand(next, due.Requirement); err != nil {
		return record, err
	}
	body := make([]byte, probe.size)
	if _, err := probe.body.ReadAt(body, 0); err != nil {
		return record, err
	}
	next.Body = string(body)
	invoice := p.invoice(next)
	invoice.Requirement, invoice.Header = *due.Requirement, header
	if next.Voucher, err = p.Payer.Sign(ctx, invoice); err != nil {
		return record, fmt.Errorf("nothing was paid: %w", err)
	}
	if err := p.journal.add(journalLine{Attempt: next}); err != nil {
		return record, fmt.Errorf("nothing was paid, since the payment could not be noted first: %w", err)
	}
	return p.deliver(ctx)
}

func stakeOf(pact *engine.Pact, id wire.PartyID) money.Amount {
	if party := pact.Party(id); party != nil {
		return party.Stake()
	}
	return engine.Party{Deposit: pact.OpenSlots.Deposit, Bond: pact.OpenSlots.Bond}.Stake()
}

func (p purchase) checkDemand(owed *attempt, asked *engine.Requirement) error {
	differs := func(what string, asked, owed any) error {
		return fmt.Errorf("%w: its %s is %q, and the pact's is %q", ErrWrongDemand, what, asked, owed)
	}
	switch {
	case asked.Rail != owed.Rail:
		return differs("rail", asked.Rail, owed.Rail)
	case asked.Amount.Amount != owed.Amount || owed.Amount == 0:
		return differs("amount", asked.Amount.Amount, owed.Amount)
	case asked.Asset != money.USDC:
		return differs("asset", asked.Asset, money.USDC)
	case !strings.EqualFold(string(asked.PayTo), string(owed.PayTo)):
		return differs("payee", asked.PayTo, owed.PayTo)
	case owed.Amount > p.Max:
		return fmt.Errorf("%w: deposit and bond come to %s, and the maximum is %s", ErrOverMax, owed.Amount, p.Max)
	}
	return nil
}

func (p purchase) path() string { return p.pactPath(p.id) + "/fund" }

func (p purchase) invoice(a *attempt) engine.Invoice {
	return engine.Invoice{
		Pact: p.id, Party: p.Party(), Rail: a.Rail, Amount: a.Amount, PayTo: a.PayTo, URL: p.server + p.path(), Body: []byte(a.Body),
	}
}

// deliver sends the journal's open attempt, for the first time or again.
func (p purchase) deliver(ctx context.Context) (engine.Record, error) {
	open := p.journal.open
	var header http.Header
	r := p.post(p.path(), []byte(open.Body))
	r.header.Set(open.Voucher.Header, open.Voucher.Value)
	r.answered = &header
	record, err := p.record(ctx, r)
	if refused, ok := errors.AsType[*Error](err); ok && refused.Body != nil && refused.Status/100 == 4 && refused.Refusal.Retry != refusal.Later {
		return record, &PaymentRefusedError{err, open.Voucher.ExpiresAt + expirySlack}
	}
	if err == nil {
		err = p.Payer.CheckReceipt(p.invoice(open), open.Voucher, header)
	}
	if err != nil {
		return engine.Record{}, fmt.Errorf("%w: %w", ErrPaymentUnclear, err)
	}
	// Without this line the next call only sends the same bytes again, and gets the same answer.
	_ = p.journal.add(journalLine{Landed: true})
	if !p.hasPlace(record.Pact) {
		return record, ErrPaymentRefunded
	}
	return record, nil
}

// needPrivacy refuses a connection on which others could change the payee.
func needPrivacy(server string) error {
	u, err := url.Parse(server)
	if err != nil {
		return err
	}
	if ip, _ := netip.ParseAddr(u.Hostname()); u.Scheme == "https" || ip.IsLoopback() || u.Hostname() == "localhost" {
		return nil
	}
	return fmt.Errorf("real money is paid only over HTTPS, or to this machine; use the https:// URL of %s", u.Host)
}

var errRedirect = errors.New("the server answered with a redirect, which a payment never follows; use its final URL")

func (c *Client) withoutRedirects() *Client {
	direct, transport := *c, *c.HTTP
	transport.CheckRedirect = func(*http.Request, []*http.Request) error { return errRedirect }
	direct.HTTP = &transport
	return &direct
}
