package fleet

import (
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/projection"
)

const benchmarkVessels = 120_000

// realisticVessels have names of about 13 letters. As in a real register, some words recur in thousands of names, and
// most names also have a rare word.
func (y shipyard) realisticVessels(n int) []projection.Vessel {
	const (
		common = "ARCTIC|ATLANTIC|BALTIC|CAPE|CORAL|EAGLE|EXPRESS|FJORD|GLORY|GOLDEN|GRAND|HARMONY|ISLAND|LADY|" +
			"NORDIC|OCEAN|PACIFIC|PEARL|PIONEER|POLAR|ROYAL|SEA|SILVER|SPIRIT|STAR|TRADER|VICTORY|WAVE|WIND|BJØRN"
		syllables = "AL|AN|AR|BA|BEL|BO|BRI|CA|CHEN|COR|DA|DO|DRA|EL|FA|FEN|FU|GA|GRO|HA|HONG|IS|JA|JIN|KA|KO|KRI|" +
			"LA|LEN|LI|LU|MA|MAR|MI|MO|NA|NO|OR|PA|PE|QUI|RA|REN|ROS|SA|SEN|SHI|STA|TA|TO|UL|VA|VI|WEN|XI|YU|ZA"
		endings = "A|BERG|BORG|DAL|IA|INA|IS|LAND|NE|O|ON|OS|SUND|US|VIK|ØY"
	)
	vessels := make([]projection.Vessel, n)
	for i := range vessels {
		v := y.vessel(i)
		rare := y.pick(syllables) + y.pick(syllables) + y.pick("||"+y.pick(syllables)) + y.pick(endings)
		number := y.pick("II|III|IV|2|7|12|NO.3|58")
		word := y.pick(common)
		v.Name = []string{word + " " + rare, word + " " + rare, rare + " " + word, rare, rare + " " + number}[y.IntN(5)]
		v.Attributes = events.NewAttributes(map[string]string{"imo": strconv.Itoa(9_000_000 + i)})
		if y.IntN(5) > 1 {
			v.Visibility = events.AllCenters
		}
		vessels[i] = v
	}
	return vessels
}

// A workload is one kind of call. It takes its text, center and so on from a vessel of the fleet.
type workload struct {
	name string
	call func(f *Fleet, like *projection.Vessel) any
}

func searchFor(name string, text func(name []rune) string) workload {
	return workload{"Search/" + name, func(f *Fleet, like *projection.Vessel) any {
		vessels, total := f.Search(Query{Center: like.CreationCenter, Text: text([]rune(like.Name)), Limit: 10})
		return []any{vessels, total}
	}}
}

// pageOf reads the first page of both of a center's scopes, as package query does.
func pageOf(name string, table projection.Table, text func(like *projection.Vessel) string) workload {
	now := newShipyard(0).now
	return workload{"Page/" + name, func(f *Fleet, like *projection.Vessel) any {
		sel := projection.Selection{Table: table, Scope: events.PublicScope, Text: text(like), Until: projection.EndOfTime}
		public := f.Select(sel, nil, 50, now)
		sel.Scope = like.CreationCenter
		return [][]projection.Hit{public.Hits, f.Select(sel, nil, 50, now).Hits}
	}}
}

func lastLetters(n int) func(*projection.Vessel) string {
	return func(like *projection.Vessel) string {
		name := []rune(like.Name)
		return projection.Fold(string(name[max(0, len(name)-n):]))
	}
}

var reads = []workload{
	searchFor("whole", func(name []rune) string { return string(name) }),
	searchFor("mistyped", func(name []rune) string { return string(name[:2]) + "E" + string(name[3:]) }),
	searchFor("prefixed", func(name []rune) string { return "M/V " + string(name) }),
	searchFor("unfinished", func(name []rune) string { return string(name[:len(name)-2]) }),
	searchFor("with more", func(name []rune) string { return "CCGS " + string(name) }),
	searchFor("4 letters", func(name []rune) string { return string(name[:4]) }),
	searchFor("2 letters", func(name []rune) string { return string(name[:2]) }),
	searchFor("1 letter", func(name []rune) string { return string(name[:1]) }),
	{"Search/identifier", func(f *Fleet, like *projection.Vessel) any {
		vessels, _ := f.Search(Query{Center: like.CreationCenter, Text: like.Attributes.Get("imo"), Limit: 10})
		return vessels
	}},
	{"Search/attribute", func(f *Fleet, like *projection.Vessel) any {
		vessels, _ := f.Search(Query{Center: like.CreationCenter, Attributes: like.Attributes.Map(), Limit: 10})
		return vessels
	}},
	{"Search/far page", func(f *Fleet, like *projection.Vessel) any {
		q := Query{Center: like.CreationCenter, Category: like.Category, Offset: 100 * int(like.UUID[0]), Limit: 50}
		vessels, _ := f.Search(q)
		return vessels
	}},
	pageOf("Q1", projection.Vessels, func(*projection.Vessel) string { return "" }),
	pageOf("Q3, 5 letters", projection.ByName, lastLetters(5)),
	pageOf("Q3, 2 letters", projection.ByName, lastLetters(2)),
	pageOf("Q4", projection.ByCategory, func(like *projection.Vessel) string { return like.Category }),
	pageOf("Q5", projection.ByDeparturePort, func(*projection.Vessel) string { return "NOOSL" }),
	{"Get", func(f *Fleet, like *projection.Vessel) any {
		_, found := f.Get(like.UUID)
		return found
	}},
}

