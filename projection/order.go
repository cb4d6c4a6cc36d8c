package projection

import (
	"bytes"
	"encoding/binary"

	"github.com/google/uuid"
)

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
