package main

import (
	"iter"
	"log"
	"strconv"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
)

// maxAge is that of the cached reads.
const maxAge = time.Second

// replica measures search and the reads from memory.
func (b *bench) replica() {
	b.withNumberedFleet(b.scaled(registerVessels), func(s site, f *fleet) {
		s.searches(f)
		s.withTables(func(tables site) { s.cachedReads(f, tables) })
		s.firstLoad(f)
		s.readsDuringChanges(f)
	})
}

// withNumberedFleet lends use a site with --indexing memory that holds n vessels
// of all categories, each with an IMO number. A tenth of them have departed.
func (b *bench) withNumberedFleet(n int, use func(site, *fleet)) {
	log.Printf("  loading %s vessels", count(n))
	b.withSite(b.products[0], false, func(s site) {
		f := newFleet(b.seed)
		s.publish(f.numbered(n))
		s.backlog(shapes{}, f.departures(n/10))
		use(s, f)
		s.check(f)
	})
}

// imoNumber is that of the fleet's ith vessel.
func imoNumber(i int) string { return strconv.Itoa(5_000_000 + i) }

func (f *fleet) numbered(n int) iter.Seq[change] {
	return times(n, func(i int) change {
		f.create(pick(f.rand, categories))
		return f.renameNumbered(i)
	})
}

func (f *fleet) renameNumbered(i int) change {
	v := &f.vessels[i]
	v.Name = registerName(f.rand)
	created := v.created()
	created.Attributes = events.NewAttributes(map[string]string{"imo": imoNumber(i)})
	return f.emit(*v, created)
}

func milliseconds(ms float64) string { return strconv.FormatFloat(ms, 'f', 4, 64) }
