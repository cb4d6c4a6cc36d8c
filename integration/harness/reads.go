package harness

import (
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/integration/model"
	"github.com/vesselprojector/vessel-projector/query"
)

// DeadLetter is a line of dead-letters list.
type DeadLetter struct {
	Partition int32
	Offset    int64
	Reason    string
	Subject   string
}

// Finding is a line of verify.
type Finding struct {
	Kind, Table, UUID string
	Exposes           bool
}

// Reader opens the keyspace as a service does, with a connection of its own.
func (s *Site) Reader() *query.DB {
	s.t.Helper()
	db, err := query.Open(s.t.Context(), query.Config{Hosts: s.Hosts, Keyspace: s.Keyspace})
	s.must(err)
	s.t.Cleanup(db.Close)
	return db
}

// Get runs query get for a center.
func (s *Site) Get(center string, vessel uuid.UUID) Result {
	s.t.Helper()
	return s.Run("query", "get", vessel.String(), "--center", center)
}

// DeadLetters runs dead-letters list.
func (s *Site) DeadLetters(flags ...string) []DeadLetter {
	s.t.Helper()
	return Lines[DeadLetter](s.OK(append([]string{"dead-letters", "list", "--output", "json"}, flags...)...))
}

// Query runs a query for a center, and returns its vessels in the model's order.
func (s *Site) Query(center string, args ...string) []uuid.UUID {
	s.t.Helper()
	type row struct{ UUID uuid.UUID }
	var found []uuid.UUID
	for _, r := range Lines[row](s.OK(slices.Concat([]string{"query"}, args, []string{"--center", center, "--output", "json"})...)) {
		found = append(found, r.UUID)
	}
	slices.SortFunc(found, func(a, b uuid.UUID) int { return slices.Compare(a[:], b[:]) })
	return found
}

// CheckReads demands the model's answer, which must not be empty, from each of
// the five reads: for the letter a, for cargo, and for the first of [Ports].
func (s *Site) CheckReads(center string) {
	s.t.Helper()
	visible := slices.DeleteFunc(s.Vessels(), func(v model.Vessel) bool { return !v.VisibleTo(center) })
	if len(visible) == 0 {
		s.t.Fatalf("seed %d: %s sees no vessel, so the check would prove nothing", s.Traffic.Seed, center)
	}
	first := visible[0].UUID
	for read, matches := range map[string]func(model.Vessel) bool{
		"list":                   func(model.Vessel) bool { return true },
		"get " + first.String():  func(v model.Vessel) bool { return v.UUID == first },
		"name a":                 func(v model.Vessel) bool { return strings.Contains(model.Fold(v.Name), "a") },
		"category cargo":         func(v model.Vessel) bool { return v.Category == "cargo" },
		"departures " + Ports[0]: func(v model.Vessel) bool { return v.Port == Ports[0] && time.Since(v.DepartedAt) < 20*time.Hour },
	} {
		var want []uuid.UUID
		for _, v := range visible {
			if matches(v) {
				want = append(want, v.UUID)
			}
		}
		if got := s.Query(center, strings.Fields(read)...); len(want) == 0 || !slices.Equal(got, want) {
			s.t.Errorf("seed %d: query %s gave %s %d vessels, not the model's %d", s.Traffic.Seed, read, center, len(got), len(want))
		}
	}
}
