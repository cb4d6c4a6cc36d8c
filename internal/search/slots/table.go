package slots

import (
	"hash/maphash"
	"iter"
)

// Table gives each key a slot, and gives the slots of removed keys out again.
// Beside the keys it takes about a quarter of what a map would.
type Table[K comparable] struct {
	keys   Column[K]
	used   Bits
	unused []Slot
	end    int
	seed   maphash.Seed
	cells  []uint32 // a slot plus 1, or 0; by hash, with linear probing
}

// Len counts the keys.
func (t *Table[K]) Len() int { return t.end - len(t.unused) }

// End is above every slot that has been given out.
func (t *Table[K]) End() int { return t.end }

// Key returns the key that has the slot.
func (t *Table[K]) Key(s Slot) K { return t.keys.Get(s) }

// Used is the slots that have a key. The caller must not change it.
func (t *Table[K]) Used() Bits { return t.used }

// All yields the slots that have a key, in ascending order.
func (t *Table[K]) All() iter.Seq[Slot] { return t.used.All() }

func (t *Table[K]) home(key K) int {
	return int(maphash.Comparable(t.seed, key) >> 32 * uint64(len(t.cells)) >> 32)
}

func (t *Table[K]) next(cell int) int {
	if cell+1 == len(t.cells) {
		return 0
	}
	return cell + 1
}

// cell returns the cell that has the key, or the empty one where it belongs.
func (t *Table[K]) cell(key K) int {
	i := t.home(key)
	for t.cells[i] != 0 && t.keys.Get(t.cells[i]-1) != key {
		i = t.next(i)
	}
	return i
}

// Find returns the key's slot.
func (t *Table[K]) Find(key K) (Slot, bool) {
	if len(t.cells) == 0 {
		return 0, false
	}
	cell := t.cells[t.cell(key)]
	return cell - 1, cell != 0
}

// Add gives a slot to a key that has none.
func (t *Table[K]) Add(key K) Slot {
	if 4*t.Len() >= 3*len(t.cells) {
		t.grow()
	}
	s := Slot(t.end)
	if last := len(t.unused) - 1; last >= 0 {
		s, t.unused = t.unused[last], t.unused[:last]
	} else {
		t.end++
	}
	if int(s/64) == len(t.used) {
		t.used = append(t.used, 0)
	}
	t.used.Add(s)
	t.keys.Set(s, key)
	t.cells[t.cell(key)] = s + 1
	return s
}

func (t *Table[K]) grow() {
	t.seed, t.cells = maphash.MakeSeed(), make([]uint32, 2*t.Len()+16)
	for s := range t.All() {
		i := t.home(t.keys.Get(s))
		for t.cells[i] != 0 {
			i = t.next(i)
		}
		t.cells[i] = s + 1
	}
}

// Remove frees a slot that has a key.
func (t *Table[K]) Remove(s Slot) {
	hole := t.cell(t.keys.Get(s))
	t.cells[hole] = 0
	t.used.Remove(s)
	t.unused = append(t.unused, s)
	// A search stops at an empty cell, so the keys behind the hole are placed again.
	for i := t.next(hole); t.cells[i] != 0; i = t.next(i) {
		moved := t.cells[i]
		t.cells[i] = 0
		t.cells[t.cell(t.keys.Get(moved-1))] = moved
	}
}
