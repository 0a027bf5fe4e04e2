package badgerstore

import "encoding/binary"

// The rows that each trade writes many of are varints and counted texts: JSON would cost more than storing them.

func appendText(row []byte, text string) []byte {
	return append(binary.AppendUvarint(row, uint64(len(text))), text...)
}

// unpacker reads a row that Badger's checksums have vouched for.
type unpacker []byte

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
