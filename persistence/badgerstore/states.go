package badgerstore

import (
	"bytes"
	"slices"
	"sync/atomic"

	"pact/engine"
	"pact/persistence"
)

const (
	// Recent pacts share a row of states, so a batch writes about one however many pacts it moves.
	statesPerRow = 256
	// About 5 MiB, for the states of four million pacts.
	cachedStateRows = 1 << 14
)

type stateRow [statesPerRow]byte

func stateByte(state engine.State) byte { return byte(slices.Index(engine.States[:], state) + 1) }

// stateCache keeps the rows that lists have read, since a list of a rare state reads them all.
type stateCache [cachedStateRows]struct {
	changedAt atomic.Uint64 // the last commit that wrote a row of this slot; set before any reader can see that commit
	cached    atomic.Pointer[cachedStates]
}

type cachedStates struct {
	number, readAt uint64
	row            *stateRow
}

// row returns a row as r would read it. The caller must not change it.
func (c *stateCache) row(r reader, number uint64) (*stateRow, error) {
	slot := &c[number%cachedStateRows]
	// The copy is good if nothing changed the row after the earlier of the two views.
	if held := slot.cached.Load(); held != nil && held.number == number && slot.changedAt.Load() <= min(held.readAt, r.stamp) {
		return held.row, nil
	}
	row, err := r.stateRow(number)
	if err == nil {
		slot.cached.Store(&cachedStates{number, r.stamp, row})
	}
	return row, err
}

func (s *Store) setState(b *batch, serial persistence.Serial, state engine.State) {
	number := uint64(serial) / statesPerRow
	s.states[number%cachedStateRows].changedAt.Store(b.stamp)
	row, err := b.stateRow(number)
	b.fail(err)
	row[serial%statesPerRow] = stateByte(state)
	b.set(table(tableStates).number(number), row[:])
}

func (r reader) stateRow(number uint64) (*stateRow, error) {
	row := new(stateRow)
	_, err := r.get(table(tableStates).number(number), func(value []byte) error {
		copy(row[:], value)
		return nil
	})
	return row, err
}

// inState is the condition that a pact is in state.
func (c *stateCache) inState(r reader, state engine.State) condition {
	var row *stateRow
	var rowStart persistence.Serial
	wanted := stateByte(state)
	return func(serial persistence.Serial) (_ persistence.Serial, err error) {
		for ; serial > 0; serial = max(rowStart, 1) - 1 {
			if row == nil || serial < rowStart {
				rowStart = serial - serial%statesPerRow
				if row, err = c.row(r, uint64(serial)/statesPerRow); err != nil {
					return 0, err
				}
			}
			// The search forwards is many times faster, and most rows lack a rare state.
			if states := row[:serial-rowStart+1]; bytes.IndexByte(states, wanted) >= 0 {
				return rowStart + persistence.Serial(bytes.LastIndexByte(states, wanted)), nil
			}
		}
		return 0, nil
	}
}
