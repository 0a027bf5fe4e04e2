//go:build rails

package onchain

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"

	"pact/client"
	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
	"pact/rails/evm/evmtest"
)

// In token units.
const (
	wealth = 1_000_000_000
	price  = 5_000_000
	bond   = 500_000
)

// agent is a party with a wallet.
type agent struct {
	w      *world
	key    wire.Key
	wallet evmtest.Account
}

func (w *world) newAgent() *agent {
	a := &agent{w: w, key: wire.NewKey(), wallet: w.chain.NewAccount(wealth)}
	w.agents = append(w.agents, a)
	return a
}

func (a *agent) sdk() *client.Client   { return a.w.client(a.key) }
func (a *agent) address() wire.Address { return wire.Address(a.wallet.Address.Hex()) }

// impatientSDK sends each call once.
func (a *agent) impatientSDK() *client.Client {
	c := a.sdk()
	c.Retry.Tries = 1
	return c
}

func (a *agent) bind() {
	_, err := a.sdk().BindAddress(a.w.ctx, a.w.rail, a.address())
	require.NoError(a.w, err)
}

func (a *agent) stakes(deposit, bond money.Amount) engine.PartySpec {
	return engine.PartySpec{Party: a.key.Party(), Deposit: engine.StakeOf(deposit), Bond: engine.StakeOf(bond)}
}

// paid lists the amounts that the chain has moved from the agent to the escrow.
func (a *agent) paid() []uint64 {
	return amounts(a.w.chain.Transfers(a.wallet.Address, a.w.escrow.Address))
}

// received lists the amounts that the chain has moved from the escrow to the agent.
func (a *agent) received() []uint64 {
	return amounts(a.w.chain.Transfers(a.w.escrow.Address, a.wallet.Address))
}

func amounts(transfers []evmtest.Transfer) (units []uint64) {
	for _, transfer := range transfers {
		units = append(units, transfer.Units)
	}
	return units
}

// deal is a pact, with the party that pays for the work and the one that proposes.
type deal struct {
	w             *world
	id            wire.PactID
	buyer, seller *agent
}

// newSale makes a pact in which only the buyer owes something: the price.
func (w *world) newSale() deal {
	buyer, seller := w.newAgent(), w.newAgent()
	seller.bind()
	return w.newDeal(buyer, seller, buyer.stakes(price, 0), seller.stakes(0, 0))
}

var jobs atomic.Int64

func (w *world) newDeal(buyer, seller *agent, parties ...engine.PartySpec) deal {
	created, err := buyer.sdk().Create(w.ctx, engine.Spec{
		Rail: w.rail, Parties: parties, Proposer: seller.key.Party(), Terms: fmt.Appendf(nil, `{"spec":"job %d"}`, jobs.Add(1)),
	})
	require.NoError(w, err)
	return deal{w, created.Pact.ID, buyer, seller}
}

func (d deal) pact() *engine.Pact {
	record, err := d.buyer.sdk().Get(d.w.ctx, d.id)
	require.NoError(d.w, err)
	return record.Pact
}

func (d deal) await(what string, done func(*engine.Pact) bool) {
	d.w.Helper()
	ctx, cancel := context.WithTimeout(d.w.ctx, patience)
	defer cancel()
	if _, err := d.buyer.sdk().WaitUntil(ctx, d.id, done); err != nil {
		require.FailNow(d.w, "still waiting until "+what, "%v\n%s", err, wire.MustCanonical(d.pact()))
	}
}

func (d deal) awaitPayouts() {
	d.w.Helper()
	d.await("every payout is paid", func(p *engine.Pact) bool {
		for _, payout := range p.Payouts {
			if payout.Status != engine.Paid {
				return false
			}
		}
		return len(p.Payouts) > 0
	})
}

// propose gives the seller the whole pot, unless shares say otherwise.
func (d deal) propose(shares ...engine.Share) {
	if shares == nil {
		shares = []engine.Share{{Party: d.seller.key.Party(), BP: 10_000}}
	}
	_, err := d.seller.sdk().Propose(d.w.ctx, d.id, engine.ProposeCall{Evidence: []engine.Evidence{{Note: "delivered"}}, Distribution: shares})
	require.NoError(d.w, err)
}

func (d deal) settle(shares ...engine.Share) {
	d.propose(shares...)
	_, err := d.buyer.sdk().Cosign(d.w.ctx, d.id)
	require.NoError(d.w, err)
}

// fund is one signed call, and the payment header that goes with it.
type fund struct {
	deal
	by      *agent
	body    []byte
	payment map[string]string
}

func (d deal) signFund(by *agent) *fund { return d.signFundFrom(by, by.address()) }

func (d deal) signFundFrom(by *agent, address wire.Address) *fund {
	call, err := wire.SignCall(by.key, wire.ActionFund, engine.FundCall{RailAddress: address}, d.id.String(), d.pact().StateNonce, wire.MillisOf(time.Now()))
	require.NoError(d.w, err)
	// Not the canonical bytes, since a challenge must be bound to the body as it was sent.
	return &fund{deal: d, by: by, body: append(call.Canonical(), '\n')}
}

func (f *fund) path() string { return "/pacts/" + f.id.String() + "/fund" }

func (f *fund) order() evmtest.Order {
	w := f.w
	return evmtest.Order{
		Library: w.library, Chain: w.chain, From: f.by.wallet, PayTo: w.escrow.Address, MaxAmount: wealth, URL: w.url + f.path(), Body: f.body,
	}
}

// pay leaves the whole exchange to the route's library, and returns the challenge and the success.
func (f *fund) pay() (challenge, success evmtest.Exchange) {
	f.w.Helper()
	exchanges, err := f.w.payer.Pay(f.order())
	require.NoError(f.w, err)
	require.Len(f.w, exchanges, 2, "%+v", exchanges)
	require.Equal(f.w, http.StatusOK, exchanges[1].Status, exchanges[1].Body)
	f.payment = exchanges[1].Credential
	return exchanges[0], exchanges[1]
}

// authorize has the library make a credential, which it does not send. Half of that one's life is
// over, so that a fresh one is still good once expire has moved the chain's clock past it.
func (f *fund) authorize() *fund {
	f.w.Helper()
	order := f.order()
	order.SignOnly, order.ClockSkew = true, -f.w.life/2
	exchanges, err := f.w.payer.Pay(order)
	require.NoError(f.w, err)
	require.Len(f.w, exchanges, 2, "%+v", exchanges)
	f.payment = exchanges[1].Credential
	return f
}

// expire moves the chain past the end of every credential from authorize, and waits until the server has given them up.
func (w *world) expire() {
	w.Helper()
	w.chain.AdvanceTime(w.life/2 + 2*time.Second)
	w.until("no attempt is open", func() bool { return w.health().Pending.FundingAttempts == 0 })
}

func (f *fund) send() answer {
	return f.w.request(f.w.ctx, http.MethodPost, f.path(), f.body, f.payment)
}

// sendLater is send for a payment that the test holds up. The result waits for the answer.
func (f *fund) sendLater() func() answer {
	ctx, cancel := context.WithCancel(f.w.ctx)
	var said answer
	done, body, payment := make(chan struct{}), f.body, f.payment
	go func() {
		defer close(done)
		said = f.w.request(ctx, http.MethodPost, f.path(), body, payment)
	}()
	f.w.Cleanup(func() {
		cancel()
		<-done
	})
	return func() answer {
		<-done
		return said
	}
}

func (w *world) requireStatus(want int, said answer) {
	w.Helper()
	require.Equal(w, want, said.status, said.body)
}
