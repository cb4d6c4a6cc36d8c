package slots

import "slices"

const (
	setPage      = 1 << 16
	setPageWords = setPage / 64
	// A page's list is as large as its bitmap at this many slots.
	maxListed = setPage / 16
)

// Set is a lasting set of slots, at two bytes each or less. A nil Set can be read.
type Set struct{ pages []setPart }

// setPart holds one page of slots, as a sorted list or else as a bitmap.
type setPart struct {
	list   []uint16
	bitmap *[setPageWords]uint64
}

// Add puts the slot in the set.
func (s *Set) Add(slot Slot) {
	for int(slot/setPage) >= len(s.pages) {
		s.pages = append(s.pages, setPart{})
	}
	p, low := &s.pages[slot/setPage], uint16(slot%setPage)
	if len(p.list) == maxListed {
		p.bitmap = new([setPageWords]uint64)
		p.fill(p.bitmap[:])
		p.list = nil
	}
	if p.bitmap != nil {
		Bits(p.bitmap[:]).Add(Slot(low))
		return
	}
	// A first load adds its slots in ascending order.
	at, found := len(p.list), false
	if at > 0 && p.list[at-1] >= low {
		at, found = slices.BinarySearch(p.list, low)
	}
	if !found {
		p.list = insert(p.list, at, low)
	}
}

// Remove takes the slot out of the set, if it is there.
func (s *Set) Remove(slot Slot) {
	if int(slot/setPage) >= len(s.pages) {
		return
	}
	p, low := &s.pages[slot/setPage], uint16(slot%setPage)
	if p.bitmap != nil {
		Bits(p.bitmap[:]).Remove(Slot(low))
	} else if at, found := slices.BinarySearch(p.list, low); found {
		p.list = remove(p.list, at)
	}
}

// AddTo adds the set's slots to b.
func (s *Set) AddTo(b Bits) {
	for i := 0; s != nil && i < len(s.pages); i++ {
		p, part := &s.pages[i], page(b, i)
		if p.bitmap != nil {
			part.Or(p.bitmap[:])
		} else {
			p.fill(part)
		}
	}
}

// Filter removes from b the slots that are not in the set.
func (s *Set) Filter(b Bits) {
	i := 0
	for ; s != nil && i < len(s.pages); i++ {
		p, part := &s.pages[i], page(b, i)
		if p.bitmap != nil {
			part.And(p.bitmap[:])
			continue
		}
		var bitmap [setPageWords]uint64
		p.fill(bitmap[:])
		part.And(bitmap[:])
	}
	clear(b[min(len(b), i*setPageWords):])
}

func (p *setPart) fill(b Bits) {
	for _, low := range p.list {
		b.Add(Slot(low))
	}
}

func page(b Bits, i int) Bits {
	return b[min(len(b), i*setPageWords):min(len(b), (i+1)*setPageWords)]
}

// insert is slices.Insert, but grows by an eighth where that would double.
func insert[T any](list []T, at int, value T) []T {
	if len(list) == cap(list) {
		list = refit(list)
	}
	list = list[:len(list)+1]
	copy(list[at+1:], list[at:])
	list[at] = value
	return list
}

// remove deletes one element, and frees the room of a list that has shrunk.
func remove[T any](list []T, at int) []T {
	list = slices.Delete(list, at, at+1)
	if cap(list) > len(list)+len(list)/4+8 {
		list = refit(list)
	}
	return list
}

func refit[T any](list []T) []T { return append(make([]T, 0, len(list)+len(list)/8+4), list...) }
