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

// ownTypeOID stands for any type that a migration made. Their ids differ between databases, so
// Postgres checks the ids of built-in types alone.
const ownTypeOID = 1 << 31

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

// record appends an element of a composite type, field by field.
type record struct {
	to            []byte
	start, fields int
}

func beginRecord(to []byte) *record {
	return &record{to: append(to, make([]byte, 8)...), start: len(to)}
}

// end fills in the length and the number of fields.
func (r *record) end() []byte {
	binary.BigEndian.PutUint32(r.to[r.start:], uint32(len(r.to)-r.start-4))
	binary.BigEndian.PutUint32(r.to[r.start+4:], uint32(r.fields))
	return r.to
}

func (r *record) field(oid uint32) []byte {
	r.fields++
	return binary.BigEndian.AppendUint32(r.to, oid)
}

func (r *record) with(to []byte) *record { r.to = to; return r }

func (r *record) int8(n int64) *record   { return r.with(appendInt8(r.field(pgtype.Int8OID), n)) }
func (r *record) text(s string) *record  { return r.with(appendField(r.field(pgtype.TextOID), s)) }
func (r *record) bytea(b []byte) *record { return r.with(appendField(r.field(pgtype.ByteaOID), b)) }
func (r *record) json(b []byte) *record  { return r.with(appendField(r.field(pgtype.JSONOID), b)) }
func (r *record) uuid(id *pgtype.UUID) *record {
	return r.with(appendUUID(r.field(pgtype.UUIDOID), id))
}

func (r *record) int8OrNull(n int64) *record {
	if n == 0 {
		return r.with(appendNull(r.field(pgtype.Int8OID)))
	}
	return r.int8(n)
}

func (r *record) textOrNull(s string) *record {
	if s == "" {
		return r.with(appendNull(r.field(pgtype.TextOID)))
	}
	return r.text(s)
}
