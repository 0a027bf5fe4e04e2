package badgerstore

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"pact/engine"
	"pact/engine/ledger"
	"pact/engine/wire"
	"pact/persistence"
)

// sums is what all histories add up to.
type sums struct {
	tally      *engine.Tally
	lastChange uint64
	states     []byte            // by serial
	payments   []payments        // by serial: those that a live rail has taken
	parties    map[string][]byte // track records and counterparties
	sales      map[wire.OfferID]sales
	unfunded   map[string]int // by key
}

// sales is what pacts have taken from one offer.
type sales struct {
	units  int
	soldAt wire.Millis // of any one
}

func newSums(last persistence.Serial) sums {
	return sums{
		tally: engine.NewTally(), states: make([]byte, (last/statesPerRow+1)*statesPerRow), payments: make([]payments, last+1),
		parties: map[string][]byte{}, sales: map[wire.OfferID]sales{}, unfunded: map[string]int{},
	}
}

// nameBytes is the width of a name in a key.
const nameBytes = 16

type pactName struct{ *engine.Pact }

func (p pactName) String() string { return "pact " + p.ID.String() }

// checkPact returns an error if the pact's history cannot be replayed.
func (c *check) checkPact(serial persistence.Serial) (err error) {
	defer survive(&err)
	var charter engine.Charter
	if err := c.need(rowKey(tableCharter, serial), func(row []byte) error { return json.Unmarshal(row, &charter) }); err != nil {
		return fmt.Errorf("its charter: %w", err)
	}
	commits, err := c.retrace(&persistence.Snapshot{Serial: serial, Pact: &engine.Pact{Charter: &charter}})
	if err != nil {
		return fmt.Errorf("its history: %w", err)
	}
	pact := commits[len(commits)-1].Pact
	owner := pactName{pact}
	progress, err := encodeProgress(pact)
	if err != nil {
		return err
	}
	snapshot, err := persistence.NewSnapshot(nil, pact)
	if err != nil {
		return err
	}
	c.inspect(owner, rowKey(tablePact, serial), func(row []byte) error {
		if stored := progressRow(row).version(); stored != pact.Version {
			return fmt.Errorf("is of version %d, and the history has %d entries", stored, pact.Version)
		}
		return differ(row, progress)
	})
	c.expect(owner, rowKey(tableCharter, serial), snapshot.Charter)
	for position, row := range newObjectionRows(nil, pact) {
		c.expect(owner, objectionKey(serial, position), row)
	}
	c.expect(owner, serialKey(pact.ID), key{}.number(uint64(serial)))
	indexes, _ := indexChanges(nil, pact)
	for _, index := range indexes {
		c.expect(owner, indexKey(index, serial), nil)
	}
	for queue, at := range pact.Agenda() {
		if at != 0 {
			c.expect(owner, queueKey(engine.Queue(queue), persistence.Ticket{At: at, Pact: pact.ID}), nil)
		}
	}
	for _, commit := range commits {
		c.account(rowKey(tableHistory, serial).number(commit.Pact.Version - uint64(len(commit.Entries))))
		for _, party := range commit.parties.parties {
			c.expect(owner, party.journal.number(commit.number), party.row)
		}
	}
	c.states[serial] = stateByte(pact.State)
	if pact.Rail.Live() {
		c.checkPayments(serial, commits)
	}
	return c.add(commits, c.checkBlobUses(serial, pact))
}

// add counts a pact into the sums.
func (c *check) add(commits []retraced, moreMockBytes int64) error {
	c.Lock()
	defer c.Unlock()
	rows := &memoryRows{rows: c.parties}
	var pact *engine.Pact
	for _, commit := range commits {
		commit.parties.record(rows, commit.number)
		rows.fail(c.tally.Apply(pact, commit.Pact, commit.Postings))
		pact, c.lastChange = commit.Pact, max(c.lastChange, commit.number)
	}
	c.tally.MockBlobBytes += moreMockBytes
	if claim := pact.Claim(); claim.Units > 0 {
		c.sales[pact.SourceOffer.ID] = sales{c.sales[pact.SourceOffer.ID].units + claim.Units, pact.CreatedAt}
		if claim.Unfunded > 0 {
			c.unfunded[string(offerKey(tableUnfunded, pact.SourceOffer.ID).name(string(pact.Creator)))] += claim.Unfunded
		}
	}
	return rows.fault
}

