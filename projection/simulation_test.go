package projection

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

var seeds = flag.Uint64("seeds", 5000, "how many seeds the simulation runs")

// TestSimulation runs the product's decisions with racing writers, skewed
// clocks, crashes, and requests that land late or twice.
func TestSimulation(t *testing.T) {
	for seed := range *seeds {
		if err := simulate(seed); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

type simulation struct {
	*world
	rand  *rand.Rand
	clock int64
	todo  []Facts  // delivered again until a writer has finished with them
	late  []func() // requests still in the network
}

type writer struct {
	write Write
	work  []Facts
	skew  int64
	step  int
	plan  Plan
}

func simulate(seed uint64) error {
	s := &simulation{world: newWorld([]Indexing{Tables, Tables, Native}[seed%3]), rand: rand.New(rand.NewPCG(seed, 0)), clock: 100}
	for offset := range int64(2 + s.rand.IntN(8)) {
		s.todo = append(s.todo, randomFacts(s.rand.IntN, offset))
	}
	history := slices.Clone(s.todo)
	writers := make([]writer, 2+s.rand.IntN(3))
	for steps := 0; len(s.todo) > 0 || slices.ContainsFunc(writers, func(w writer) bool { return w.work != nil }); steps++ {
		if steps > 100_000 {
			return fmt.Errorf("no end after %d steps", steps)
		}
		s.clock += s.rand.Int64N(2)
		if i := s.rand.IntN(1 + 8*len(s.late)); i < len(s.late) {
			s.late[i]()
			s.late = slices.Delete(s.late, i, i+1)
		}
		s.step(&writers[s.rand.IntN(len(writers))], history)
		// verify relies on this at every moment, not only at the end.
		if len(s.pending) == 0 {
			if err := s.check(s.state); err != nil {
				return fmt.Errorf("with nothing pending: %w", err)
			}
		}
	}
	for _, request := range s.late {
		request()
	}
	if all := mergeAll(history...); s.state != all {
		return fmt.Errorf("the journal has %+v, not %+v", s.state, all)
	}
	return s.check(s.state)
}

func (s *simulation) step(w *writer, history []Facts) {
	if w.work == nil {
		if len(s.todo) > 0 {
			s.start(w, history)
		}
		return
	}
	request := func() {}
	switch plan := w.plan; w.step {
	case 0:
		announcement := s.begin(&w.write, s.clock+w.skew)
		request = func() { s.record(announcement) }
	case 1:
		var ok bool
		if w.plan, ok = s.decide(&w.write); !ok {
			w.step = -1
		}
	case 2:
		request = func() { s.project(plan) }
	case 3:
		request = func() { s.settle(plan) }
	}
	switch s.rand.IntN(20) {
	case 0, 1: // it crashes with the request on its way
		s.late = append(s.late, request)
		s.todo, w.work = append(s.todo, w.work...), nil
		return
	case 2: // it gives up on the request, and begins again
		s.late, w.step = append(s.late, request), 0
		return
	case 3: // it sends the request twice
		s.late = append(s.late, request)
	}
	request()
	if w.step++; w.step == 4 {
		w.work = nil
	}
}

// start gives a writer a round: some of what is to do, and perhaps a duplicate.
func (s *simulation) start(w *writer, history []Facts) {
	s.rand.Shuffle(len(s.todo), func(i, j int) { s.todo[i], s.todo[j] = s.todo[j], s.todo[i] })
	n := 1 + s.rand.IntN(min(2, len(s.todo)))
	*w = writer{work: slices.Clone(s.todo[:n]), skew: s.rand.Int64N(40) - 20}
	if s.todo = s.todo[n:]; s.rand.IntN(4) == 0 {
		w.work = append(w.work, history[s.rand.IntN(len(history))])
	}
	w.write = Write{Vessel: testVessel, Facts: mergeAll(w.work...), Rewrite: s.rand.IntN(8) == 0}
}
