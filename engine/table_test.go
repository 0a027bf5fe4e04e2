package engine_test

import (
	"cmp"
	"fmt"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/ledger"
	"pact/engine/money"
	"pact/engine/refusal"
	"pact/engine/wire"
)

var (
	buyer, seller, third, stranger = keyOf(1), keyOf(2), keyOf(3), keyOf(4)
	judge, treasury                = keyOf(5), keyOf(6)
)

const (
	start  wire.Millis = 1_784_000_000_000
	window wire.Millis = 60_000 // of every phase, and of judging
)

func keyOf(n int) wire.Key { return wire.KeyFromSeed([32]byte{byte(n), byte(n >> 8)}) }

func named(key wire.Key, deposit, bond money.Amount) engine.PartySpec {
	return engine.PartySpec{Party: key.Party(), Deposit: engine.StakeOf(deposit), Bond: engine.StakeOf(bond)}
}

func optional(party engine.PartySpec) engine.PartySpec {
	party.Required = new(false)
	return party
}

func specOf(proposer wire.PartyID, parties ...engine.PartySpec) engine.Spec {
	return engine.Spec{
		Rail: wire.Mock, Parties: parties, Proposer: proposer, Terms: jsontext.Value(`{"spec":"a report"}`),
		Windows: engine.WindowsSpec{Fund: new(window), Perform: new(window), Object: new(window)},
	}
}

// job has odd bonds, so that halving them shows the rounding.
func job(more ...engine.PartySpec) engine.Spec {
	return specOf(seller.Party(), append([]engine.PartySpec{named(buyer, 1000, 101), named(seller, 0, 201)}, more...)...)
}

func withSlots(spec engine.Spec, count int, deposit, bond money.Amount) engine.Spec {
	spec.OpenSlots = &engine.SlotsSpec{Count: count, Deposit: engine.StakeOf(deposit), Bond: engine.StakeOf(bond)}
	return spec
}

func share(key wire.Key, bp money.BasisPoints) engine.Share {
	return engine.Share{Party: key.Party(), BP: bp}
}

func policyOf(onFailure engine.OnFailure) *engine.Policy {
	return &engine.Policy{
		Evaluator: engine.Evaluator{Pubkey: judge.Party(), TimeoutMs: window, OnFailure: onFailure},
		Treasury:  treasury.Party(), EscrowAccounts: map[wire.Rail]wire.Address{wire.Mock: "escrow", wire.X402: "escrow"},
	}
}

// table is one pact with a clock. Every input that passes over it is checked
// against the invariants of Step, and its history is audited when the test ends.
type table struct {
	recovered []int // the entries for which the audit must fail
	*engine.Pact
	t       *testing.T
	now     wire.Millis
	entries []jsontext.Value
	book    ledger.Book
	last    engine.Input

	atEnding amounts // the payouts of the ending alone, without withdrawals and late refunds
}

func create(t *testing.T, spec engine.Spec, onFailure ...engine.OnFailure) *table {
	envelope, err := wire.SignCall(buyer, wire.ActionCreate, spec, "", 0, start)
	require.NoError(t, err)
	input, err := engine.ParseCreate(envelope, policyOf(cmp.Or(cmp.Or(onFailure...), engine.FailToRefund)))
	require.NoError(t, err)
	p := &table{t: t, now: start}
	p.must(p.step(input))
	t.Cleanup(func() {
		audited, err := engine.Audit(p.history())
		if p.recovered == nil {
			require.NoError(t, err)
		} else {
			require.Equal(t, engine.OperatorDecided{Entries: p.recovered}, err)
		}
		require.Equal(t, dump(t, p.Pact), dump(t, audited))
	})
	return p
}

// active funds every named party that owes something.
func active(t *testing.T, spec engine.Spec, onFailure ...engine.OnFailure) *table {
	p := create(t, spec, onFailure...)
	for _, key := range []wire.Key{buyer, seller, third}[:len(spec.Parties)] {
		p.must(p.fund(key))
	}
	require.Equal(t, engine.Active, p.State)
	return p
}

func proposed(t *testing.T, spec engine.Spec) *table {
	p := active(t, spec)
	p.must(p.propose(seller, share(seller, 10_000)))
	return p
}

func dump(t *testing.T, p *engine.Pact) string {
	if p == nil {
		return ""
	}
	encoded, err := json.Marshal([]any{p, p.Memory})
	require.NoError(t, err)
	return string(encoded)
}

func (p *table) step(input engine.Input) (refused error) {
	defer func() {
		switch input.(type) {
		case engine.Recovery, engine.RecoveredWithdrawal:
			if refused == nil {
				p.recovered = append(p.recovered, len(p.entries)-1)
			}
		}
	}()
	p.t.Helper()
	before := dump(p.t, p.Pact)
	next, err := engine.Step(p.Pact, input, p.now)
	require.Equal(p.t, before, dump(p.t, p.Pact), "Step changed its argument")
	if err != nil {
		for _, entry := range next.Entries {
			require.Contains(p.t, string(entry), `"fact":"deadline"`, "a refused input changed the pact")
		}
		if refusal.CodeOf(err) != refusal.StaleNonce {
			require.NotRegexp(p.t, "CAS|stateNonce", err.Error(), "clients would sign again in vain")
		}
	}
	if p.Pact != nil && p.State.Ended() {
		require.Equal(p.t, ending(p.Pact), ending(next.Pact), "an ending was not final")
	}
	if p.atEnding == nil && next.Pact.State.Ended() {
		p.atEnding = sum(next.Pact.Payouts[len(p.Payouts):])
	}
	book, postErr := p.book.PostAll(next.Postings)
	require.NoError(p.t, postErr)
	p.Pact, p.book, p.last, p.entries = next.Pact, book, input, append(p.entries, next.Entries...)
	return err
}

