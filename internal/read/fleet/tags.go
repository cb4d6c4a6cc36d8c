package fleet

import (
	"hash/maphash"

	"github.com/RoaringBitmap/roaring/v2"
)

// A tag is a value that a read can filter by. Every vessel has the zero tag.
type tag struct{ field, value string }

var seed = maphash.MakeSeed()

// attributeTags returns two tags for an attribute, each from a byte of its hash. A set for each value would be costly,
// because many values belong to a single vessel. A few vessels have both tags by chance, so the caller must check.
func attributeTags(key, value string) []tag {
	hash := maphash.Comparable(seed, tag{key, value})
	return []tag{{"attribute 1", string([]byte{byte(hash)})}, {"attribute 2", string([]byte{byte(hash >> 8)})}}
}

// tagIndex keeps the set of vessels that have each tag.
type tagIndex struct {
	fleet *Fleet
	sets  map[tag]*roaring.Bitmap
}

func (x tagIndex) tagsAt(slot uint32) []tag {
	r := &x.fleet.records[slot]
	k := r.kind.Value()
	tags := []tag{{}, {"scope", k.scope}, {"category", k.category}, {"center", k.center}, {"port", r.port.Value()}}
	for key, value := range r.Attributes.All() {
		tags = append(tags, attributeTags(key, value)...)
	}
	return tags
}

func (x tagIndex) Add(slot uint32) {
	for _, t := range x.tagsAt(slot) {
		if x.sets[t] == nil {
			x.sets[t] = roaring.New()
		}
		x.sets[t].Add(slot)
	}
}

func (x tagIndex) Remove(slot uint32) {
	for _, t := range x.tagsAt(slot) {
		set := x.having(t)
		set.Remove(slot)
		if set.IsEmpty() {
			delete(x.sets, t)
		}
	}
}

// having returns the vessels that have a tag. A read must not change the set.
func (x tagIndex) having(t tag) *roaring.Bitmap {
	if set := x.sets[t]; set != nil {
		return set
	}
	return roaring.New()
}