func update(name string, change func(*projection.Vessel)) workload {
	return workload{"Update/" + name, func(f *Fleet, v *projection.Vessel) any {
		change(v)
		f.Apply([]projection.Vessel{*v}, nil)
		return nil
	}}
}

var updates = []workload{
	update("departure", func(v *projection.Vessel) {
		v.LastDeparturePort, v.LastDepartureTime = "NOOSL", time.Now()
	}),
	update("name", func(v *projection.Vessel) {
		name := []rune(v.Name)
		v.Name = string(name[1:]) + string(name[:1])
	}),
}

// indexedFleet returns a fleet that has built all its indexes.
func indexedFleet(layout projection.Layout, vessels []projection.Vessel) *Fleet {
	f := NewFleet(layout)
	f.Apply(vessels, nil)
	for _, w := range reads {
		w.call(f, &vessels[0])
	}
	return f
}

func liveHeap() int64 {
	runtime.GC()
	runtime.GC() // the second empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func BenchmarkFleet(b *testing.B) {
	vessels := newShipyard(1).realisticVessels(benchmarkVessels)
	b.Run("Load", func(b *testing.B) {
		before := liveHeap()
		var f *Fleet
		for b.Loop() {
			f = indexedFleet(projection.DefaultLayout(), vessels)
		}
		b.ReportMetric(float64(liveHeap()-before)/float64(f.Len()), "bytes/vessel")
		b.ReportMetric(float64(f.Bytes())/float64(f.Len()), "estimated-bytes/vessel")
		runtime.KeepAlive(f)
	})
	b.Run("FirstSearch", func(b *testing.B) {
		for b.Loop() {
			f := NewFleet(projection.DefaultLayout())
			f.Apply(vessels, nil)
			reads[0].call(f, &vessels[0])
		}
	})
	f := indexedFleet(projection.DefaultLayout(), vessels)
	for _, w := range slices.Concat(reads, updates) {
		b.Run(w.name, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				w.call(f, &vessels[i*7919%len(vessels)])
			}
		})
	}
}

// BenchmarkRepetitiveNames measures how long the worst names and texts hold the read lock. No index can rule out a name.
func BenchmarkRepetitiveNames(b *testing.B) {
	long := func(piece, end string) string {
		return strings.Repeat(piece, (100-len(end))/len([]rune(piece))) + end
	}
	const stairs = "A AA AAA AAAA AAAAA AAAAAA AAAAAAA AAAAAAAA AAAAAAAAA AAAAAAAAAA AAAAAAAAAAA"
	for _, c := range []struct{ kind, name, text string }{
		{"one word", long("A", ""), long("A", "")[:50]},
		{"one word, mistyped", long("A", ""), long("A", "BB")},
		{"many words typed", long("A", ""), long("A ", "")},
		{"different words typed", long("A", ""), stairs},
		{"many words, mistyped", long("A ", ""), long("A", "")[:25] + "BB"},
		{"numerals", long("I ", "1"), "MV " + long("I ", "")[:40] + "1 1"},
		{"zeros", long("0", ""), long("0 ", "")},
		{"spelled out", long("Ø", ""), long("Ø ", "")},
		{"ligatures", long("ﷺ", ""), long("ﷺ", "")},
	} {
		b.Run(c.kind, func(b *testing.B) {
			vessels := newShipyard(1).realisticVessels(12_000)
			for i := range vessels {
				vessels[i].Name = c.name
			}
			f, q := NewFleet(projection.DefaultLayout()), Query{Unrestricted: true, Text: c.text, Limit: 10}
			f.Apply(vessels, nil)
			f.Search(q)
			for b.Loop() {
				f.Search(q)
			}
		})
	}
}
