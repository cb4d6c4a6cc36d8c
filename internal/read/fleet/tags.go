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
func attributeTags(key, value string) [2]tag {
	hash := maphash.Comparable(seed, tag{key, value})
	return [2]tag{{"attribute 1", string([]byte{byte(hash)})}, {"attribute 2", string([]byte{byte(hash >> 8)})}}
}

// tagIndex keeps the set of vessels that have each tag.
type tagIndex struct {
	fleet *Fleet
	sets  map[tag]*roaring.Bitmap
}

// eachTag visits the tags of a vessel.
func (x tagIndex) eachTag(slot uint32, visit func(tag)) {
	r := &x.fleet.records[slot]
	k := r.kind.Value()
	fields := []tag{{}, {"scope", k.scope}, {"category", k.category}, {"center", k.center}, {"port", r.port.Value()}}
	for _, t := range fields {
		visit(t)
	}
	for key, value := range r.Attributes.All() {
		for _, t := range attributeTags(key, value) {
			visit(t)
		}
	}
}

func (x tagIndex) Add(slot uint32) {
	x.eachTag(slot, func(t tag) {
		if set := x.sets[t]; set != nil {
			set.Add(slot)
		} else {
			x.sets[t] = roaring.BitmapOf(slot)
		}
	})
}

func (x tagIndex) Remove(slot uint32) {
	x.eachTag(slot, func(t tag) {
		set := x.having(t)
		set.Remove(slot)
		if set.IsEmpty() {
			delete(x.sets, t)
		}
	})
}

// having returns the vessels that have a tag. A read must not change the set.
func (x tagIndex) having(t tag) *roaring.Bitmap {
	if set := x.sets[t]; set != nil {
		return set
	}
	return roaring.New()
}
