package search

import (
	"sync"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/bits-and-blooms/bitset"
)

// Scratch lends one read the sets of slots that it works with.
//
// Indexes keep compressed sets, which are small. A read unpacks them into plain bitsets, which are quicker to combine.
// The bitsets are reused, because a search needs dozens of them, and allocating so much would slow it down.
type Scratch struct {
	slots uint
	sets  []*bitset.BitSet
	lent  int
}

var scratches = sync.Pool{New: func() any { return new(Scratch) }}

// NewScratch returns a lender of sets that can hold the slots below n.
func NewScratch(n int) *Scratch {
	s := scratches.Get().(*Scratch)
	slots := uint(n/4096+1) * 4096 // rounded up, so that the sets still fit when the fleet has grown a little
	if s.slots != slots {
		return &Scratch{slots: slots}
	}
	s.lent = 0
	return s
}

// Release takes back every set that was lent.
func (s *Scratch) Release() { scratches.Put(s) }

// Empty lends an empty set.
func (s *Scratch) Empty() *bitset.BitSet {
	if s.lent == len(s.sets) {
		s.sets = append(s.sets, bitset.New(s.slots))
	}
	s.lent++
	set := s.sets[s.lent-1]
	clear(set.Words())
	return set
}

// Copy lends a copy of a set.
func (s *Scratch) Copy(of *bitset.BitSet) *bitset.BitSet {
	set := s.Empty()
	copy(set.Words(), of.Words())
	return set
}

// Unpack lends a copy of a compressed set.
func (s *Scratch) Unpack(of *roaring.Bitmap) *bitset.BitSet {
	set := s.Empty()
	of.WriteDenseTo(set.Words())
	return set
}

// Keep removes from a set the slots that are not in other.
func (s *Scratch) Keep(set *bitset.BitSet, other *roaring.Bitmap) {
	set.InPlaceIntersection(s.Unpack(other))
	s.lent-- // the unpacked copy can be lent again at once
}
