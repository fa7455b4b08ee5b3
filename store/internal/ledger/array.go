package ledger

import (
	"encoding/binary"

	"github.com/jackc/pgx/v5/pgtype"
)

// arrays builds a statement's parameters, each an array in Postgres's binary format, in one
// buffer. pgx can do this too, but allocates for each element, and every decision waits on it.
type arrays struct {
	buffer []byte
	params [][]byte
}

// reset empties the parameters for another statement, and keeps the buffer unless it is unusually large.
func (a *arrays) reset() {
	const mostKept = 1 << 20
	if cap(a.buffer) > mostKept {
		*a = arrays{}
	}
	a.buffer, a.params = a.buffer[:0], a.params[:0]
}

// add adds an array of n elements. element appends each with appendField or its kin below.
func (a *arrays) add(elementType uint32, n int, element func(to []byte, i int) []byte) {
	const dimensions, flags, lowerBound = 1, 0, 1
	start := len(a.buffer)
	for _, word := range [...]uint32{dimensions, flags, elementType, uint32(n), lowerBound} {
		a.buffer = binary.BigEndian.AppendUint32(a.buffer, word)
	}
	for i := range n {
		a.buffer = element(a.buffer, i)
	}
	a.params = append(a.params, a.buffer[start:])
}

func appendInt4(to []byte, n int) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(to, 4), uint32(n))
}

func appendInt8(to []byte, n int64) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(to, 8), uint64(n))
}

func appendUUID(to []byte, id *pgtype.UUID) []byte {
	if !id.Valid {
		return appendNull(to)
	}
	return appendField(to, id.Bytes[:])
}

func appendNull(to []byte) []byte { return binary.BigEndian.AppendUint32(to, 0xffffffff) }
