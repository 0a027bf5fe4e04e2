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
	// Fields is the record without its terms. Those never change and may be
	// large, so they are stored once and joined in on the way out.
	Fields jsontext.Value

	encodeNext sync.Once
	next       jsontext.Value
}

// trusted skips checks that JSON of our own making does not need.
var trusted = jsontext.AllowDuplicateNames(true)

// NewSnapshot encodes a pact.
func NewSnapshot(p *engine.Pact) (*Snapshot, error) {
	withoutTerms := *p
	withoutTerms.Terms = nil
	fields, err := json.Marshal(&withoutTerms, trusted)
	return &Snapshot{Pact: p, Fields: fields}, err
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
		s.next, _ = json.Marshal(s.Pact.Next(), trusted) // holds only values that Fields has already encoded
	})
	b = AppendPact(append(b, `{"pact":`...), s.Fields, s.Pact.Terms)
	return append(append(append(b, `,"next":`...), s.next...), '}')
}

// AppendPact appends the JSON of a pact, given its two stored parts.
func AppendPact(b []byte, fields, terms jsontext.Value) []byte {
	b = append(append(b, fields[:len(fields)-1]...), `,"terms":`...)
	return append(append(b, terms...), '}')
}
