package fleet

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/read/search"
	"github.com/vesselprojector/vessel-projector/projection"
)

// shipyard makes seeded vessels.
type shipyard struct {
	*rand.Rand
	now time.Time
}

func newShipyard(seed uint64) shipyard {
	return shipyard{rand.New(rand.NewPCG(seed, 0)), time.Date(2026, 3, 1, 8, 0, 0, 0, time.UTC)}
}

func (y shipyard) pick(choices string) string {
	all := strings.Split(choices, "|")
	return all[y.IntN(len(all))]
}

const (
	someCenters    = "oslo|brest|cork"
	someCategories = "cargo|cargo|tug"
	somePorts      = "NOOSL|FRBES"
	someSyllables  = "MA|AN|NA|RI|BØ|STAR|Æ|ﾊﾞ|KO|LU|TE|VIK|SEN|GO| |-|7"
)

// numberedID gives UUIDs of several versions, which Cassandra orders in their own ways.
func numberedID(n int) uuid.UUID {
	id := uuid.NewSHA1(uuid.Nil, []byte(strconv.Itoa(n)))
	id[6] = id[6]&0x0f | []byte{0x10, 0x40, 0x50}[n%3]
	return id
}

func (y shipyard) vessel(n int) projection.Vessel {
	v := projection.Vessel{
		UUID:           numberedID(n),
		Name:           y.pick("A|N|SEA "),
		Category:       y.pick(someCategories),
		CreationCenter: y.pick(someCenters),
		Visibility:     events.Visibility(y.pick("all_centers|creation_center_only")),
	}
	for range 1 + y.IntN(6) {
		v.Name += y.pick(someSyllables)
	}
	v.Attributes = events.NewAttributes(map[string]string{"imo": strconv.Itoa(9_000_000 + n), "flag": y.pick("MT|NO")})
	if v.Category == projection.Cargo && y.IntN(4) > 0 {
		v.LastDeparturePort, v.LastDepartureTime = y.pick(somePorts), y.now.Add(-time.Duration(y.IntN(30))*time.Hour)
	}
	return v
}

// plainFleet answers by looking at every vessel.
type plainFleet map[uuid.UUID]projection.Vessel

// change makes the same few changes to both fleets.
func (y shipyard) change(f *Fleet, plain plainFleet, ids int) {
	var put []projection.Vessel
	for range y.IntN(40) {
		v := y.vessel(y.IntN(ids))
		if old, ok := plain[v.UUID]; ok && y.IntN(2) == 0 {
			old.Visibility = v.Visibility
			v = old
		}
		put, plain[v.UUID] = append(put, v), v
	}
	var gone []uuid.UUID
	for range y.IntN(8) {
		id := numberedID(y.IntN(ids))
		gone = append(gone, id)
		delete(plain, id)
	}
	f.Apply(put, gone)
}

func (plain plainFleet) hits(layout projection.Layout, sel projection.Selection, now time.Time) []projection.Hit {
	var hits []projection.Hit
	for _, v := range plain {
		at, ok := projection.Position{UUID: v.UUID}, v.Scope() == sel.Scope
		switch sel.Table {
		case projection.ByName:
			suffix, found := projection.Match(v.Name, sel.Text)
			ok = ok && found
			if layout.Indexing == projection.Tables {
				at.Suffix = suffix
			}
		case projection.ByCategory:
			ok = ok && v.Category == sel.Text
		case projection.ByDeparturePort:
			at.At = v.LastDepartureTime.UnixMilli()
			_, live := layout.TTL(v.LastDepartureTime, now)
			ok = live && v.LastDeparturePort == sel.Text && sel.Since <= at.At && at.At <= sel.Until
		}
		if ok {
			hits = append(hits, projection.Hit{Position: at, Vessel: v})
		}
	}
	slices.SortFunc(hits, func(a, b projection.Hit) int { return a.Position.Compare(b.Position) })
	return hits
}

func (y shipyard) selection() projection.Selection {
	scope := y.pick("_ALL|nowhere|" + someCenters)
	switch y.IntN(4) {
	case 0:
		return projection.Selection{Table: projection.Vessels, Scope: scope}
	case 1:
		return projection.Selection{Table: projection.ByCategory, Scope: scope, Text: y.pick("yacht|" + someCategories)}
	case 2:
		fragment := y.pick("a|n|a |sea mastar|ﾞ") + y.pick("|||"+someSyllables)
		return projection.Selection{Table: projection.ByName, Scope: scope, Text: projection.Fold(fragment)}
	}
	since := y.now.Add(-time.Duration(y.IntN(32)) * time.Hour)
	until := since.Add(time.Duration(y.IntN(32)) * time.Hour)
	return projection.Selection{Table: projection.ByDeparturePort, Text: y.pick("NLRTM|" + somePorts), Since: since.UnixMilli(), Until: until.UnixMilli()}
}

