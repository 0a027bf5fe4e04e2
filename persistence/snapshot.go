package persistence

import (
	"bytes"
	"slices"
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

	// The objections may come to megabytes, and never change. So each is encoded once, for all later versions.
	objectionsOnce sync.Once
	objections     [][]byte // all but the first begin with a comma
}

// lenient makes encoding unable to fail, and skips checks that JSON of our own making does not need.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// NewSnapshot wraps a pact. before is an earlier version of it, or nil.
func NewSnapshot(before *Snapshot, p *engine.Pact) (*Snapshot, error) {
	if before != nil {
		return &Snapshot{Pact: p, Charter: before.Charter, objections: slices.Clip(before.encodedObjections())}, nil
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

var objectionsStart = []byte(`"objections":[`)

func (s *Snapshot) encodedObjections() [][]byte {
	s.objectionsOnce.Do(func() {
		var scratch []byte
		for i := len(s.objections); i < len(s.Pact.Objections); i++ {
			scratch = appendJSON(append(scratch[:0], comma[:min(i, 1)]...), &s.Pact.Objections[i])
			s.objections = append(s.objections, bytes.Clone(scratch))
		}
	})
	return s.objections
}

// RecordParts appends the JSON of an engine.Record to parts, in pieces that all its readers share. It may write to scratch.
func (s *Snapshot) RecordParts(parts [][]byte, scratch []byte) [][]byte {
	s.encodeOnce.Do(func() {
		// The copy which stays is no larger than it must be.
		progress := appendProgress(scratch[:0], s.Pact)
		both := bytes.Clone(appendJSON(progress, s.Pact.Next()))
		s.progress, s.next = both[:len(progress)], both[len(progress):]
	})
	return append(s.pactParts(append(parts, recordStart), s.progress), nextMember, s.next, recordEnd)
}

// pactParts joins the objections and the charter into the rest of the pact.
func (s *Snapshot) pactParts(parts [][]byte, progress []byte) [][]byte {
	if len(s.Pact.Objections) > 0 {
		gap := bytes.Index(progress, objectionsStart) + len(objectionsStart) // inside a text, the quotes would be escaped
		parts, progress = append(append(parts, progress[:gap]), s.encodedObjections()...), progress[gap:]
	}
	return append(parts, progress[:len(progress)-1], comma, s.Charter[1:])
}

// AppendRecord appends the JSON of an engine.Record.
func (s *Snapshot) AppendRecord(b []byte) []byte {
	return appendParts(b, s.RecordParts(make([][]byte, 0, 16), b[len(b):]))
}

// AppendPact appends the JSON of the pact, whose Charter need not be decoded.
func (s *Snapshot) AppendPact(b []byte) []byte {
	if len(s.Pact.Objections) == 0 {
		b = appendProgress(b, s.Pact)
		return append(append(b[:len(b)-1], ','), s.Charter[1:]...)
	}
	return appendParts(b, s.pactParts(nil, appendProgress(nil, s.Pact)))
}

func appendParts(b []byte, parts [][]byte) []byte {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	b = slices.Grow(b, size+1) // a list's closing bracket should not move megabytes
	for _, part := range parts {
		b = append(b, part...)
	}
	return b
}

// appendProgress leaves out the charter and the objections.
func appendProgress(b []byte, p *engine.Pact) []byte {
	progress := *p
	progress.Charter, progress.Objections = nil, nil
	return appendJSON(b, &progress)
}

func appendJSON(b []byte, value any) []byte {
	buffer := bytes.NewBuffer(b)
	if err := json.MarshalWrite(buffer, value, lenient); err != nil {
		panic(err)
	}
	return buffer.Bytes()
}
