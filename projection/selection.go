package projection

import (
	"bytes"
	"cmp"
	"encoding/binary"

	"github.com/google/uuid"
)

// EndOfTime is a time in milliseconds after every departure. Its negative is before every departure.
const EndOfTime = 1 << 48

// Selection is the part of one partition that a list reads.
type Selection struct {
	Table Table
	Scope string
	Text  string // the folded fragment, category or port
	// Since and Until bound a departure, in milliseconds, both included.
	Since, Until int64
}

// Position is how far a selection has been read. It holds no scope, so that one
// position serves both of the scopes that a center reads.
type Position struct {
	Suffix string // Q3 on a name table
	At     int64  // Q5
	UUID   uuid.UUID
}

// Compare orders positions as the tables order their rows.
func (p Position) Compare(o Position) int {
	return cmp.Or(cmp.Compare(p.Suffix, o.Suffix), cmp.Compare(o.At, p.At), CompareUUIDs(p.UUID, o.UUID))
}

// Hit is a vessel, and where a selection found it.
type Hit struct {
	Position Position
	Vessel   Vessel
}

// Chunk is the next part of a selection. A chunk can have no hits and still
// have a Next, if every row in it was filtered out.
type Chunk struct {
	Hits []Hit
	Next *Position // read on after this; nil at the end
}

// Rank is a UUID rearranged so that bytes sort as Cassandra sorts UUIDs: by
// version, then version 1 by time and the others as written.
type Rank [16]byte

// RankOf returns the rank of id.
func RankOf(id uuid.UUID) Rank {
	high := binary.BigEndian.Uint64(id[:])
	version := high >> 12 & 0xf
	rest := high>>16<<12 | high&0xfff
	if version == 1 {
		rest = high&0xfff<<48 | high>>16&0xffff<<32 | high>>32
	}
	r := Rank(id)
	binary.BigEndian.PutUint64(r[:], version<<60|rest)
	return r
}

// UUID is the inverse of [RankOf]. Every rank has one.
func (r Rank) UUID() uuid.UUID {
	ranked := binary.BigEndian.Uint64(r[:])
	version, rest := ranked>>60, ranked&(1<<60-1)
	high := rest>>12<<16 | rest&0xfff
	if version == 1 {
		high = rest<<32 | rest>>32&0xffff<<16 | rest>>48
	}
	id := uuid.UUID(r)
	binary.BigEndian.PutUint64(id[:], high|version<<12)
	return id
}

// CompareUUIDs orders UUIDs as Cassandra does.
func CompareUUIDs(a, b uuid.UUID) int {
	x, y := RankOf(a), RankOf(b)
	return bytes.Compare(x[:], y[:])
}
