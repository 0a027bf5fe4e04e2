package persistence

import (
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"pact/engine"
)

// Snapshot is one version of a pact with its encoding, which serves the store
// and every reader. Once committed it never changes.
type Snapshot struct {
	Pact   *engine.Pact
	Serial Serial
	// The record is encoded as two objects. The charter never changes and may be
	// large, so it is encoded and stored once, and joined in on the way out.
	Progress, Charter jsontext.Value

	encodeNext sync.Once
	next       jsontext.Value
}

// trusted skips checks that JSON of our own making does not need.
var trusted = jsontext.AllowDuplicateNames(true)

// NewSnapshot encodes a pact. before is an earlier version of it, or nil.
func NewSnapshot(before *Snapshot, p *engine.Pact) (s *Snapshot, err error) {
	s = &Snapshot{Pact: p}
	if before != nil {
		s.Charter = before.Charter
	} else if s.Charter, err = json.Marshal(p.Charter, trusted); err != nil {
		return nil, err
	}
	progress := *p
	progress.Charter = nil
	s.Progress, err = json.Marshal(&progress, trusted)
	return s, err
}

// State returns the pact, and nil for a nil snapshot.
func (s *Snapshot) State() *engine.Pact {
	if s == nil {
		return nil
	}
	return s.Pact
}

// AppendRecord appends the JSON of an engine.Record.
func (s *Snapshot) AppendRecord(b []byte) []byte {
	s.encodeNext.Do(func() {
		s.next, _ = json.Marshal(s.Pact.Next(), trusted) // holds only values that the record has already encoded
	})
	b = AppendPact(append(b, `{"pact":`...), s.Progress, s.Charter)
	return append(append(append(b, `,"next":`...), s.next...), '}')
}

// AppendPact appends the JSON of a pact, given its two stored parts.
func AppendPact(b []byte, progress, charter jsontext.Value) []byte {
	return append(append(append(b, progress[:len(progress)-1]...), ','), charter[1:]...)
}