// memoryRows keeps the rows that several pacts add to.
type memoryRows struct {
	rows  map[string][]byte
	fault error
}

func (m *memoryRows) get(k key, use func([]byte) error) (bool, error) {
	if value, found := m.rows[string(k)]; found {
		return true, use(value)
	}
	return false, nil
}

func (m *memoryRows) set(k key, value []byte) {
	if k[0] != tableJournal {
		m.rows[string(k)] = value
	}
}

func (m *memoryRows) fail(err error) { m.fault = errors.Join(m.fault, err) }

func (c *check) checkParties() {
	const fullSet = engine.MaxCounterparties * 8
	for k, want := range c.parties {
		c.inspect(partyOf{c, key(k)}, key(k), func(value []byte) error {
			if k[0] == tableMet && len(want) >= fullSet && len(value) >= fullSet {
				return nil // who is in a full set depends on the order in which the pacts ended
			}
			return differ(value, want)
		})
	}
}

// partyOf names the party of a row, whose key has only a hash of it. It is worked out only for a fault.
type partyOf struct {
	c *check
	k key
}

func (p partyOf) String() (name string) {
	name = "a party"
	journal := append(table(tableJournal), p.k[1:1+nameBytes]...)
	_ = p.c.each(journal, func(_ key, row []byte) error {
		if name != "a party" {
			return nil
		}
		if snapshot, err := p.c.owningPact(wire.PactID(row)); err == nil {
			for _, party := range snapshot.Pact.Parties {
				if slices.Equal(journalPrefix(party.Party), journal) {
					name = "party " + string(party.Party)
				}
			}
		}
		return nil
	})
	return fmt.Sprintf("%s on %s", name, []byte(p.k[1+nameBytes:]))
}

func (c *check) checkStates() {
	for number := 0; c.LastSerial > 0 && number*statesPerRow < len(c.states); number++ {
		first := number * statesPerRow
		c.expect(fmt.Sprintf("pacts from number %d", first), table(tableStates).number(uint64(number)), c.states[first:first+statesPerRow])
	}
}

// checkHead holds the ledger and the counts against the histories and the cases.
func (c *check) checkHead() error {
	var counted head
	err := eachJSON(c, table(tableCase), func(k key, kept *persistence.Case) (key, error) {
		snapshot, err := c.owningPact(wire.PactID(k[1:]))
		switch {
		case err != nil:
			return nil, err
		case snapshot.Pact.VerdictBy == 0:
			return nil, fmt.Errorf("the pact %s was never judged", snapshot.Pact.ID)
		case kept.Referred() && !snapshot.Pact.Judging():
			return nil, fmt.Errorf("the pact %s waits for no ruling", snapshot.Pact.ID)
		case kept.Referred():
			counted.countReferrals(snapshot.Pact.Rail, 1)
		}
		return k, nil
	})
	stored, want := c.Tally.Clone(), c.tally
	for _, tally := range []*engine.Tally{stored, want} {
		maps.DeleteFunc(tally.Pacts, func(_ engine.State, count int64) bool { return count == 0 })
		maps.DeleteFunc(tally.OpenByJudge, func(_ wire.PartyID, count int64) bool { return count == 0 })
		maps.DeleteFunc(tally.Books, func(_ wire.Rail, book ledger.Book) bool { return book == ledger.Book{} })
	}
	c.same("the ledger", stored.Books, want.Books)
	c.same("the tally of states", stored.Pacts, want.Pacts)
	c.same("the tally of open pacts by evaluator key", stored.OpenByJudge, want.OpenByJudge)
	c.same("the tally of pending work", stored.Pending, want.Pending)
	c.same("the tally of mock blob bytes", stored.MockBlobBytes, want.MockBlobBytes)
	c.same("the count of referred disputes", c.Referrals, counted.Referrals)
	c.same("the count of referred disputes over live money", c.LiveReferrals, counted.LiveReferrals)
	c.same("the number of the last change", c.LastChange, c.lastChange)
	return err
}

func (c *check) same(what string, stored, want any) {
	has, _ := json.Marshal(stored, json.Deterministic(true)) // these are counts and amounts
	should, _ := json.Marshal(want, json.Deterministic(true))
	if !slices.Equal(has, should) {
		c.fault("%s is %s, and should be %s", what, has, should)
	}
}
