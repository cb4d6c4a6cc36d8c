// Package slots holds compact containers for things that are numbered from 0.
// A thing's number is its slot.
//
// Each container takes a few bytes a slot, and changes in place, so it needs no
// compaction however long it is used. Any number of goroutines may read one, but
// the caller must keep them out while it makes a change.
package slots

import "sync"

// Slot is the number of a thing.
type Slot = uint32

const columnPage = 256

// Column holds a value for each slot. Unlike a slice, it grows without copying
// and with almost no room to spare.
type Column[T any] struct{ pages []*[columnPage]T }

// Get returns the value of a slot that has been set.
func (c *Column[T]) Get(s Slot) T { return c.pages[s/columnPage][s%columnPage] }

// Set gives the slot a value.
func (c *Column[T]) Set(s Slot, value T) {
	for int(s/columnPage) >= len(c.pages) {
		c.pages = append(c.pages, new([columnPage]T))
	}
	c.pages[s/columnPage][s%columnPage] = value
}

// Lazy holds an index that is built by the first read that needs it.
type Lazy[T any] struct {
	once  sync.Once
	value *T
}

// Get returns the index, calling build if there is none yet.
func (l *Lazy[T]) Get(build func() *T) *T {
	l.once.Do(func() { l.value = build() })
	return l.value
}

// Built returns the index, or nil if no read has needed it. It is for the
// writer: it must not run at the same time as Get.
func (l *Lazy[T]) Built() *T { return l.value }
