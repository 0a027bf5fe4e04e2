//go:build rails

package sender

import (
	"crypto/rand"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/VictoriaMetrics/metrics"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/ledger"
	"pact/engine/money"
	"pact/engine/wire"
	"pact/persistence"
	"pact/persistence/badgerstore"
	"pact/rails"
	"pact/rails/evm"
	"pact/rails/evm/evmtest"
)

const (
	owedAtStart    = 1000 * dollar
	reserveAtStart = 10 * dollar
	send           = "eth_sendRawTransaction"
)

var (
	somePact  = wire.PactID{7}
	errBroken = errors.New("broken")
)

// books is a real store, but for a ledger and faults that the test sets.
type books struct {
	*badgerstore.Store
	paidIn, arriving money.Amount
	unhealthy        error
	aroundSave       func(save func() error) error
}

func (b *books) Tally() *engine.Tally {
	book := ledger.Book{PaidIn: money.TotalOf(b.paidIn)}
	return &engine.Tally{Books: map[wire.Rail]ledger.Book{wire.X402: book, wire.MPP: book}}
}

func (b *books) Arriving(wire.Rail) (money.Total, error) { return money.TotalOf(b.arriving), nil }
func (b *books) Health() error                           { return b.unhealthy }

func (b *books) SaveTransfers(rail wire.Rail, account jsontext.Value, open, closed map[string]jsontext.Value) error {
	save := func() error { return b.Store.SaveTransfers(rail, account, open, closed) }
	if b.aroundSave != nil && len(open)+len(closed) > 0 {
		return b.aroundSave(save)
	}
	return save()
}

// rig is a sender whose rounds, clock and blocks come only when the test says so.
type rig struct {
	*require.Assertions
	t      testing.TB
	chain  *evmtest.Chain
	proxy  *evmtest.Proxy
	escrow evmtest.Account
	books  *books
	config Config
	sender *Sender
	now    time.Time
	// baseFee, if set, holds for the blocks of confirm. Left alone, anvil's falls with each empty block.
	baseFee hexutil.Uint64
}

func onBoth(t *testing.T, test func(*rig)) {
	t.Parallel()
	for _, network := range []evm.Network{evm.Base, evm.Tempo} {
		t.Run(network.Name, func(t *testing.T) { test(newRig(t, network)) })
	}
}

func newRig(t testing.TB, network evm.Network) *rig {
	start := evmtest.Base
	if network.Rail == wire.MPP {
		start = evmtest.Tempo
	}
	r := &rig{Assertions: require.New(t), t: t, chain: start(t), now: time.Now()}
	r.proxy, r.escrow = evmtest.StartProxy(t, r.chain.URL), r.chain.NewAccount(owedAtStart+reserveAtStart)
	r.chain.Automine(false)
	r.chain.Mine(3)
	node, err := evm.NewNode(r.proxy.URL)
	r.NoError(err)
	r.config = Config{
		Chain: &evm.Chain{Node: node, Network: network}, Key: r.escrow.Key, Fees: DefaultFees(network.Rail),
		Clock: func() wire.Millis { return wire.MillisOf(r.now) }, Log: slog.New(slog.DiscardHandler),
	}
	r.config.Fees.EtherPrice = 100 * dollar // anvil's gas is far dearer than Base's
	r.emptyStore()
	r.round()
	return r
}

func (r *rig) emptyStore() {
	store, err := badgerstore.Open(r.t.TempDir(), r.config.Log, metrics.NewSet())
	r.NoError(err)
	r.t.Cleanup(func() { r.NoError(store.Close()) })
	r.books = &books{Store: store, paidIn: owedAtStart}
	r.config.Store = r.books
	r.restart()
}

// restart loses all that is not stored, as a kill does.
func (r *rig) restart() {
	var err error
	r.sender, err = newSender(r.config)
	r.NoError(err)
}

func (r *rig) tryRound() error {
	r.now = r.now.Add(5 * time.Second)
	return r.sender.round(r.t.Context())
}

func (r *rig) round() {
	r.t.Helper()
	r.NoError(r.tryRound())
}

// confirm mines what is pending, and as many blocks as make it final.
func (r *rig) confirm() {
	for range r.config.Chain.Confirmations {
		if r.baseFee != 0 {
			r.chain.Call(nil, "anvil_setNextBlockBaseFeePerGas", r.baseFee)
		}
		r.chain.Mine(1)
	}
}

func (r *rig) status() rails.Status { return r.sender.Status(ledger.Book{}) }

type debt struct {
	engine.Payout
	to common.Address
}

func (r *rig) owe(amount money.Amount) debt {
	d := debt{engine.Payout{Party: wire.PartyID(rand.Text()), Amount: amount, Status: engine.Pending}, evmtest.NewAccount(r.t).Address}
	rand.Read(d.SettlementID[:])
	r.bind(d)
	return d
}

func (r *rig) bind(d debt) {
	r.NoError(r.books.Bind(persistence.Binding{Party: d.Party, Binding: wire.Binding{Rail: r.config.Chain.Rail, Address: evm.Spell(d.to)}}))
}

func (r *rig) ask(d debt) engine.PayoutReport {
	reports, err := r.sender.Pay(r.t.Context(), somePact, []engine.Payout{d.Payout})
	r.NoError(err)
	return append(reports, engine.PayoutReport{})[0]
}

// offer hands payouts over and runs a round.
func (r *rig) offer(debts ...debt) {
	r.t.Helper()
	for _, d := range debts {
		r.ask(d)
	}
	r.round()
}

func (r *rig) explain(d debt) Explanation {
	explanation, err := r.sender.Explain(d.SettlementID)
	r.NoError(err)
	return explanation
}

// requirePaidOnce goes on asking after the payouts are paid, which must send nothing more.
func (r *rig) requirePaidOnce(debts ...debt) {
	r.t.Helper()
	for range 3 {
		r.offer(debts...)
		r.confirm()
	}
	r.round()
	for _, d := range debts {
		transfers := r.chain.Transfers(r.escrow.Address, d.to)
		r.Len(transfers, 1, "%+v", r.explain(d))
		r.Equal(engine.PayoutReport{SettlementID: d.SettlementID, Status: engine.Paid, Reference: transfers[0].Tx.Hex()}, r.ask(d))
		r.EqualValues(d.Amount, r.chain.Balance(d.to))
	}
	r.Zero(r.status().InFlight)
	r.True(r.status().Solvent)
}

func swallow(call *evmtest.Call) error {
	call.Result = jsontext.Value(`"` + common.Hash{1}.Hex() + `"`)
	return nil
}

func refuse(*evmtest.Call) error { return errBroken }

func answer(result string) evmtest.Hook {
	return func(call *evmtest.Call) error {
		call.Result = jsontext.Value(result)
		return nil
	}
}
