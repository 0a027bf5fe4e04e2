// Package storetest is the suite that every persistence.Store must pass, and the pacts to test with.
package storetest

import (
	"errors"
	"math"
	"strconv"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
	"pact/persistence"
)

const start wire.Millis = 1_784_000_000_000

// Run runs the suite. open must return the same data for the same folder.
func Run(t *testing.T, open func(dir string) (persistence.Store, error)) {
	for name, test := range map[string]func(*bench){
		"a stale change conflicts":          staleChangeConflicts,
		"one of many rivals wins":           oneRivalWins,
		"a refusal spares the others":       refusalSparesOthers,
		"everything outlives a reopening":   outlivesReopening,
		"a history ends at its snapshot":    historyEndsAtSnapshot,
		"a history keeps terms as signed":   historyKeepsTerms,
		"the first binding stands":          firstBindingStands,
		"lists match a model":               listsMatchModel,
		"a queue is read in pages":          queueIsPaged,
		"a row behind the front is found":   rowBehindFrontIsFound,
		"a closed store refuses everything": closedStoreRefuses,
	} {
		t.Run(name, func(t *testing.T) {
			b := &bench{Assertions: require.New(t), t: t, dir: t.TempDir(), opener: open}
			b.open()
			defer func() { b.NoError(b.Close()) }()
			test(b)
		})
	}
}

type bench struct {
	persistence.Store
	*require.Assertions
	t      *testing.T
	dir    string
	opener func(dir string) (persistence.Store, error)
}

func (b *bench) open() {
	store, err := b.opener(b.dir)
	b.NoError(err)
	b.Store = store
}

func (b *bench) reopen() {
	b.NoError(b.Close())
	b.open()
}

func (b *bench) creation(n int, now wire.Millis) *persistence.Change {
	return step(b.t, nil, Create(b.t, Buyer, Job(strconv.Itoa(n)), now), now)
}

func (b *bench) call(before *persistence.Snapshot, signer wire.Key, action wire.Action) *persistence.Change {
	return step(b.t, before, Call(b.t, before.Pact, signer, action, start), start)
}

func (b *bench) commit(change *persistence.Change) *persistence.Snapshot {
	b.NoError(b.Commit(change))
	return change.After
}

func (b *bench) commitAtOnce(changes []*persistence.Change) []error {
	results := make([]error, len(changes))
	var commits sync.WaitGroup
	for i, change := range changes {
		commits.Go(func() { results[i] = b.Commit(change) })
	}
	commits.Wait()
	return results
}

func (b *bench) requireStored(want *persistence.Snapshot) {
	got, err := b.Load(want.Pact.ID)
	b.NoError(err)
	b.Equal(string(want.AppendRecord(nil)), string(got.AppendRecord(nil)))
	b.Equal(want.Serial, got.Serial)
	b.Equal(wire.MustCanonical(&want.Pact.Memory), wire.MustCanonical(&got.Pact.Memory))
}

func (b *bench) due(queue engine.Queue, until wire.Millis) (tickets []persistence.Ticket) {
	for ticket, err := range persistence.EachDue(b.Store, queue, until) {
		b.NoError(err)
		tickets = append(tickets, ticket)
	}
	return tickets
}

func (b *bench) address(rail wire.Rail, key wire.Key) wire.Address {
	address, err := b.Address(rail, key.Party())
	b.NoError(err)
	return address
}

func deadlineOf(s *persistence.Snapshot) persistence.Ticket {
	return persistence.Ticket{At: s.Pact.Agenda()[engine.QueueDeadlines], Pact: s.Pact.ID}
}

func staleChangeConflicts(b *bench) {
	created := b.commit(b.creation(0, start))
	b.ErrorIs(b.Commit(b.creation(0, start)), persistence.ErrConflict)
	funded := b.commit(b.call(created, Buyer, wire.ActionFund))
	tally := b.Tally().Clone()
	b.ErrorIs(b.Commit(b.call(created, Seller, wire.ActionFund)), persistence.ErrConflict)
	b.requireStored(funded)
	b.Equal(tally, b.Tally())
	_, err := b.Load(wire.PactID{1})
	b.ErrorIs(err, engine.ErrNoPact)
}