func TestFleetListsWhatItHolds(t *testing.T) {
	for seed, indexing := range []projection.Indexing{projection.Tables, projection.Native, projection.Memory} {
		layout := projection.Layout{Indexing: indexing, DepartureTTL: time.Duration(seed) * 10 * time.Hour}
		y, f, plain := newShipyard(uint64(seed)), NewFleet(layout), plainFleet{}
		for step := range 300 {
			sel, limit := y.selection(), 1+y.IntN(20)
			var got []projection.Hit
			for chunk := f.Select(sel, nil, limit, y.now); ; chunk = f.Select(sel, chunk.Next, limit, y.now) {
				got = append(got, chunk.Hits...)
				if len(chunk.Hits) > limit || chunk.Next == nil {
					break
				}
			}
			if want := plain.hits(layout, sel, y.now); !slices.Equal(got, want) {
				t.Fatalf("%s, step %d: %+v gives\n%v\nwant\n%v", indexing, step, sel, got, want)
			}
			y.change(f, plain, 500)
		}
		if all := slices.Collect(f.All()); len(all) != len(plain) || f.Len() != len(plain) {
			t.Fatalf("All yields %d and Len is %d, want %d", len(all), f.Len(), len(plain))
		}
		for n := range 500 {
			want, held := plain[numberedID(n)]
			if got, found := f.Get(numberedID(n)); got != want || found != held {
				t.Fatalf("Get gives %v, want %v", got, want)
			}
		}
	}
}

// A search must give what it would in a new fleet of only the vessels that pass its filters.
func TestFleetSearchesOnlyWhatPassesTheFilters(t *testing.T) {
	y, f, plain := newShipyard(4), NewFleet(projection.Layout{}), plainFleet{}
	found := 0
	for step := range 300 {
		q := Query{
			Center: y.pick("nowhere|" + someCenters), Unrestricted: y.IntN(4) == 0,
			Text:     y.pick("||a|ma|sea|star na|sae mastar|tug ama nko sea ma|" + strconv.Itoa(9_000_000+y.IntN(500))),
			Category: y.pick("|||" + someCategories), CreationCenter: y.pick("||||||" + someCenters), Port: y.pick("||||" + somePorts),
			Offset: y.IntN(2) * y.IntN(20), Limit: 1 + y.IntN(30),
		}
		flag := y.pick("|||MT|NO")
		if flag != "" {
			q.Attributes = map[string]string{"flag": flag}
		}
		passing := NewFleet(projection.Layout{})
		passing.Apply(slices.DeleteFunc(slices.Collect(maps.Values(plain)), func(v projection.Vessel) bool {
			passes := func(want, got string) bool { return cmp.Or(want, got) == got }
			visible := q.Unrestricted || v.Visibility == events.AllCenters || v.CreationCenter == q.Center
			return !visible || !passes(q.Category, v.Category) || !passes(q.CreationCenter, v.CreationCenter) ||
				!passes(q.Port, v.LastDeparturePort) || !passes(flag, v.Attributes.Get("flag"))
		}), nil)
		want, wantTotal := passing.Search(Query{Unrestricted: true, Text: q.Text, Offset: q.Offset, Limit: q.Limit})
		if got, total := f.Search(q); total != wantTotal || !slices.Equal(got, want) {
			t.Fatalf("step %d: %+v finds %d: %v\nwant %d: %v", step, q, total, got, wantTotal, want)
		}
		found += len(want)
		y.change(f, plain, 500)
	}
	if found < 1000 {
		t.Errorf("the searches found only %d vessels", found)
	}
}

func TestFleetTellsApartAttributesThatShareTheirTags(t *testing.T) {
	other := 0
	for attributeTags("flag", strconv.Itoa(other)) != attributeTags("flag", "MT") {
		other++
	}
	v, f := newShipyard(10).vessel(1), NewFleet(projection.Layout{})
	v.Attributes = events.NewAttributes(map[string]string{"flag": "MT"})
	f.Apply([]projection.Vessel{v}, nil)
	for flag, want := range map[string]int{"MT": 1, strconv.Itoa(other): 0} {
		q := Query{Unrestricted: true, Attributes: map[string]string{"flag": flag}, Limit: 1}
		if _, total := f.Search(q); total != want {
			t.Errorf("flag=%s finds %d vessels, want %d", flag, total, want)
		}
	}
}

