package cassandra

import (
	"slices"
	"testing"

	"github.com/google/uuid"
	"pgregory.net/rapid"

	"github.com/vesselprojector/vessel-projector/projection"
)

func holds(s slice, p projection.Position) bool {
	switch s := s.(type) {
	case timeSlice:
		return s.oldest <= p.At && p.At <= s.newest
	case suffixSlice:
		return s.from <= p.Suffix && p.Suffix < s.to
	case idSlice:
		return (s.value == nil || s.value == p.At || s.value == p.Suffix) &&
			projection.CompareUUIDs(uuid.UUID(rankedUUID(s.first)), p.UUID) <= 0 && projection.CompareUUIDs(p.UUID, uuid.UUID(rankedUUID(s.last))) <= 0
	}
	return false
}

// However tombstones cluster, splitting must come down to single rows and lose none.
func TestSplittingIsolatesAnyRow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		letter := rapid.OneOf(rapid.RuneFrom([]rune("am z`{\x00\ud7ff\ue000\U0010fffe")), rapid.Rune())
		p := projection.Position{
			Suffix: rapid.StringOfN(letter, 0, projection.SuffixLength, -1).Draw(t, "suffix"),
			At:     rapid.Int64().Draw(t, "at"),
			UUID:   uuid.UUID(rapid.SliceOfN(rapid.Byte(), 16, 16).Draw(t, "id")),
		}
		for _, table := range []projection.Table{projection.Vessels, projection.ByName, projection.ByDeparturePort} {
			s := wholeSlice(vesselTables[projection.Tables][table])
			for depth := 0; s.split() != nil; depth++ {
				holding := slices.DeleteFunc(s.split(), func(part slice) bool { return !holds(part, p) })
				if len(holding) != 1 || depth > 500 {
					t.Fatalf("%s: at depth %d, %d parts of %+v hold the row", table, depth, len(holding), s)
				}
				s = holding[0]
			}
		}
	})
}
