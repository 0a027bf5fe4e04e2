package badgerstore

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/VictoriaMetrics/metrics"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/wire"
	"pact/persistence"
)

func TestLongObjectionsAreWrittenOnceAndReadBackWhole(t *testing.T) {
	dir, log := t.TempDir(), slog.New(slog.DiscardHandler)
	store, err := Open(dir, log, metrics.NewSet())
	require.NoError(t, err)
	defer store.Close()

	var snapshot *persistence.Snapshot
	apply := func(input engine.Input, err error) {
		require.NoError(t, err)
		next, err := engine.Step(snapshot.State(), input, 1)
		require.NoError(t, err)
		after, err := persistence.NewSnapshot(snapshot, next.Pact)
		require.NoError(t, err)
		require.NoError(t, store.Commit(&persistence.Change{Before: snapshot, After: after, Entries: next.Entries, Notices: next.Notices}))
		snapshot = after
	}
	sign := func(key wire.Key, action wire.Action, content any, id string, nonce uint64) *wire.SignedCall {
		call, err := wire.SignCall(key, action, content, id, nonce, 1)
		require.NoError(t, err)
		return call
	}
	keys := make([]wire.Key, 4*fewObjections)
	spec := engine.Spec{Rail: wire.Mock, Proposer: engine.AnyProposer, Terms: jsontext.Value(`{"spec":"x"}`)}
	for i := range keys {
		keys[i] = wire.NewKey()
		spec.Parties = append(spec.Parties, engine.PartySpec{Party: keys[i].Party(), Deposit: engine.StakeOf(0), Bond: engine.StakeOf(0)})
	}
	apply(engine.ParseCreate(sign(keys[0], wire.ActionCreate, spec, "", 0), &engine.Policy{EscrowAccounts: map[wire.Rail]wire.Address{wire.Mock: "escrow"},
		Evaluator: engine.Evaluator{TimeoutMs: 1000}}))
	id := snapshot.Pact.ID
	proposal := engine.ProposeCall{Evidence: []engine.Evidence{{Note: `"objections":[`}}, Distribution: []engine.Share{{Party: keys[0].Party(), BP: 10_000}}}
	apply(engine.ParseCall(sign(keys[0], wire.ActionPropose, proposal, id.String(), snapshot.Pact.StateNonce), wire.Verify))

	var loaded *persistence.Snapshot
	for i, key := range keys[1:] {
		objection := engine.ObjectCall{Reason: "late", Evidence: []engine.Evidence{{Note: strings.Repeat("x", 1+i%2*10_000)}}}
		apply(engine.ParseCall(sign(key, wire.ActionObject, objection, id.String(), snapshot.Pact.StateNonce), wire.Verify))
		loaded, err = store.Load(id)
		require.NoError(t, err)
		want, err := json.Marshal(snapshot.Pact)
		require.NoError(t, err)
		require.JSONEq(t, string(want), string(loaded.AppendPact(nil)))
		require.Equal(t, snapshot.AppendRecord(nil), loaded.AppendRecord(nil))
	}
	row, err := encodeProgress(snapshot.Pact)
	require.NoError(t, err)
	require.Less(t, len(row), 10_000)
	again, err := store.Load(id)
	require.NoError(t, err)
	require.Same(t, loaded, again, "readers share a heavy pact")

	require.NoError(t, store.Close())
	stopped, err := OpenStopped(dir, log)
	require.NoError(t, err)
	defer stopped.Close()
	require.NoError(t, stopped.Check(t.Context(), 1, func(fault string) { t.Error(fault) }, func() {}))
}
