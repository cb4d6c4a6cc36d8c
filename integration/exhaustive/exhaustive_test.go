// Package exhaustive searches every schedule of a small world, over the real
// [projection.Write]: one vessel, two writers and a zombie, and three replicas
// that are written and read by quorums.
//
// Any request may land late, twice, on some replicas or never, and any writer may
// stop for good at any point. Within [bounds], a writer may also time out and
// begin again, be killed and get its event again, or have its announcement lost.
// Departures do not expire, and no repair runs; the simulation has those.
//
//	go test ./integration/exhaustive -v -run Rule                    # the counterexamples
//	go test ./integration/exhaustive -v -run Every -bounds 2,2,2/2/1 # a larger world
package exhaustive

import (
	"flag"
	"fmt"
	"slices"
	"testing"
)

var (
	larger = flag.String("bounds", "", "attempts of A, B and the zombie / values of a clock / faults, such as 2,2,2/2/1")
	every  = flag.Bool("every", false, "search every choice of events, not only the usual scenarios")
)

// The short tests search the first of these worlds, and the others the last two.
var (
	tiny       = bounds{attempts: [writers]int8{2, 1, 1}, clocks: 2}
	restamping = bounds{attempts: [writers]int8{2, 2, 1}, clocks: 3}
	failing    = bounds{attempts: [writers]int8{2, 1, 1}, clocks: 3, faults: 1}
)

func chosenBounds(t *testing.T) []bounds {
	if *larger == "" && testing.Short() {
		return []bounds{tiny}
	}
	if *larger == "" {
		return []bounds{restamping, failing}
	}
	var b bounds
	_, err := fmt.Sscanf(*larger, "%d,%d,%d/%d/%d", &b.attempts[0], &b.attempts[1], &b.attempts[2], &b.clocks, &b.faults)
	if err != nil || slices.Min(b.attempts[:]) < 1 || slices.Max(b.attempts[:]) > maxAttempts {
		t.Fatalf("-bounds is %q; write it like 2,2,2/2/1, with 1 to %d attempts each", *larger, maxAttempts)
	}
	return []bounds{b}
}

func TestEveryScheduleKeepsThePromises(t *testing.T) {
	all := scenarios
	if *every {
		all = everyScenario()
	}
	for _, b := range chosenBounds(t) {
		states := 0
		for _, s := range all {
			r := newWorld(s, b, mistake{}).search()
			if r.breach != nil {
				t.Fatal(r.trace)
			}
			if r.complete == 0 {
				t.Errorf("%s: no schedule lets every writer settle, so the bounds are too tight", s)
			}
			states += r.states
		}
		t.Logf("%+v: %d states in %d scenarios", b, states, len(all))
	}
}

// The real steps keep every promise within these same bounds, so the mistake is the cause.
func TestEachRuleIsNeeded(t *testing.T) {
	if testing.Short() {
		t.Skip("is slow under the race detector")
	}
	for _, r := range rules {
		t.Run(r.rule, func(t *testing.T) {
			for _, b := range []bounds{tiny, failing, restamping} {
				for _, s := range scenarios {
					if found := newWorld(s, b, r.without).search(r.breaks); found.breach != nil {
						t.Log(found.trace)
						return
					}
				}
			}
			t.Error("without this rule, it still holds that", r.breaks)
		})
	}
}
