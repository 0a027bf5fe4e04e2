package simulation_test

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"pact/engine"
	"pact/engine/wire"
	"pact/persistence"
)

// faultyStore is what one run of the server sees of the disk.
type faultyStore struct {
	persistence.Store
	server *server
}

// forever is the context of the calls that have none.
var forever = context.Background()

func (f faultyStore) on(id wire.PactID, kind kind) operation {
	return f.server.world.trialOf(id).next(kind)
}

func (f faultyStore) about(subject uint64, kind kind) operation {
	return operation{kind: kind, subject: subject, turn: uint64(f.server.world.elapsed().Milliseconds())}
}

func numberOf(party wire.PartyID) (number uint64) {
	for _, letter := range []byte(party[len(party)-8:]) {
		number = number<<8 | uint64(letter)
	}
	return number
}

func (f faultyStore) Commit(change *persistence.Change) error {
	op := f.on(change.After.Pact.ID, storeCommit)
	return f.server.perform(forever, op, func() error { return op.trial.commit(f.Store, change) })
}

func (f faultyStore) Load(id wire.PactID) (*persistence.Snapshot, error) {
	return fetch(forever, f.server, f.on(id, storeLoad), func() (*persistence.Snapshot, error) { return f.Store.Load(id) })
}

func (f faultyStore) Due(queue engine.Queue, after persistence.Ticket, until wire.Millis, limit int) ([]persistence.Ticket, error) {
	op := f.about(uint64(queue), storeDue)
	op.underLock = limit == 1 // as the heartbeat asks
	return fetch(forever, f.server, op, func() ([]persistence.Ticket, error) {
		return f.Store.Due(queue, after, until, limit)
	})
}

func (f faultyStore) Bind(binding persistence.Binding) error {
	return f.server.perform(forever, f.about(numberOf(binding.Party), storeBind), func() error { return f.Store.Bind(binding) })
}

func (f faultyStore) Address(rail wire.Rail, party wire.PartyID) (wire.Address, error) {
	return fetch(forever, f.server, f.about(numberOf(party), storeAddress), func() (wire.Address, error) { return f.Store.Address(rail, party) })
}

func (f faultyStore) Claim(rail wire.Rail, id wire.PaymentID) (*persistence.Claim, error) {
	op := f.server.world.paymentOf(id).trial.next(storeClaim)
	return fetch(forever, f.server, op, func() (*persistence.Claim, error) { return f.Store.Claim(rail, id) })
}

func (f faultyStore) Credential(id wire.PactID, attempt uint64) (jsontext.Value, error) {
	return fetch(forever, f.server, f.on(id, storeCredential), func() (jsontext.Value, error) { return f.Store.Credential(id, attempt) })
}

func (f faultyStore) SaveCase(pact *engine.Pact, kept persistence.Case) error {
	return f.server.perform(forever, f.on(pact.ID, storeSaveCase), func() error { return f.Store.SaveCase(pact, kept) })
}

func (f faultyStore) Case(id wire.PactID) (persistence.Case, error) {
	return fetch(forever, f.server, f.on(id, storeCase), func() (persistence.Case, error) { return f.Store.Case(id) })
}

func (f faultyStore) NoteLooseBlob(blob persistence.LooseBlob) error {
	return f.server.perform(forever, f.about(0, storeNoteLooseBlob), func() error { return f.Store.NoteLooseBlob(blob) })
}

func (f faultyStore) Heartbeat() (persistence.Heartbeat, error) {
	op := f.about(0, storeHeartbeat)
	op.underLock = true
	return fetch(forever, f.server, op, f.Store.Heartbeat)
}

func (f faultyStore) SaveHeartbeat(beat persistence.Heartbeat) error {
	op := f.about(0, storeSaveHeartbeat)
	op.underLock = true
	return f.server.perform(forever, op, func() error { return f.Store.SaveHeartbeat(beat) })
}

func (f faultyStore) Health() error {
	if f.server.dead.Load() {
		return errCrashed
	}
	return f.Store.Health()
}
