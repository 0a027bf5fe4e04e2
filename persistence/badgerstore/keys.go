package badgerstore

import (
	"encoding/binary"

	"pact/engine"
	"pact/engine/wire"
	"pact/persistence"
)

// key is a table's byte followed by fixed-width parts, so that byte order is the order of the parts.
type key []byte

// The tables. Pacts are keyed by serial, not by id, so that new rows lie together.
const (
	tableAddress  = 'a' // party, rail → address
	tableCreator  = 'c' // creator, serial descending
	tableJournal  = 'f' // party, change → see journal.go
	tableGroup    = 'g' // group, serial descending
	tableHistory  = 'h' // serial, first seq → the number of a change, and its entries joined by commas
	tableSerial   = 'i' // pact id → serial
	tableMet      = 'k' // party, rail → its counterparties' fingerprints, sorted
	tableMember   = 'm' // party, serial descending
	tablePact     = 'p' // serial → see progress.go
	tableQueue    = 'q' // queue, time, pact id
	tableStanding = 'r' // party, rail → its totals and track record
	tableStates   = 's' // serial / statesPerRow → one byte for each of those pacts
	tableCharter  = 't' // serial → charter
)

var (
	keyIdentity = key("#identity")
	keyHead     = key("#head")
)

func table(name byte) key { return key{name} }

func (k key) number(n uint64) key { return binary.BigEndian.AppendUint64(k.grown(8), n) }

// grown returns a copy with room for more bytes, so that keys made from one prefix never share memory.
func (k key) grown(more int) key { return append(make(key, 0, len(k)+more), k...) }

// name adds a text of any length as 16 bytes.
func (k key) name(text string) key {
	sum := wire.Sum(append(make([]byte, 0, 64), text...))
	return append(k.grown(16), sum[:16]...)
}

func numberIn(b []byte) uint64 { return binary.BigEndian.Uint64(b) }

func serialKey(id wire.PactID) key { return append(table(tableSerial), id[:]...) }

func rowKey(name byte, serial persistence.Serial) key { return table(name).number(uint64(serial)) }

// indexKey counts down, since Badger scans forwards faster than backwards.
func indexKey(index key, serial persistence.Serial) key { return index.number(^uint64(serial)) }

func queueKey(queue engine.Queue, ticket persistence.Ticket) key {
	return append(append(table(tableQueue), byte(queue)).number(uint64(ticket.At)), ticket.Pact[:]...)
}

func addressKey(rail wire.Rail, party wire.PartyID) key {
	return append(table(tableAddress).name(string(party)), rail...)
}
