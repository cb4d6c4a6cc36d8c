package edit

import (
	"cmp"
	"maps"
	"slices"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Stats counts vessels.
type Stats struct {
	Vessels                            int
	Center, Visibility, Category, Port Tally
}

// NewStats returns the counts of no vessels. Both visibilities are always
// there, as a zero for either is worth seeing.
func NewStats() *Stats {
	return &Stats{
		Center: Tally{}, Category: Tally{}, Port: Tally{},
		Visibility: Tally{string(events.AllCenters): 0, string(events.CreationCenterOnly): 0},
	}
}

// Add counts a vessel, under a port only if it shows a departure.
func (s *Stats) Add(v projection.Vessel) {
	s.Vessels++
	s.Center[v.CreationCenter]++
	s.Visibility[string(v.Visibility)]++
	s.Category[v.Category]++
	if v.Departed() {
		s.Port[v.LastDeparturePort]++
	}
}

// Tally counts vessels by one of their values.
type Tally map[string]int

// Ranked returns the values, the commonest first.
func (t Tally) Ranked() []string {
	return slices.SortedFunc(maps.Keys(t), func(a, b string) int { return cmp.Or(cmp.Compare(t[b], t[a]), cmp.Compare(a, b)) })
}
