package main

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/vesselprojector/vessel-projector/integration/harness"
)

const (
	burstsPerTurn = 10
	// Reading every row of a large burst would take a good part of its time.
	burstProbes = 50
)

var burstSizes = []int{10, 100, 1000}

// bursts times rounds of a chosen size, on a side that is running and idle.
func (b *bench) bursts() {
	repeats := b.scaled(burstsPerTurn)
	took := each(burstSizes, func(int) results { return results{} })
	for who := range inTurn(b.rounds, b.sides()) {
		b.withRunning(who, func(s site, p *harness.Process, f *fleet) {
			for i, size := range burstSizes {
				s.burst(p, f, size)
				for range repeats {
					took[i][who.name()] = append(took[i][who.name()], s.burst(p, f, size))
				}
			}
		})
	}

	printHeading("Rounds", "A burst of Created events to a running side, from its publishing until it can be read: "+
		"up to %d of its vessels, evenly spread and ending with the last, by the same bare CQL for every side. "+
		"Each turn has %d bursts of a size, after an unmeasured one. CPU is their mean, as the kernel counts it in steps of 10 ms.", burstProbes, repeats)
	var rows [][]string
	var ratios []figure
	for i, size := range burstSizes {
		for _, who := range b.sides() {
			r := took[i][who.name()]
			var sum usage
			for _, u := range r {
				sum.cpu, sum.cassandra = sum.cpu+u.cpu, sum.cassandra+u.cassandra
			}
			rows = append(rows, slices.Concat([]string{count(size), who.name(), duration(r.median(seconds)), count(r.median(usage.rate))}, cpuCells(series{sum}, 1000/float64(len(r)))))
		}
		ratios = append(ratios, b.ratios("Rate at "+count(size), took[i].rate)...)
	}
	printTable([]string{"Vessels", "Side", "Median", "Events/s", "Own CPU, ms", "Cassandra's CPU, ms"}, rows)
	printFigures(ratios...)
}

func (s site) burst(p *harness.Process, f *fleet, size int) usage {
	changes := slices.Collect(f.creations(size))
	var probes []vessel
	for i := size - 1; i >= 0; i -= max(1, size/burstProbes) {
		probes = append(probes, changes[i].after)
	}
	var waiting atomic.Int64
	clock, published := s.startClock(p.Pid()), time.Now()
	_, last := s.publish(slices.Values(changes))
	// Until the last is there, a poll of them all would only slow the side down.
	s.must(s.awaitRows(probes[:1], published, &waiting))
	s.must(s.awaitRows(probes[1:], published, &waiting))
	u := clock()
	p.Await(s.who.finished(s, last))
	u.events = size
	return u
}
