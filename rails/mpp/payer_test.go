package mpp

import (
	"bytes"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
	"pact/rails/evm"
	"pact/rails/evm/evmtest"
)

func TestThePayerSignsOnlyForItsOrder(t *testing.T) {
	f := offline(t)
	declines := func(asked engine.Requirement, header http.Header, words string) {
		t.Helper()
		paid, err := f.pay(f.order(), asked, header)
		f.ErrorContains(err, words)
		f.Nil(paid)
	}
	asked, header := f.challenge()
	other := evm.Spell(evmtest.NewAccount(t).Address)
	for words, change := range map[string]func(*engine.Requirement){
		"for rail ":        func(r *engine.Requirement) { r.Rail = wire.X402 },
		"for amount":       func(r *engine.Requirement) { r.Amount = money.Units(stake + 1) },
		"for payTo":        func(r *engine.Requirement) { r.PayTo = other },
		"railData.amount":  func(r *engine.Requirement) { r.RailData.Amount++ },
		"railData.payTo":   func(r *engine.Requirement) { r.RailData.PayTo = other },
		"railData.asset":   func(r *engine.Requirement) { r.RailData.Asset = other },
		"railData.network": func(r *engine.Requirement) { r.RailData.Network = "eip155:1" },
		"not that of MPP":  func(r *engine.Requirement) { r.RailData.Particular = nil },
		"terms in railData": func(r *engine.Requirement) {
			r.RailData.Particular = bytes.Replace(r.RailData.Particular, []byte("payer"), []byte("other"), 1)
		},
	} {
		changed := asked
		change(&changed)
		declines(changed, header, words)
	}

	only := func(text string) http.Header {
		answer := http.Header{}
		answer.Set(ChallengeHeader, text)
		return answer
	}
	for _, change := range []func(*charge){
		func(c *charge) { c.amount++ },
		func(c *charge) { c.escrow.Account[0]++ },
		func(c *charge) { c.escrow.Token[19]++ },
		func(c *charge) { c.escrow.ChainID++ },
		func(c *charge) { c.party += "1" },
		func(c *charge) { c.body = nil },
	} {
		changed := f.intake.charge(f.bill)
		change(&changed)
		declines(asked, only(f.intake.issue(changed).header()), "not that of this fund")
	}
	for _, expires := range []string{"soon", formatTime(wire.MillisOf(f.now)), formatTime(wire.MillisOf(f.now.Add(payerMaxExpiry + time.Second)))} {
		declines(asked, only(f.intake.charge(f.bill).challenge("id", expires).header()), "must expire")
	}
	right := header.Get(ChallengeHeader)
	declines(asked, http.Header{}, "no Payment challenge")
	declines(asked, only(right+`, digest="x"`), "unknown")
	declines(asked, only(right+`, id="x"`), "repeated")
	declines(asked, only(right[:strings.Index(right, ", opaque")]), "lacks")
	f.Zero(f.node.Count(evmtest.AnyMethod))

	declines(asked, header, "down") // the right challenge gets as far as the node
}

func TestAReceiptNamesOneTransactionAndFund(t *testing.T) {
	f := offline(t)
	transaction, order := common.Hash{1}, f.order()
	header := answerOf(f.intake.Receipt(f.bill, engine.Receipt{Reference: transaction.Hex(), At: wire.MillisOf(f.now)})...)
	f.Equal("private", header.Get("Cache-Control"))
	f.NoError(CheckReceipt(header, order, transaction))
	f.ErrorContains(CheckReceipt(header, order, common.Hash{2}), "not one for")
	f.ErrorContains(CheckReceipt(http.Header{}, order, transaction), ReceiptHeader)
	order.Pact[0]++
	f.ErrorContains(CheckReceipt(header, order, transaction), "not one for")
}
