package slots

import (
	"iter"
	"math/bits"
	"sync"
)

// Bits is a set of slots with a bit for each, for the working sets of a read.
// Those that are combined must come from one [Scratch].
type Bits []uint64

// Has reports whether the slot is in the set.
func (b Bits) Has(s Slot) bool { return b[s/64]&(1<<(s%64)) != 0 }

// Add puts the slot in the set.
func (b Bits) Add(s Slot) { b[s/64] |= 1 << (s % 64) }

// Remove takes the slot out of the set.
func (b Bits) Remove(s Slot) { b[s/64] &^= 1 << (s % 64) }

// Len counts the slots.
func (b Bits) Len() int {
	n := 0
	for _, word := range b {
		n += bits.OnesCount64(word)
	}
	return n
}

// All yields the slots in ascending order. The caller may remove the one it has.
func (b Bits) All() iter.Seq[Slot] {
	return func(yield func(Slot) bool) {
		for i, word := range b {
			for ; word != 0; word &= word - 1 {
				if !yield(Slot(i*64 + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}

// index returns the place of the first slot that is in the set, or else len(list).
func (b Bits) index(list []Slot) int {
	for i, s := range list {
		if b.Has(s) {
			return i
		}
	}
	return len(list)
}

// Or adds the slots of other.
func (b Bits) Or(other Bits) {
	for i, word := range other[:len(b)] {
		b[i] |= word
	}
}

// And keeps only the slots of other.
func (b Bits) And(other Bits) {
	for i, word := range other[:len(b)] {
		b[i] &= word
	}
}

// AndNot removes the slots of other.
func (b Bits) AndNot(other Bits) {
	for i, word := range other[:len(b)] {
		b[i] &^= word
	}
}

// OrBoth adds the slots that are in both x and y.
func (b Bits) OrBoth(x, y Bits) {
	x, y = x[:len(b)], y[:len(b)]
	for i := range b {
		b[i] |= x[i] & y[i]
	}
}

// Scratch lends one read its working sets, so that reads leave little garbage.
type Scratch struct {
	words int
	sets  []Bits
	lent  int
}

var scratches = sync.Pool{New: func() any { return new(Scratch) }}

// NewScratch returns a lender of sets that hold the slots below n.
func NewScratch(n int) *Scratch {
	s := scratches.Get().(*Scratch)
	s.words, s.lent = (n+63)/64, 0
	return s
}

// Release takes back every set that was lent.
func (s *Scratch) Release() { scratches.Put(s) }

// Empty lends an empty set.
func (s *Scratch) Empty() Bits {
	b := s.lend()
	clear(b)
	return b
}

// Copy lends a copy of a set.
func (s *Scratch) Copy(of Bits) Bits {
	b := s.lend()
	copy(b, of)
	return b
}

func (s *Scratch) lend() Bits {
	if s.lent == len(s.sets) {
		s.sets = append(s.sets, nil)
	}
	if cap(s.sets[s.lent]) < s.words {
		s.sets[s.lent] = make(Bits, s.words+s.words/8)
	}
	s.lent++
	return s.sets[s.lent-1][:s.words]
}
