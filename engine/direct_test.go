package engine_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/money"
	"pact/engine/refusal"
	"pact/engine/wire"
)

const liveStake = engine.MinLiveStake

func liveJob() engine.Spec {
	spec := specOf(seller.Party(), named(buyer, liveStake, 0), named(seller, 0, liveStake))
	spec.Rail = wire.X402
	return spec
}

func (p *table) transferOf(key wire.Key, amount money.Amount) engine.DirectTransfer {
	envelope, err := wire.SignCall(key, wire.ActionFund, empty, p.ID.String(), p.StateNonce, p.now)
	p.must(err)
	fund, err := engine.ParseFund(envelope)
	p.must(err)
	return engine.DirectTransfer{Fund: fund, Arrival: engine.Arrival{Sender: "wallet", Amount: amount, Reference: "tx" + strconv.FormatUint(p.Version, 10)}}
}

// returned steps past the table's check that a refusal changes nothing.
func (p *table) returned(transfer engine.DirectTransfer) {
	p.t.Helper()
	next, err := engine.Step(p.Pact, transfer, p.now)
	p.refused(refusal.PaymentReturned, err)
	require.NotRegexp(p.t, "CAS|stateNonce", err.Error())
	require.True(p.t, next.Took)
	p.book, err = p.book.PostAll(next.Postings)
	p.must(err)
	p.Pact, p.entries = next.Pact, append(p.entries, next.Entries...)
	last := p.Payouts[len(p.Payouts)-1]
	require.Equal(p.t, transfer.Arrival.Amount, last.Amount)
	require.Equal(p.t, &engine.Origin{Sender: "wallet", Reference: transfer.Arrival.Reference}, last.Returns)
}

func TestADirectTransferFundsAtOnce(t *testing.T) {
	p := create(t, liveJob())
	transfer := p.transferOf(buyer, liveStake)
	p.must(p.step(transfer))
	require.True(t, p.Party(buyer.Party()).Confirmed)
	require.Equal(t, transfer.Arrival.Reference, p.Receipt(transfer.Fund.Digest()).Reference)
}

func TestADirectTransferThatCannotFundGoesBack(t *testing.T) {
	p := create(t, liveJob())
	p.returned(p.transferOf(buyer, liveStake-1))
	p.returned(p.transferOf(buyer, liveStake+1))
	p.returned(p.transferOf(stranger, liveStake))
	barred := p.transferOf(buyer, liveStake)
	barred.Barred = refusal.New(refusal.AccessRequired, "not invited")
	p.returned(barred)
	require.False(t, p.Party(buyer.Party()).Confirmed)

	first := p.transferOf(buyer, liveStake)
	p.must(p.step(first))
	p.returned(p.transferOf(buyer, liveStake))
	first.Arrival.Reference = "another transfer with the same call"
	p.returned(first)

	p.now += window
	p.returned(p.transferOf(seller, liveStake))
	require.Equal(t, engine.Cancelled, p.State)
	require.Equal(t, money.TotalOf(8*liveStake), p.book.Owed)
}

func TestADirectTransferIsKeptForATryThatMaySucceed(t *testing.T) {
	p := create(t, liveJob())
	p.must(p.fund(buyer))
	p.must(p.withdraw(buyer))
	p.now++
	behind := p.transferOf(buyer, liveStake)
	behind.Fund.StateNonce = 0
	p.refused(refusal.StaleNonce, p.step(behind))
	p.reserve(seller)
	p.refused(refusal.PaymentPending, p.step(p.transferOf(seller, liveStake)))
}

func TestStrangersCannotUseUpThePartiesReturns(t *testing.T) {
	p := create(t, liveJob())
	transfer := p.transferOf(stranger, 1)
	for range engine.MaxReturns {
		p.returned(transfer)
	}
	p.refused(refusal.OverLimit, p.step(transfer))
	for range engine.MaxFundingsPerParty {
		p.returned(p.transferOf(buyer, 1))
	}
	p.refused(refusal.OverLimit, p.step(p.transferOf(buyer, 1)))
}

// A party's signed fund is public, and anyone can send it again with a transfer of their own.
func TestStrangersCannotUseUpAPartysReturnsInItsName(t *testing.T) {
	p := create(t, liveJob())
	replayed := p.transferOf(buyer, 1)
	replayed.Foreign = true
	for range engine.MaxReturns {
		p.returned(replayed)
	}
	p.refused(refusal.OverLimit, p.step(replayed))
	p.returned(p.transferOf(buyer, 1))
}

func TestAPayerWhoIsShortLosesItsPlaceButNotItsMoney(t *testing.T) {
	p := create(t, withSlots(liveJob(), 1, liveStake, 0))
	confirmed, _ := p.reserve(stranger)
	short := engine.PayerShort{Party: stranger.Party(), Attempt: confirmed.Attempt}
	p.must(p.step(short))
	p.unchanged(short)
	p.refused(refusal.PaymentPending, p.fund(stranger))
	p.must(p.fund(third))
	p.must(p.step(confirmed))
	require.Equal(t, idsOf(buyer, seller, third), p.order())
	require.Equal(t, amounts{stranger.Party(): liveStake}, p.released())

	confirmed, failed := p.reserve(buyer)
	p.must(p.step(engine.PayerShort{Party: buyer.Party(), Attempt: confirmed.Attempt}))
	p.must(p.step(failed))
	p.must(p.fund(buyer))
}