func ending(p *engine.Pact) string {
	return fmt.Sprint(p.State, p.Settlement, p.ClosedAt, p.StateNonce, p.Parties)
}

func (p *table) history() engine.History {
	return engine.History{Entries: p.entries, Head: p.Head, Sig: judge.Sign(wire.HeadDigest(p.ID.String(), p.Head))}
}

func (p *table) must(err error) {
	p.t.Helper()
	require.NoError(p.t, err)
}

func (p *table) refused(code refusal.Code, err error) {
	p.t.Helper()
	require.Equal(p.t, code, refusal.CodeOf(err), "%v", err)
}

// unchanged sends an input that must succeed and do nothing.
func (p *table) unchanged(input engine.Input) {
	p.t.Helper()
	before := p.Pact
	p.must(p.step(input))
	require.Same(p.t, before, p.Pact)
}

func (p *table) wait(duration wire.Millis) error {
	p.now += duration
	return p.step(engine.Poke{})
}

// sendAt signs a call at some nonce. A fund carries payment.
func (p *table) sendAt(nonce uint64, key wire.Key, action wire.Action, call any, payment *engine.Payment) error {
	p.t.Helper()
	envelope, err := wire.SignCall(key, action, call, p.ID.String(), nonce, p.now)
	if err != nil {
		return err
	}
	input, err := engine.ParseCall(envelope, wire.Verify)
	if err != nil {
		return err
	}
	if fund, ok := input.(engine.Fund); ok {
		fund.Payment = payment
		input = fund
	}
	return p.step(input)
}

var (
	empty   = struct{}{}
	arrived = &engine.Payment{Reference: "transfer"}
)

func (p *table) send(key wire.Key, action wire.Action, call any) error {
	return p.sendAt(p.StateNonce, key, action, call, arrived)
}

func (p *table) fund(key wire.Key) error     { return p.send(key, wire.ActionFund, empty) }
func (p *table) withdraw(key wire.Key) error { return p.send(key, wire.ActionWithdraw, empty) }
func (p *table) cosign(key wire.Key) error   { return p.send(key, wire.ActionCosign, empty) }

// reserve starts a payment that has not arrived yet, and returns the two ways in which it can end.
func (p *table) reserve(key wire.Key) (engine.PaymentConfirmed, engine.PaymentFailed) {
	p.t.Helper()
	p.must(p.sendAt(p.StateNonce, key, wire.ActionFund, empty, &engine.Payment{}))
	seq := p.Version - 1
	return engine.PaymentConfirmed{Party: key.Party(), Attempt: seq, Reference: "transfer"}, engine.PaymentFailed{Party: key.Party(), Attempt: seq}
}

func (p *table) propose(key wire.Key, shares ...engine.Share) error {
	return p.send(key, wire.ActionPropose, engine.ProposeCall{Distribution: shares})
}

func (p *table) object(key wire.Key) error {
	return p.send(key, wire.ActionObject, engine.ObjectCall{Reason: "a section is missing"})
}

func (p *table) rule(ruling engine.Ruling, award engine.Award) error {
	return p.send(judge, wire.ActionVerdict, engine.Verdict{Objection: ruling, Distribution: award, Reasoning: "on the evidence"})
}

func (p *table) consents(keys ...wire.Key) engine.CancelCall {
	call := engine.CancelCall{ExpiresAt: p.now + 1000}
	for _, key := range keys {
		sig := key.Sign(wire.CancelDigest(p.ID.String(), p.StateNonce, call.ExpiresAt))
		call.Sigs = append(call.Sigs, engine.Consent{Signer: key.Party(), Sig: sig})
	}
	return call
}

func (p *table) cancel(keys ...wire.Key) error {
	return p.send(keys[0], wire.ActionCancel, p.consents(keys...))
}

func (p *table) upload(key wire.Key, content string) error {
	hash := wire.Sum([]byte(content))
	return p.step(engine.Upload{
		Hash: hash, Size: int64(len(content)), IssuedAt: p.now,
		Signer: key.Party(), Sig: key.Sign(wire.PutDigest(p.ID.String(), hash, p.now)),
	})
}

type amounts map[wire.PartyID]money.Amount

// released sums the payouts, whatever their status.
func (p *table) released() amounts { return sum(p.Payouts) }

func sum(payouts []engine.Payout) amounts {
	sums := amounts{}
	for _, payout := range payouts {
		sums[payout.Party] += payout.Amount
	}
	return sums
}

func (p *table) order() (ids []wire.PartyID) {
	for _, party := range p.Parties {
		ids = append(ids, party.Party)
	}
	return ids
}

func idsOf(keys ...wire.Key) (ids []wire.PartyID) {
	for _, key := range keys {
		ids = append(ids, key.Party())
	}
	return ids
}
