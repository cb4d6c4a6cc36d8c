package fleet

import (
	"iter"
	"slices"
	"sort"

	"github.com/bits-and-blooms/bitset"
	"github.com/tidwall/btree"

	"github.com/vesselprojector/vessel-projector/projection"
)

// An order is an index that keeps every vessel sorted.
type order struct {
	fleet   *Fleet
	compare func(a, b uint32) int
	tree    *btree.BTreeG[uint32]
}

// newOrder returns an empty order. Vessels that compare equal are sorted by UUID, as in the tables.
func (f *Fleet) newOrder(compare func(a, b *record) int) *order {
	o := &order{fleet: f}
	o.compare = func(a, b uint32) int {
		if c := compare(&f.records[a], &f.records[b]); c != 0 {
			return c
		}
		return projection.CompareUUIDs(f.records[a].UUID, f.records[b].UUID)
	}
	less := func(a, b uint32) bool { return o.compare(a, b) < 0 }
	o.tree = btree.NewBTreeGOptions(less, btree.Options{Degree: 128, NoLocks: true})
	return o
}

func (o *order) Add(slot uint32)    { o.tree.Set(slot) }
func (o *order) Remove(slot uint32) { o.tree.Delete(slot) }

// from yields the vessels from the first one that is reached. As in [sort.Search], reached must be false for some
// first vessels and true for all the rest.
func (o *order) from(reached func(*record) bool) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		start := sort.Search(o.tree.Len(), func(i int) bool {
			slot, _ := o.tree.GetAt(i)
			return reached(&o.fleet.records[slot])
		})
		if first, found := o.tree.GetAt(start); found {
			o.tree.Ascend(first, yield)
		}
	}
}

// maxSorted is how many vessels can be sorted in about the time that it takes to walk through a whole order.
const maxSorted = 100

// page returns up to limit vessels of a set, in order, from an offset that must be within the set.
func (o *order) page(set *bitset.BitSet, offset, limit int) []uint32 {
	var page []uint32
	if set.Count() <= maxSorted {
		for slot := range set.EachSet() {
			page = append(page, uint32(slot))
		}
		slices.SortFunc(page, o.compare)
		return page[offset:min(offset+limit, len(page))]
	}
	words := set.Words()
	o.tree.Walk(func(slots []uint32) bool {
		// Counting a node's members takes no branches, so it is a quick way to pass the nodes before the offset.
		members := 0
		for _, slot := range slots {
			members += int(words[slot/64] >> (slot % 64) & 1)
		}
		if page == nil && members <= offset {
			offset -= members
			return true
		}
		for _, slot := range slots {
			if set.Test(uint(slot)) {
				page = append(page, slot)
			}
		}
		return len(page) < offset+limit
	})
	return page[offset:min(offset+limit, len(page))]
}
