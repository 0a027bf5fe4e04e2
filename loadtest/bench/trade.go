package bench

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
)

const (
	price money.Amount = 100_000
	bond  money.Amount = 10_000

	writesPerTrade  = 5
	payoutsPerTrade = 2

	// The serial number makes each create a new pact, also within one millisecond.
	termsFormat   = `{"spec":"%010d %s"}`
	minTermsBytes = len(`{"spec":"0123456789 "}`)
)

var mockPayment = base64.StdEncoding.EncodeToString([]byte(`{"scheme":"mock"}`))

// pair is a buyer and a seller that trade over one connection.
type pair struct {
	*connection
	buyer, seller wire.Key
	freshKeys     bool
	filler        string
	serial        int

	queued time.Duration   // how long the present trade waited for a free pair
	writes []time.Duration // the latency of each durable write
}

func newPair(c *connection, load Load) *pair {
	// Random text, since a store that compresses would make light of a repeated letter.
	var filler strings.Builder
	for filler.Len() < load.TermsBytes {
		filler.WriteString(rand.Text())
	}
	return &pair{
		connection: c, buyer: wire.NewKey(), seller: wire.NewKey(),
		freshKeys: load.FreshKeys, filler: filler.String()[:load.TermsBytes-minTermsBytes],
	}
}

// trade makes the 11 requests that the public SDK makes for a two-party pact.
func (p *pair) trade() error {
	if p.freshKeys {
		p.buyer, p.seller = wire.NewKey(), wire.NewKey()
	}
	id, err := p.create()
	if err != nil {
		return err
	}
	for _, party := range [...]wire.Key{p.buyer, p.seller} {
		if _, err := p.act(party, id, wire.ActionFund, struct{}{}); err != nil {
			return err
		}
	}
	if _, err := p.act(p.seller, id, wire.ActionPropose, engine.ProposeCall{
		Evidence:     []engine.Evidence{{Note: "delivered"}},
		Distribution: []engine.Share{{Party: p.seller.Party(), BP: 10_000}},
	}); err != nil {
		return err
	}
	answer, err := p.act(p.buyer, id, wire.ActionCosign, struct{}{})
	if err != nil {
		return err
	}
	if state := member(answer, `"state":`); engine.State(state) != engine.Settled {
		return fmt.Errorf("pact %s is %q after the cosign, not %s", id, state, engine.Settled)
	}
	return nil
}

func (p *pair) create() (id string, err error) { return p.createWith(engine.DefaultWindows.Fund) }

func (p *pair) createWith(fundWindow wire.Millis) (id string, err error) {
	body, err := p.signCreate(fundWindow)
	if err != nil {
		return "", err
	}
	answer, err := p.write("/pacts", body, "")
	return member(answer, `"id":`), err
}

func (p *pair) signCreate(fundWindow wire.Millis) ([]byte, error) {
	p.serial++
	spec := engine.Spec{
		Rail: wire.Mock,
		Parties: []engine.PartySpec{
			{Party: p.buyer.Party(), Deposit: engine.StakeOf(price), Bond: engine.StakeOf(bond), Required: new(true)},
			{Party: p.seller.Party(), Deposit: engine.StakeOf(0), Bond: engine.StakeOf(bond), Required: new(true)},
		},
		Proposer: p.seller.Party(),
		Terms:    fmt.Appendf(nil, termsFormat, p.serial, p.filler),
		Windows: engine.WindowsSpec{ // the baseline has no defaults
			Fund: &fundWindow, Perform: &engine.DefaultWindows.Perform, Object: &engine.DefaultWindows.Object,
		},
	}
	call, err := wire.SignCall(p.buyer, wire.ActionCreate, &spec, "", 0, wire.MillisOf(time.Now()))
	if err != nil {
		return nil, err
	}
	return call.Canonical(), nil
}

// act reads the pact for its nonce, then signs and sends one call. A fund meets the 402 first.
func (p *pair) act(party wire.Key, id string, action wire.Action, content any) ([]byte, error) {
	path := "/pacts/" + id
	record, err := p.get(path)
	if err != nil {
		return nil, err
	}
	nonce, err := strconv.ParseUint(member(record, `"stateNonce":`), 10, 64)
	if err != nil {
		return nil, fmt.Errorf("GET %s gave no stateNonce: %.300q", path, record)
	}
	call, err := wire.SignCall(party, action, content, id, nonce, wire.MillisOf(time.Now()))
	if err != nil {
		return nil, err
	}
	path += "/" + strings.TrimPrefix(string(action), "pacts.")
	body := call.Canonical()
	if action != wire.ActionFund {
		return p.write(path, body, "")
	}
	if _, err := p.post(path, body, "", fasthttp.StatusPaymentRequired); err != nil {
		return nil, err
	}
	return p.write(path, body, mockPayment)
}

func (p *pair) write(path string, body []byte, payment string) ([]byte, error) {
	sent := time.Now()
	answer, err := p.post(path, body, payment, fasthttp.StatusOK)
	p.writes = append(p.writes, p.queued+time.Since(sent))
	return answer, err
}

// member returns the scalar after the first occurrence of label. Decoding whole
// answers would take CPU from the server, and our own terms hold no such label.
func member(answer []byte, label string) string {
	_, rest, _ := bytes.Cut(answer, []byte(label))
	return string(bytes.Trim(rest[:max(0, bytes.IndexAny(rest, ",}"))], `"`))
}
