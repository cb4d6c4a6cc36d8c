package main

import (
	"fmt"
	"log"
	"slices"
)

const growthFactor = 10

// step is one measured command of the growth table.
type step struct {
	command string
	usage
}

// growth compares the time per event at two sizes, with one run of each.
func (b *bench) growth() {
	var rows [][]string
	for _, w := range []struct {
		name    string
		large   int
		measure func(vessels int) []step
	}{
		{"Distinct", b.scaled(registerVessels), b.registerSteps},
		{"History", b.scaled(historyVessels * growthFactor), b.historySteps},
	} {
		// The small run comes second: on a Cassandra that is still warming up,
		// the other order would flatter the ratio.
		log.Printf("  %s, %s vessels and then a tenth of that", w.name, count(w.large))
		large := w.measure(w.large)
		small := w.measure(max(w.large/growthFactor, 1))
		for i := range large {
			rows = append(rows, growthRow(w.name, small[i], large[i]))
		}
	}
	printHeading("Growth", "One run of each command at each size, not a median. Process start is included, and weighs more on the small run.")
	printTable([]string{"Workload", "Command", "Events", "µs an event", "Ratio", "Peak RSS"}, rows)
}

func growthRow(workload string, small, large step) []string {
	slowdown := small.rate() / large.rate()
	return []string{
		workload, "`" + large.command + "`", count(small.events) + " → " + count(large.events),
		fmt.Sprintf("%.1f → %.1f", 1e6/small.rate(), 1e6/large.rate()), decimal(slowdown) + " ×",
		mebibytes(small.peak) + " → " + mebibytes(large.peak),
	}
}

func (b *bench) registerSteps(n int) (steps []step) {
	b.withRegister(n, func(s site, _ *fleet, load []step) {
		steps = slices.Concat(load, []step{{"verify", s.timed(n, "verify")}})
	})
	return steps
}

func (b *bench) historySteps(vessels int) (steps []step) {
	b.withHistory(vessels, func(s site, f *fleet) {
		s.withKeyspace(s.who, false, func(s site) {
			steps = append(steps, step{"replay", s.timed(f.events, "replay")})
			s.check(f)
		})
		steps = append(steps, step{"run", s.catchUp(f.events, shapes{}, nil)})
		s.check(f)
		steps = append(steps, step{"verify", s.timed(f.events, "verify")})
	})
	return steps
}
