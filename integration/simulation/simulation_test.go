package simulation_test

import (
	"flag"
	"testing"

	"github.com/vesselprojector/vessel-projector/integration/simulation"
)

var (
	first = flag.Uint64("first", 0, "the first seed")
	seeds = flag.Uint64("seeds", 0, "how many seeds to run; by default 4,000, or 100 with -short")
)

func TestSimulation(t *testing.T) {
	count := *seeds
	switch {
	case count == 0 && testing.Short():
		count = 100
	case count == 0:
		count = 4000
	}
	simulation.Check(t, *first, count)
}