func oneRivalWins(b *bench) {
	created := b.commit(b.creation(0, start))
	var rivals []*persistence.Change
	for range 32 {
		rivals = append(rivals, b.call(created, Buyer, wire.ActionFund))
	}
	wins := 0
	for _, err := range b.commitAtOnce(rivals) {
		if !errors.Is(err, persistence.ErrConflict) {
			b.NoError(err)
			wins++
		}
	}
	b.Equal(1, wins)
	b.Equal(money.TotalOf(1000), b.Tally().Books[wire.Mock].PaidIn)
}

func refusalSparesOthers(b *bench) {
	b.NoError(b.Bind(Binding(Buyer, "first")))
	var changes []*persistence.Change
	for i := range 200 {
		changes = append(changes, b.creation(i, start))
		if i%2 == 1 {
			changes[i].Bindings = []persistence.Binding{Binding(Seller, "fresh"), Binding(Buyer, "second")}
		}
	}
	results := b.commitAtOnce(changes)
	b.reopen()
	serials := map[persistence.Serial]bool{}
	for i, change := range changes {
		if i%2 == 1 {
			b.ErrorIs(results[i], persistence.ErrAddressBound)
			_, err := b.Load(change.After.Pact.ID)
			b.ErrorIs(err, engine.ErrNoPact)
			continue
		}
		b.NoError(results[i])
		b.requireStored(change.After)
		serials[change.After.Serial] = true
	}
	b.Len(serials, 100)
	b.Len(b.due(engine.QueueDeadlines, math.MaxInt64), 100)
	b.EqualValues(100, b.Tally().Pacts[engine.Created])
	b.Empty(b.address(wire.Mock, Seller))
}

func outlivesReopening(b *bench) {
	open := b.commit(b.call(b.commit(b.creation(0, start)), Seller, wire.ActionFund))
	funded := b.commit(b.call(b.commit(b.creation(1, start)), Buyer, wire.ActionFund))
	ended := b.commit(step(b.t, funded, engine.Poke{}, start+Window))
	salt, tally := b.Salt(), b.Tally()
	b.NotZero(salt)
	b.Equal(engine.Backlog{Payouts: 1}, tally.Pending)
	b.Equal(money.TotalOf(1200), tally.Books[wire.Mock].Liabilities())
	beat := persistence.Heartbeat{At: start, Outages: []persistence.Outage{{Rail: wire.MPP, Outage: engine.Outage{From: 1, To: start, Relapsed: true}}}}
	b.NoError(b.SaveHeartbeat(beat))

	b.reopen()
	kept, err := b.Heartbeat()
	b.NoError(err)
	b.Equal(beat, kept)
	b.Equal(salt, b.Salt())
	b.Equal(tally, b.Tally())
	b.requireStored(open)
	b.requireStored(ended)
	b.Equal([]persistence.Ticket{deadlineOf(open)}, b.due(engine.QueueDeadlines, math.MaxInt64))
	b.Equal([]persistence.Ticket{{At: start + Window, Pact: ended.Pact.ID}}, b.due(engine.QueuePayouts, math.MaxInt64))
	b.EqualValues(3, b.commit(b.creation(2, start)).Serial)

	paid := engine.PayoutReports{{SettlementID: ended.Pact.Payouts[0].SettlementID, Status: engine.Paid}}
	b.commit(step(b.t, ended, paid, start+Window))
	b.reopen()
	b.Empty(b.due(engine.QueuePayouts, math.MaxInt64))
	b.Zero(b.Tally().Pending)
}

