package store

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/google/uuid"
)

// Keyspaces hold these numbers. If this fails, the write format needs a new number and a migration.
func TestBucketsArePinned(t *testing.T) {
	var got []int
	for _, name := range []string{"a", "b", "c", "d"} {
		got = append(got, Bucket(uuid.NewSHA1(uuid.NameSpaceURL, []byte(name))))
	}
	if want := []int{2, 8, 7, 28}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestIDsThatCountUpSpreadEvenly(t *testing.T) {
	const each = 100
	for at := 0; at <= 14; at += 2 {
		var counts [Buckets]int
		for i := range each * Buckets {
			var id uuid.UUID
			binary.BigEndian.PutUint16(id[at:], uint16(i))
			counts[Bucket(id)]++
		}
		if most := slices.Max(counts[:]); most > 2*each {
			t.Errorf("counting at byte %d puts %d in one bucket", at, most)
		}
	}
}
