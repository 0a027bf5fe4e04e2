package badgerstore

import (
	"encoding/binary"
	"fmt"
	"slices"

	"pact/engine/wire"
)

// The rows that each trade writes many of are varints and counted texts. Syncing
// costs by the page, and as JSON they would fill four times as many.

func appendText(row []byte, text string) []byte {
	return append(binary.AppendUvarint(row, uint64(len(text))), text...)
}

// unpacker reads a row. It panics at one that we did not write, so its users defer noteDamage.
type unpacker []byte

func noteDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the store is damaged: a row cannot be read: %v", cause)
	}
}

func (u *unpacker) take(n int) []byte {
	taken := (*u)[:n]
	*u = (*u)[n:]
	return taken
}

func (u *unpacker) byte() byte { return u.take(1)[0] }

func (u *unpacker) number() uint64 {
	value, n := binary.Uvarint(*u)
	u.take(n)
	return value
}

func (u *unpacker) text() string { return string(u.take(int(u.number()))) }

// codec writes the values that it is shown, or reads into them. So one walk over
// a type defines both directions. Writing never changes a value: others may be reading it.
type codec struct {
	row     unpacker
	reading bool
	parties []wire.PartyID // the first few, which later stand as their position
}

func number[T ~int | ~int64 | ~uint64](c *codec, values ...*T) {
	for _, value := range values {
		if c.reading {
			*value = T(c.row.number())
		} else {
			c.row = binary.AppendUvarint(c.row, uint64(*value))
		}
	}
}

func text[T ~string](c *codec, values ...*T) {
	for _, value := range values {
		if c.reading {
			*value = T(c.row.text())
		} else {
			c.row = appendText(c.row, string(*value))
		}
	}
}

func (c *codec) flag(values ...*bool) {
	for _, value := range values {
		var bit int
		if *value {
			bit = 1
		}
		if number(c, &bit); c.reading {
			*value = bit == 1
		}
	}
}

// fixed handles bytes whose length both sides know.
func (c *codec) fixed(value []byte) {
	if c.reading {
		copy(value, c.row.take(len(value)))
	} else {
		c.row = append(c.row, value...)
	}
}

func (c *codec) party(id *wire.PartyID) {
	const remembered = 8
	position := slices.Index(c.parties, *id) + 1
	switch number(c, &position); {
	case position == 0:
		if text(c, id); len(c.parties) < remembered {
			c.parties = append(c.parties, *id)
		}
	case c.reading:
		*id = c.parties[position-1]
	}
}

func sized[T any](c *codec, items *[]T) []T {
	count := len(*items)
	if number(c, &count); c.reading && count > 0 {
		if count > len(c.row) {
			panic("it counts more items than it has bytes")
		}
		*items = make([]T, count)
	}
	return *items
}

func list[T any](c *codec, items *[]T, each func(*T)) {
	for i := range sized(c, items) {
		each(&(*items)[i])
	}
}

func optional[T any](c *codec, value **T, walk func(*T)) {
	present := *value != nil
	if c.flag(&present); present && c.reading {
		*value = new(T)
	}
	if present {
		walk(*value)
	}
}