// The fleet is large enough for its B-trees to have several levels, and for a rank to be walked and not sorted.
func TestFleetPagesASearchAtAnyOffset(t *testing.T) {
	const size = 3000
	y, f, plain := newShipyard(8), NewFleet(projection.Layout{}), plainFleet{}
	for range 200 {
		y.change(f, plain, size)
	}
	for range 40 {
		y.change(f, plain, size)
		text := y.pick("|a|ma|sea|star")
		all, total := f.Search(Query{Center: "oslo", Text: text, Limit: size})
		if len(all) != total || total <= maxSorted {
			t.Fatalf("%q finds %d vessels, and a total of %d", text, len(all), total)
		}
		if text == "" && !slices.IsSortedFunc(all, func(a, b Hit) int {
			x, y := search.Describe(a.UUID, a.Name, ""), search.Describe(b.UUID, b.Name, "")
			return cmp.Or(search.Alphabetically(&x, &y), projection.CompareUUIDs(a.UUID, b.UUID))
		}) {
			t.Fatalf("not in alphabetical order: %v", all)
		}
		offset, limit := y.IntN(total+10), 1+y.IntN(200)
		got, _ := f.Search(Query{Center: "oslo", Text: text, Offset: offset, Limit: limit})
		if want := all[min(offset, total):min(offset+limit, total)]; !slices.Equal(got, want) {
			t.Fatalf("%q from %d finds\n%v\nwant\n%v", text, offset, got, want)
		}
	}
}

// Sorting a few vessels must give the same order as walking through many.
func TestFleetOrdersFewVesselsAsItDoesMany(t *testing.T) {
	y, f, plain := newShipyard(9), NewFleet(projection.Layout{}), plainFleet{}
	for range 100 {
		y.change(f, plain, 2000)
	}
	for _, text := range []string{"", "a", "sea"} {
		many, _ := f.Search(Query{Unrestricted: true, Text: text, Limit: 2000})
		few, _ := f.Search(Query{Unrestricted: true, Text: text, CreationCenter: "cork", Port: "NOOSL", Limit: 2000})
		want := slices.DeleteFunc(many, func(v Hit) bool {
			return v.CreationCenter != "cork" || v.LastDeparturePort != "NOOSL"
		})
		if len(few) == 0 || !slices.Equal(few, want) {
			t.Errorf("%q finds\n%v\nwant\n%v", text, few, want)
		}
	}
}

// readEveryWay builds every index.
func (y shipyard) readEveryWay(f *Fleet) {
	for range 30 {
		f.Select(y.selection(), nil, 5, y.now)
	}
	f.Search(Query{Center: "oslo", Limit: 5})
	f.Search(Query{Center: "oslo", Text: "a", Attributes: map[string]string{"flag": "MT"}, Limit: 5})
}

func TestFleetIsReadWhileItChanges(t *testing.T) {
	f := NewFleet(projection.DefaultLayout())
	steady := newShipyard(5).vessel(1000)
	f.Apply([]projection.Vessel{steady}, nil)
	var all sync.WaitGroup
	all.Go(func() {
		y := newShipyard(6)
		for range 200 {
			y.change(f, plainFleet{}, 500)
		}
	})
	for seed := range uint64(2) {
		all.Go(func() {
			for y := newShipyard(seed); y.IntN(20) > 0; {
				y.readEveryWay(f)
				met := 0
				for v := range f.All() {
					if v == steady {
						f.Apply([]projection.Vessel{steady}, nil) // All holds no lock
						met++
					}
				}
				if got, _ := f.Search(Query{Unrestricted: true, Text: "9001000", Limit: 5}); met != 1 || !slices.Equal(got, []Hit{{steady, search.Identifier}}) {
					t.Errorf("a vessel that did not change was met %d times, and searching finds %v", met, got)
				}
			}
		})
	}
	all.Wait()
}

func TestFleetDoesNotGrowAsVesselsComeAndGo(t *testing.T) {
	const size = 5000
	y, f := newShipyard(7), NewFleet(projection.DefaultLayout())
	heapAfter := func(from, to int) int64 {
		for n := from; n < to; n++ {
			v := y.vessel(n)
			v.CreationCenter += strconv.Itoa(n / 100)
			f.Apply([]projection.Vessel{v}, []uuid.UUID{numberedID(max(0, n-size))})
		}
		y.readEveryWay(f)
		return liveHeap()
	}
	heapAfter(0, size)
	early, late := heapAfter(size, 3*size), heapAfter(3*size, 10*size)
	if grown := (late - early) / size; grown > 15 || f.Len() != size {
		t.Errorf("%d vessels, which grew by %d bytes each", f.Len(), grown)
	}
}
