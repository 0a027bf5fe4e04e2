package badgerstore

import (
	"encoding/binary"
	"slices"

	"github.com/dgraph-io/badger/v4"

	"pact/engine"
	"pact/engine/ledger"
	"pact/engine/money"
	"pact/engine/wire"
)

// standing is one party on one rail.
type standing struct {
	engine.TrackRecord
	ledger.Book
}

// eachNumber visits the numbers of a standing in their stored order, so new ones go last.
func (s *standing) eachNumber(visit func(*uint64)) {
	for _, total := range [...]*money.Total{&s.PaidIn, &s.Escrowed, &s.Owed, &s.PaidOut, &s.Volume} {
		for i := range total {
			visit(&total[i])
		}
	}
	e, d := &s.Endings, &s.Disputes
	for _, count := range [...]*uint64{
		&s.Pacts, &s.FailedToDeliver, &s.Counterparties, &d.Won, &d.Lost, &d.Split,
		&e.Cosigned, &e.Silence, &e.Verdict, &e.NoVerdict, &e.Unfunded, &e.Undelivered, &e.Mutual,
	} {
		visit(count)
	}
}

func (s *standing) decode(value []byte) (err error) {
	defer noteDamage(&err)
	row := unpacker(value)
	s.eachNumber(func(n *uint64) { *n = row.number() })
	return nil
}

func (s *standing) encode() []byte {
	row := make([]byte, 0, 64)
	s.eachNumber(func(n *uint64) { row = binary.AppendUvarint(row, *n) })
	return row
}

// partyChange is what one change of a pact means for one party.
type partyChange struct {
	party       wire.PartyID
	journal     key // the prefix; the party's other keys are made from it
	row         []byte
	postings    []ledger.Posting
	accountable bool
}

func (c *partyChange) key(table byte, rail wire.Rail) key {
	return append(append(append(make(key, 0, 24), table), c.journal[1:]...), rail...)
}

// partyChanges is a change of a pact, sorted by party.
type partyChanges struct {
	pact    *engine.Pact
	parties []*partyChange
	signers []uint64 // the sorted fingerprints of the accountable parties, if the change ends the pact
}

func (c *partyChange) fingerprint() uint64 { return numberIn(c.journal[1:]) }

func sortByParty(before, after *engine.Pact, postings []ledger.Posting, notices []engine.Notice) partyChanges {
	changes, known := partyChanges{pact: after}, map[wire.PartyID]*partyChange{}
	of := func(party wire.PartyID) *partyChange {
		if known[party] == nil {
			known[party] = &partyChange{party: party, journal: journalPrefix(party), row: journalHead(after)}
			changes.parties = append(changes.parties, known[party])
		}
		return known[party]
	}
	for _, notice := range notices {
		c := of(notice.Party)
		c.row = append(c.row, stateByte(notice.State))
	}
	for _, posting := range postings {
		c := of(posting.Party)
		c.row, c.postings = appendPosting(c.row, posting), append(c.postings, posting)
	}
	if after.State.Ended() && (before == nil || !before.State.Ended()) {
		for _, party := range after.Accountable() {
			of(party).accountable = true
			changes.signers = append(changes.signers, of(party).fingerprint())
		}
		slices.Sort(changes.signers)
	}
	return changes
}

// partyRows is where the parties' rows are kept: in a batch, or in the memory of a check.
type partyRows interface {
	get(key key, use func(value []byte) error) (found bool, err error)
	set(key key, value []byte)
	fail(err error)
}

func (b *batch) recordParties(changes partyChanges, change uint64) { changes.record(b, change) }

// record has no conditions of its own: the pact's books were checked, and a party's are sums of those.
func (changes partyChanges) record(b partyRows, change uint64) {
	pact := changes.pact
	for _, c := range changes.parties {
		b.set(c.journal.number(change), c.row)
		if len(c.postings) == 0 && !c.accountable {
			continue
		}
		var s standing
		key := c.key(tableStanding, pact.Rail)
		_, err := b.get(key, s.decode)
		b.fail(err)
		for _, posting := range c.postings {
			s.Book, err = s.Post(posting)
			b.fail(err)
		}
		if c.accountable {
			s.Add(pact, c.party)
			if s.Counterparties < engine.MaxCounterparties && len(changes.signers) > 1 {
				s.Counterparties = c.meet(b, pact.Rail, changes.signers)
			}
		}
		b.set(key, s.encode())
	}
}

// meet adds signers to the set of a party's counterparties, and returns its size. The set is
// one row of fingerprints: a row for each pair would be 90,000 of them for one full pact.
func (c *partyChange) meet(b partyRows, rail wire.Rail, signers []uint64) uint64 {
	var met []uint64
	key := c.key(tableMet, rail)
	_, err := b.get(key, func(row []byte) error {
		for fingerprint := range slices.Chunk(row, 8) {
			met = append(met, numberIn(fingerprint))
		}
		return nil
	})
	b.fail(err)
	known := len(met)
	for _, signer := range signers {
		if _, found := slices.BinarySearch(met[:known], signer); !found && signer != c.fingerprint() {
			met = append(met, signer)
		}
	}
	if len(met) > known {
		slices.Sort(met)
		row, _ := binary.Append(nil, binary.BigEndian, met) // fails only for a type of no fixed size
		b.set(key, row)
	}
	return min(uint64(len(met)), engine.MaxCounterparties)
}

func (r reader) standings(party wire.PartyID, visit func(wire.Rail, standing)) error {
	return r.eachRail(table(tableStanding).name(string(party)), func(rail wire.Rail, value []byte) error {
		var s standing
		err := s.decode(value)
		visit(rail, s)
		return err
	})
}

func (r reader) eachRail(prefix key, use func(wire.Rail, []byte) error) error {
	return r.scan(prefix, prefix, func(rail []byte, item *badger.Item) (bool, error) {
		return true, readValue(item, func(value []byte) error { return use(wire.Rail(rail), value) })
	})
}

// Profile implements persistence.Parties.
func (s *Store) Profile(party wire.PartyID) (engine.Profile, error) {
	profile := engine.Profile{Party: party, Rails: map[wire.Rail]engine.TrackRecord{}, Addresses: map[wire.Rail]wire.Address{}}
	return profile, s.view(func(r reader) error {
		if err := r.standings(party, func(rail wire.Rail, s standing) { profile.Rails[rail] = s.TrackRecord }); err != nil {
			return err
		}
		return r.eachRail(addressKey("", party), func(rail wire.Rail, address []byte) error {
			profile.Addresses[rail] = wire.Address(address)
			return nil
		})
	})
}
