package main

import (
	"iter"
	"slices"
)

const distinctVessels = 12_000

// wave is a backlog where merging saves nothing, since each event is another vessel's.
type wave struct {
	workload, title, about string
	changes                func(f *fleet, vessels int) iter.Seq[change]
	rows                   shapes
	sameNames              bool // it leaves the name index alone, which is slow to check
}

// waves each start from the tables that the one before leaves.
var waves = []wave{{
	workload: "distinct", title: "Distinct", about: "A Created event for each of %s vessels.",
	changes: (*fleet).creations, rows: shapes{docked: true},
}, {
	workload: "steady", title: "First departures", about: "A first departure for each of %s cargo vessels, by a newly started process.",
	changes: (*fleet).departures, rows: shapes{departed: true}, sameNames: true,
}, {
	workload: "later", title: "Later departures",
	about:   "A second departure for each of %s vessels. The peer does less: it leaves the first one's row in Q5's table.",
	changes: (*fleet).departures, rows: shapes{departed: true}, sameNames: true,
}, {
	workload: "renames", title: "Renames",
	about:   "A new name for each of %s vessels.",
	changes: (*fleet).renames, rows: shapes{departed: true},
}, {
	workload: "hides", title: "Hides",
	about:   "The public ones of %s vessels are hidden. The peer does less: it leaves their public rows behind, for every center to read.",
	changes: (*fleet).hides, rows: shapes{departed: true},
}}

// liveFleet times the chosen waves, and then verify on the tables that they leave.
func (b *bench) liveFleet() {
	needed := waves
	for len(needed) > 1 && !b.wants(needed[len(needed)-1].workload) {
		needed = needed[:len(needed)-1]
	}
	vessels := b.scaled(distinctVessels)
	took, verified := each(needed, func(wave) results { return results{} }), results{}
	for who := range inTurn(b.rounds, b.sides()) {
		if who == b.peer {
			b.withSite(who, false, func(s site) {
				f := newRacedFleet(b.seed)
				for i, w := range needed {
					took[i].add(limitSide, s.writeBare(w.changes(f, vessels)))
					s.checkVessels(f)
				}
			})
		}
		b.withSite(who, false, func(s site) {
			f := newRacedFleet(b.seed)
			for i, w := range needed {
				took[i].add(who.name(), s.backlog(w.rows, w.changes(f, vessels)))
				s.checkVessels(f)
				if !w.sameNames {
					s.checkNames(f)
				}
			}
			if who != b.peer && b.wants("verify") {
				verified.add(who.name(), s.timed(vessels, "verify"))
			}
		})
	}

	for i, w := range needed {
		if b.wants(w.workload) {
			printHeading(w.title, w.about, count(vessels))
			b.printRace(took[i])
		}
	}
	if b.wants("verify") {
		printHeading("Verify", "`verify` of %s vessels, on the tables that %s leaves.", count(vessels), needed[len(needed)-1].title)
		printTable([]string{"Side", "Time", "Own CPU, µs a vessel", "Cassandra's CPU, µs a vessel", "Peak RSS"}, each(b.products, func(p *product) []string {
			r := verified[p.label]
			return slices.Concat([]string{p.label, duration(r.median(seconds))}, cpuCells(r, 1e6/float64(vessels)), []string{mebibytes(r.peak())})
		}))
	}
}

// native is Distinct, with Cassandra keeping the name index and the table of Q4.
func (b *bench) native() {
	vessels, took := b.scaled(distinctVessels), results{}
	for who := range inTurn(b.rounds, b.sides()) {
		b.withSite(who, who != b.peer, func(s site) {
			f := newRacedFleet(b.seed)
			took.add(who.name(), s.backlog(shapes{docked: true}, f.creations(vessels)))
			s.check(f)
		})
	}
	printHeading("Distinct, native", "%s Created events, with `--indexing native`. "+
		"The peer does less: it keeps its plain tables, with no index and no view for Cassandra to update.", count(vessels))
	b.printRace(took)
}
