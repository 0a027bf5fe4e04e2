package simulation_test

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"pact/engine"
	"pact/engine/wire"
	"pact/persistence"
)

// memoryStore is as much of a store as the simulated actors use, for one rail. It outlives a crash, as a disk would.
type memoryStore struct {
	persistence.Store // nil: any other method panics, which fails the test

	mutex       sync.Mutex
	pacts       map[wire.PactID]*persistence.Snapshot
	queues      [engine.QueueCount][]persistence.Ticket
	addresses   map[wire.PartyID]wire.Address
	claims      map[wire.PaymentID]persistence.Claim
	credentials map[attempt]jsontext.Value
	cases       map[wire.PactID]persistence.Case
	heartbeat   persistence.Heartbeat
	tally       *engine.Tally
}

type attempt struct {
	pact wire.PactID
	seq  uint64
}

func newMemoryStore() *memoryStore {
	return &memoryStore{
		pacts: map[wire.PactID]*persistence.Snapshot{}, addresses: map[wire.PartyID]wire.Address{}, claims: map[wire.PaymentID]persistence.Claim{},
		credentials: map[attempt]jsontext.Value{}, cases: map[wire.PactID]persistence.Case{}, tally: engine.NewTally(),
	}
}

func (m *memoryStore) Commit(change *persistence.Change) error {
	before, after := change.Before.State(), change.After.Pact
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.pacts[after.ID] != change.Before {
		return persistence.ErrConflict
	}
	for i, claim := range change.Claims {
		twice := slices.ContainsFunc(change.Claims[:i], func(c persistence.Claim) bool { return c.Payment == claim.Payment })
		if _, taken := m.claims[claim.Payment]; taken || twice {
			return persistence.ErrClaimed
		}
	}
	if err := m.tally.Apply(before, after, change.Postings); err != nil {
		return err
	}
	m.pacts[after.ID] = change.After
	for _, binding := range change.Bindings {
		m.addresses[binding.Party] = binding.Address
	}
	for _, claim := range change.Claims {
		m.credentials[attempt{claim.Pact, claim.Attempt}], claim.Credential = claim.Credential, nil
		m.claims[claim.Payment] = claim
	}
	m.requeue(after.ID, before.Agenda(), after.Agenda())
	return nil
}

func (m *memoryStore) requeue(id wire.PactID, before, after engine.Agenda) {
	for queue, tickets := range m.queues {
		if before[queue] == after[queue] {
			continue
		}
		if i, found := findTicket(tickets, persistence.Ticket{At: before[queue], Pact: id}); found {
			tickets = slices.Delete(tickets, i, i+1)
		}
		if ticket := (persistence.Ticket{At: after[queue], Pact: id}); ticket.At != 0 {
			i, _ := findTicket(tickets, ticket)
			tickets = slices.Insert(tickets, i, ticket)
		}
		m.queues[queue] = tickets
	}
}

func findTicket(tickets []persistence.Ticket, ticket persistence.Ticket) (int, bool) {
	return slices.BinarySearchFunc(tickets, ticket, func(a, b persistence.Ticket) int {
		return cmp.Or(cmp.Compare(a.At, b.At), bytes.Compare(a.Pact[:], b.Pact[:]))
	})
}

func (m *memoryStore) Due(queue engine.Queue, after persistence.Ticket, until wire.Millis, limit int) ([]persistence.Ticket, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	tickets := m.queues[queue]
	start, found := findTicket(tickets, after)
	if found {
		start++
	}
	end := start
	for end < len(tickets) && end-start < limit && tickets[end].At <= until {
		end++
	}
	return slices.Clone(tickets[start:end]), nil
}

func (m *memoryStore) Load(id wire.PactID) (*persistence.Snapshot, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if snapshot := m.pacts[id]; snapshot != nil {
		return snapshot, nil
	}
	return nil, engine.ErrNoPact
}

// Bind has nothing to refuse, since each simulated party has one address.
func (m *memoryStore) Bind(binding persistence.Binding) error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.addresses[binding.Party] = binding.Address
	return nil
}

func (m *memoryStore) Address(_ wire.Rail, party wire.PartyID) (wire.Address, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.addresses[party], nil
}

func (m *memoryStore) Claim(_ wire.Rail, payment wire.PaymentID) (claim *persistence.Claim, _ error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if kept, taken := m.claims[payment]; taken {
		claim = &kept
	}
	return claim, nil
}

func (m *memoryStore) Credential(pact wire.PactID, seq uint64) (jsontext.Value, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if credential := m.credentials[attempt{pact, seq}]; credential != nil {
		return credential, nil
	}
	return nil, errors.New("the attempt has no credential")
}

func (m *memoryStore) SaveCase(pact *engine.Pact, kept persistence.Case) error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if !m.pacts[pact.ID].Pact.Judging() {
		return persistence.ErrCaseClosed
	}
	m.cases[pact.ID] = kept
	return nil
}

func (m *memoryStore) Case(id wire.PactID) (persistence.Case, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.cases[id], nil
}

func (m *memoryStore) Heartbeat() (persistence.Heartbeat, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.heartbeat, nil
}

func (m *memoryStore) SaveHeartbeat(beat persistence.Heartbeat) error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.heartbeat = beat
	return nil
}

func (m *memoryStore) Tally() *engine.Tally {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.tally.Clone()
}

// No simulated blob is ever deleted, and no rail is held.
func (*memoryStore) NoteLooseBlob(persistence.LooseBlob) error { return nil }
func (*memoryStore) Held(wire.Rail) error                      { return nil }

func (*memoryStore) Health() error { return nil }
func (*memoryStore) Close() error  { return nil }
