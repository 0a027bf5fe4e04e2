package storetest

import (
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/wire"
	"pact/persistence"
)

// Window is the length of each phase of a Job.
const Window wire.Millis = 60_000

// The parties of a Job.
var Buyer, Seller = Key(1), Key(2)

// Key returns the nth test key.
func Key(n byte) wire.Key { return wire.KeyFromSeed([32]byte{n}) }

// Job is a pact in which the buyer owes 1000 and the seller 200. Its name makes it unique.
func Job(name string) engine.Spec {
	return engine.Spec{
		Rail: wire.Mock, Proposer: Seller.Party(), Terms: jsontext.Value(`{"spec":"` + name + `"}`),
		Parties: []engine.PartySpec{
			{Party: Buyer.Party(), Deposit: engine.StakeOf(1000), Bond: engine.StakeOf(0)},
			{Party: Seller.Party(), Deposit: engine.StakeOf(0), Bond: engine.StakeOf(200)},
		},
		Windows: engine.WindowsSpec{Fund: new(Window), Perform: new(Window), Object: new(Window)},
	}
}

// Create returns the input that makes a pact.
func Create(t testing.TB, creator wire.Key, spec engine.Spec, now wire.Millis) *engine.Create {
	envelope, err := wire.SignCall(creator, wire.ActionCreate, spec, "", 0, now)
	require.NoError(t, err)
	create, err := engine.ParseCreate(envelope, &engine.Policy{
		Evaluator: engine.Evaluator{Pubkey: Key(100).Party(), TimeoutMs: Window, OnFailure: engine.FailToRefund},
		Treasury:  Key(101).Party(), EscrowAccounts: map[wire.Rail]wire.Address{wire.Mock: "escrow", wire.X402: "escrow"},
	})
	require.NoError(t, err)
	return create
}

// Call returns a call that has no members, signed at the pact's nonce. A fund carries its payment.
func Call(t testing.TB, p *engine.Pact, signer wire.Key, action wire.Action, now wire.Millis) engine.Input {
	envelope, err := wire.SignCall(signer, action, struct{}{}, p.ID.String(), p.StateNonce, now)
	require.NoError(t, err)
	input, err := engine.ParseCall(envelope, wire.Verify)
	require.NoError(t, err)
	if fund, ok := input.(engine.Fund); ok {
		fund.Payment = &engine.Payment{Reference: "transfer"}
		return fund
	}
	return input
}

// Binding ties a key to an address on the mock rail.
func Binding(key wire.Key, address wire.Address) persistence.Binding {
	return persistence.Binding{Party: key.Party(), Binding: wire.Binding{Rail: wire.Mock, Address: address}}
}

func step(t testing.TB, before *persistence.Snapshot, input engine.Input, now wire.Millis) *persistence.Change {
	next, err := engine.Step(before.State(), input, now)
	require.NoError(t, err)
	after, err := persistence.NewSnapshot(before, next.Pact)
	require.NoError(t, err)
	return &persistence.Change{Before: before, After: after, Entries: next.Entries, Postings: next.Postings, Notices: next.Notices}
}