func historyEndsAtSnapshot(b *bench) {
	changes := []*persistence.Change{b.creation(0, start)}
	b.commit(changes[0])
	b.commit(b.creation(1, start))
	for i, signer := range []wire.Key{Buyer, Seller} {
		changes = append(changes, b.call(changes[i].After, signer, wire.ActionFund))
		b.commit(changes[i+1])
	}
	var want []jsontext.Value
	for _, change := range changes {
		want = append(want, change.Entries...)
		list, err := b.History(change.After)
		b.NoError(err)
		var got []jsontext.Value
		b.NoError(json.Unmarshal(list, &got))
		b.Equal(want, got)
	}
}

func historyKeepsTerms(b *bench) {
	spec := Job("")
	spec.Terms = jsontext.Value(`{"z": [1, {"\u0000": null}], "spec": "<a> & \u2028 \u001f \/ \ud83d\ude00 é \"{}\""}`)
	change := step(b.t, nil, Create(b.t, Buyer, spec, start), start)
	b.commit(change)
	b.reopen()
	stored, err := b.Load(change.After.Pact.ID)
	b.NoError(err)
	list, err := b.History(stored)
	b.NoError(err)
	b.Equal("["+string(change.Entries[0])+"]", string(list))
}

func firstBindingStands(b *bench) {
	b.Empty(b.address(wire.Mock, Buyer))
	change := b.creation(0, start)
	change.Bindings = []persistence.Binding{Binding(Buyer, "one"), Binding(Buyer, "two")}
	b.ErrorIs(b.Commit(change), persistence.ErrAddressBound)
	change.Bindings = []persistence.Binding{Binding(Buyer, "first"), Binding(Buyer, "first")}
	b.commit(change)
	b.NoError(b.Bind(Binding(Buyer, "first")))
	b.ErrorIs(b.Bind(Binding(Buyer, "second")), persistence.ErrAddressBound)
	elsewhere := Binding(Buyer, "second")
	elsewhere.Rail = "other"
	b.NoError(b.Bind(elsewhere))
	b.reopen()
	b.EqualValues("first", b.address(wire.Mock, Buyer))
	b.EqualValues("second", b.address("other", Buyer))
}

func queueIsPaged(b *bench) {
	const count = 1100 // more than a page of EachDue
	var changes []*persistence.Change
	var want []persistence.Ticket
	for i := range count {
		changes = append(changes, b.creation(i, start+wire.Millis(i/10)))
		want = append(want, deadlineOf(changes[i].After))
	}
	b.NoError(errors.Join(b.commitAtOnce(changes)...))
	b.Empty(b.due(engine.QueueDeadlines, start+Window-1))
	b.ElementsMatch(want[:20], b.due(engine.QueueDeadlines, start+Window+1))
	all := b.due(engine.QueueDeadlines, math.MaxInt64)
	b.Len(all, count)
	unseen := map[persistence.Ticket]bool{}
	for i, ticket := range want {
		b.Equal(ticket.At, all[i].At)
		unseen[ticket] = true
	}
	for _, ticket := range all {
		delete(unseen, ticket)
	}
	b.Empty(unseen)
	page, err := b.Due(engine.QueueDeadlines, all[3], math.MaxInt64, 4)
	b.NoError(err)
	b.Equal(all[4:8], page)
}

func rowBehindFrontIsFound(b *bench) {
	b.Empty(b.due(engine.QueueDeadlines, math.MaxInt64))
	var want []persistence.Ticket
	for i := range 3 {
		earlier := b.commit(b.creation(i, start-wire.Millis(i)))
		want = append([]persistence.Ticket{deadlineOf(earlier)}, want...)
		none, err := b.Due(engine.QueueDeadlines, persistence.Ticket{}, math.MaxInt64, 0)
		b.NoError(err)
		b.Empty(none)
		b.Equal(want, b.due(engine.QueueDeadlines, math.MaxInt64))
	}
}

func closedStoreRefuses(b *bench) {
	b.NoError(b.Close())
	b.ErrorIs(b.Commit(b.creation(0, start)), persistence.ErrUnavailable)
	_, err := b.Load(wire.PactID{})
	b.ErrorIs(err, persistence.ErrUnavailable)
}
