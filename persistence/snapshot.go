package persistence

import (
	"bytes"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"pact/engine"
)

// Snapshot is one version of a pact. Once committed it never changes, and its
// record is encoded at most once, however many read it.
type Snapshot struct {
	Pact   *engine.Pact
	Serial Serial
	// Charter may be large, so all versions share one encoding of it, which is joined in on the way out.
	Charter jsontext.Value

	encodeOnce     sync.Once
	progress, next []byte
}

// lenient makes encoding unable to fail, and skips checks that JSON of our own making does not need.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// NewSnapshot wraps a pact. before is an earlier version of it, or nil.
func NewSnapshot(before *Snapshot, p *engine.Pact) (*Snapshot, error) {
	if before != nil {
		return &Snapshot{Pact: p, Charter: before.Charter}, nil
	}
	charter, err := json.Marshal(p.Charter, lenient)
	return &Snapshot{Pact: p, Charter: charter}, err
}

// State returns the pact, and nil for a nil snapshot.
func (s *Snapshot) State() *engine.Pact {
	if s == nil {
		return nil
	}
	return s.Pact
}

var recordStart, comma, nextMember, recordEnd = []byte(`{"pact":`), []byte(","), []byte(`,"next":`), []byte("}")

// RecordParts returns the JSON of an engine.Record, in pieces that all its readers share. It may write to scratch.
func (s *Snapshot) RecordParts(scratch []byte) [7][]byte {
	s.encodeOnce.Do(func() {
		// The copy which stays is no larger than it must be.
		progress := appendProgress(scratch[:0], s.Pact)
		both := bytes.Clone(appendJSON(progress, s.Pact.Next()))
		s.progress, s.next = both[:len(progress)], both[len(progress):]
	})
	return [...][]byte{recordStart, s.progress[:len(s.progress)-1], comma, s.Charter[1:], nextMember, s.next, recordEnd}
}

// AppendRecord appends the JSON of an engine.Record.
func (s *Snapshot) AppendRecord(b []byte) []byte {
	for _, part := range s.RecordParts(b[len(b):]) {
		b = append(b, part...)
	}
	return b
}

// AppendPact appends the JSON of a pact, given its charter already encoded.
func AppendPact(b []byte, p *engine.Pact, charter jsontext.Value) []byte {
	return joinCharter(appendProgress(b, p), charter)
}

func appendProgress(b []byte, p *engine.Pact) []byte {
	progress := *p
	progress.Charter = nil
	return appendJSON(b, &progress)
}

// joinCharter adds the charter's members to the object that b ends with.
func joinCharter(b []byte, charter jsontext.Value) []byte {
	return append(append(b[:len(b)-1], ','), charter[1:]...)
}

func appendJSON(b []byte, value any) []byte {
	buffer := bytes.NewBuffer(b)
	if err := json.MarshalWrite(buffer, value, lenient); err != nil {
		panic(err)
	}
	return buffer.Bytes()
}
