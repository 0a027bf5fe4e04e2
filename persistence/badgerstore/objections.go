package badgerstore

import (
	"maps"
	"sync"
	"weak"

	"pact/engine"
	"pact/persistence"
)

// A pact's objections may come to 75 MB. In its own row they would be written again at each step, while
// every other commit waits. So a long one is stored once, apart, and the pact's row holds it with no reason.
const (
	tableObjection = 'J' // serial, position → a long objection

	longObjectionBytes = 1 << 10
	// A pact with more long objections than this is heavy.
	fewObjections = 4
)

func objectionKey(serial persistence.Serial, position int) key {
	return rowKey(tableObjection, serial).number(uint64(position))
}

// sizeOf is about the bytes of an objection in a history.
func sizeOf(o *engine.Objection) int {
	size := len(o.Reason)
	for _, item := range o.Evidence {
		size += len(item.URL) + len(item.Note) + 80
	}
	return size
}

func isLong(o *engine.Objection) bool { return sizeOf(o) > longObjectionBytes }

func objectionBytes(p *engine.Pact) (size int) {
	for i := range p.Objections {
		size += sizeOf(&p.Objections[i])
	}
	return size
}

// newObjectionRows returns the long objections that a change adds, by position.
func newObjectionRows(before, after *engine.Pact) (rows map[int][]byte) {
	first := 0
	if before != nil {
		first = len(before.Objections)
	}
	for position := first; position < len(after.Objections); position++ {
		if objection := &after.Objections[position]; isLong(objection) {
			if rows == nil {
				rows = map[int][]byte{}
			}
			var c codec
			c.objection(objection)
			rows[position] = c.row
		}
	}
	return rows
}

// storedApart returns the positions of the objections that a pact's own row lacks.
func storedApart(p *engine.Pact) (positions []int) {
	for position, objection := range p.Objections {
		if objection.Reason == "" {
			positions = append(positions, position)
		}
	}
	return positions
}

func (r reader) fillObjections(s *persistence.Snapshot, positions []int) error {
	for _, position := range positions {
		err := r.need(objectionKey(s.Serial, position), func(row []byte) (err error) {
			defer noteDamage(&err)
			(&codec{row: row, reading: true}).objection(&s.Pact.Objections[position])
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// heavyPacts reads one heavy pact at a time, and gives all its readers the same copy for as long as any has it.
type heavyPacts struct {
	mutex sync.Mutex
	inUse map[persistence.Serial]weak.Pointer[persistence.Snapshot]
}

// share returns the copy in use of s's version, or else s after fill.
func (h *heavyPacts) share(s *persistence.Snapshot, fill func() error) (*persistence.Snapshot, error) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if held := h.inUse[s.Serial].Value(); held != nil && held.Pact.Version == s.Pact.Version {
		return held, nil
	}
	if err := fill(); err != nil {
		return nil, err
	}
	maps.DeleteFunc(h.inUse, func(_ persistence.Serial, held weak.Pointer[persistence.Snapshot]) bool { return held.Value() == nil })
	if h.inUse == nil {
		h.inUse = map[persistence.Serial]weak.Pointer[persistence.Snapshot]{}
	}
	h.inUse[s.Serial] = weak.Make(s)
	return s, nil
}
