package slots

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

// Each test makes seeded changes to a container and to a map, and compares them.

func TestSet(t *testing.T) {
	const n = 2*setPage + 100
	r := rand.New(rand.NewPCG(1, 0))
	var set Set
	want := map[Slot]bool{}
	for range 4 {
		for range 2 * maxListed {
			// The first page becomes a bitmap, and the second stays a list.
			s := Slot(r.IntN(setPage + setPage/8))
			if r.IntN(4) == 0 {
				set.Remove(s)
				delete(want, s)
			} else {
				set.Add(s)
				want[s] = true
			}
		}
		scratch := NewScratch(n)
		added, filtered := scratch.Empty(), scratch.Empty()
		for s := range Slot(n) {
			filtered.Add(s)
		}
		set.AddTo(added)
		set.Filter(filtered)
		if sorted := slices.Sorted(maps.Keys(want)); !slices.Equal(slices.Collect(added.All()), sorted) || !slices.Equal(added, filtered) {
			t.Fatalf("%d added and %d filtered, want %d", added.Len(), filtered.Len(), len(want))
		}
		scratch.Release()
	}
	if set.pages[0].bitmap == nil || set.pages[1].bitmap != nil {
		t.Error("the test did not reach both forms of a page")
	}
}

func TestOrder(t *testing.T) {
	const n = 8 * orderRun
	r := rand.New(rand.NewPCG(2, 0))
	order := NewOrder([]Slot{7, 3}, cmp.Compare[Slot])
	want := map[Slot]bool{3: true, 7: true}
	odd := slices.Repeat(Bits{0xaaaaaaaaaaaaaaaa}, n/64)
	// It grows until its runs split, and shrinks until they merge or are gone.
	for _, percent := range []int{90, 5, 0, 50} {
		for _, i := range r.Perm(n) {
			switch s, keep := Slot(i), r.IntN(100) < percent; {
			case keep && !want[s]:
				order.Add(s)
				want[s] = true
			case !keep && want[s]:
				order.Remove(s)
				delete(want, s)
			}
		}
		sorted := slices.Sorted(maps.Keys(want))
		from := Slot(r.IntN(n))
		at, _ := slices.BinarySearch(sorted, from)
		if got := slices.Collect(order.From(func(s Slot) bool { return s >= from })); !slices.Equal(got, sorted[at:]) {
			t.Fatalf("%d%%: %d from %d, want %d", percent, len(got), from, len(sorted)-at)
		}
		sorted = slices.DeleteFunc(sorted, func(s Slot) bool { return s%2 == 0 })
		skip, take := len(sorted)/2, len(sorted)/3
		if got := Pick(order, odd, skip, nil, take); !slices.Equal(got, sorted[skip:skip+take]) {
			t.Fatalf("%d%%: picked %v, want %v", percent, got, sorted[skip:skip+take])
		}
	}
}

func TestTableTextsAndLabels(t *testing.T) {
	const keys = 500
	r := rand.New(rand.NewPCG(3, 0))
	var table Table[int]
	var texts Texts
	var labels Labels
	want := map[int]string{}
	for i := range 20_000 {
		key := r.IntN(keys) + i/100 // old keys fall out of use
		s, found := table.Find(key)
		text, wanted := want[key]
		if found != wanted || found && (table.Key(s) != key || texts.Get(s) != text || labels.Get(s) != text) {
			t.Fatalf("step %d: key %d found %t at %d, want %t with %q", i, key, found, s, wanted, text)
		}
		if found {
			labels.Remove(s)
			table.Remove(s)
			delete(want, key)
			continue
		}
		s, want[key] = table.Add(key), strconv.Itoa(i/10)
		texts.Set(s, want[key])
		labels.Add(s, want[key])
	}
	if table.Len() != len(want) || table.End() > keys || len(labels.labels) > keys {
		t.Errorf("%d keys in %d slots with %d labels, want %d and the rest used again", table.Len(), table.End(), len(labels.labels), len(want))
	}
}
