package slots

import (
	"cmp"
	"hash/maphash"
	"iter"
	"slices"
)

// Terms finds slots by the strings that they have, at eight bytes a string. It
// keeps only hashes, so the caller must check what it finds.
type Terms struct {
	of    func(Slot) []string
	seed  maphash.Seed
	order *Order[uint64] // half of a hash, then the slot
}

// NewTerms indexes the slots by what of returns for each.
func NewTerms(all iter.Seq[Slot], of func(Slot) []string) *Terms {
	t := &Terms{of: of, seed: maphash.MakeSeed()}
	var entries []uint64
	for s := range all {
		entries = append(entries, t.entries(s)...)
	}
	t.order = NewOrder(entries, cmp.Compare[uint64])
	return t
}

func (t *Terms) hash(term string) uint64 { return maphash.String(t.seed, term) << 32 }

func (t *Terms) entries(s Slot) []uint64 {
	var entries []uint64
	for _, term := range t.of(s) {
		if entry := t.hash(term) | uint64(s); !slices.Contains(entries, entry) {
			entries = append(entries, entry)
		}
	}
	return entries
}

// Add indexes a slot. A nil Terms ignores it.
func (t *Terms) Add(s Slot) {
	if t == nil {
		return
	}
	for _, entry := range t.entries(s) {
		t.order.Add(entry)
	}
}

// Remove forgets a slot, before its strings change. A nil Terms ignores it.
func (t *Terms) Remove(s Slot) {
	if t == nil {
		return
	}
	for _, entry := range t.entries(s) {
		t.order.Remove(entry)
	}
}

// Find yields the slots that have the term, and now and then another.
func (t *Terms) Find(term string) iter.Seq[Slot] {
	hash := t.hash(term)
	return func(yield func(Slot) bool) {
		for entry := range t.order.From(func(entry uint64) bool { return entry >= hash }) {
			if entry>>32 != hash>>32 || !yield(Slot(entry)) {
				return
			}
		}
	}
}
