//go:build long && linux

package long_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
	"github.com/vesselprojector/vessel-projector/integration/testbed"
)

const (
	firstVessels = 100_000
	allVessels   = 120_000
	allEvents    = 1_200_000
	hidden       = 110_000
)

// TestFullSize is one flow, since each step needs the data of the one before.
func TestFullSize(t *testing.T) {
	servers := harness.StartLocal(t, testbed.Options{Heap: "3g"})
	s := servers.Site(t).Create(12)
	fleet := make([]model.Event, allVessels)
	for i := range fleet {
		fleet[i] = s.Traffic.Event(model.Created, s.Traffic.NewVessel())
		fleet[i].Category, fleet[i].Center, fleet[i].Visibility = "cargo", "oslo", model.Public
	}

	send(s, fleet[:firstVessels])
	started := time.Now()
	projector := s.Project()
	memory := watchMemory(t, projector)
	s.CatchUp()
	took := time.Since(started)
	projector.Terminate()
	t.Logf("run: %d Created in %s (%.0f a second), %d MiB", firstVessels, took.Round(time.Second), firstVessels/took.Seconds(), memory(256))

	// Half of the vessels never depart: their nulls are the tombstones that reads must stand.
	history := slices.Clone(fleet[firstVessels:])
	for i := range allEvents - allVessels {
		created := fleet[i%allVessels]
		event := s.Traffic.After(created, model.VisibilityChanged)
		event.Visibility = model.Public
		if i%2 == 0 {
			event = s.Traffic.After(created, model.Departed)
		}
		history = append(history, event)
	}
	send(s, history)

	rebuilt := s.Sibling()
	rebuilt.Migrate()
	for _, command := range []string{"replay", "verify"} {
		p := rebuilt.Start(command)
		memory := watchMemory(t, p)
		took := p.Wait().Exits(0).Took
		t.Logf("%s: %d vessels and %d events in %s, %d MiB", command, allVessels, allEvents, took.Round(time.Second), memory(512))
	}
	rebuilt.Check()

	slices.SortFunc(fleet, func(a, b model.Event) int { return slices.Compare(a.Vessel[:], b.Vessel[:]) })
	wantListed(t, rebuilt, "le-havre", fleet)
	rebuilt.OK("query", "name", "maersk", "--center", "le-havre")
	rebuilt.OK("query", "departures", "NOOSL", "--center", "le-havre")
	wantNoWarning(t, servers, "tombstone cells", "exceeding specified threshold", "Unlogged batch covering")

	// Neighbours in UUID order make one run of more tombstones than a read may cross.
	const keptAtEachEnd = (allVessels - hidden) / 2
	var hides []model.Event
	for _, created := range fleet[keptAtEachEnd:][:hidden] {
		hide := s.Traffic.Hide(created)
		hide.Time = hide.Time.Add(time.Minute)
		hides = append(hides, hide)
	}
	send(s, hides)
	rebuilt.Project()
	rebuilt.CatchUp()
	wantListed(t, rebuilt, "le-havre", slices.Concat(fleet[:keptAtEachEnd], fleet[keptAtEachEnd+hidden:]))
	wantListed(t, rebuilt, "oslo", fleet)
	rebuilt.CheckReads("le-havre")
	rebuilt.OK("verify")
	wantNoWarning(t, servers, "exceeding specified threshold", "Unlogged batch covering")
}

func send(s *harness.Site, events []model.Event) {
	for part := range slices.Chunk(events, 10_000) {
		s.Topic.Send(part...)
	}
}

// wantListed demands exactly those vessels from Q1 and from Q4.
func wantListed(t *testing.T, s *harness.Site, center string, want []model.Event) {
	t.Helper()
	type row struct{ UUID uuid.UUID }
	for _, read := range [][]string{{"query", "list"}, {"query", "category", "cargo"}} {
		result := s.OK(append(read, "--center", center, "--output", "json")...)
		got := harness.Lines[row](result)
		if !slices.EqualFunc(got, want, func(r row, e model.Event) bool { return r.UUID == e.Vessel }) {
			t.Errorf("%s for %s: got %d vessels, want these %d in order", read, center, len(got), len(want))
		}
		t.Logf("%s for %s: %d vessels in %s", read, center, len(got), result.Took.Round(time.Millisecond))
	}
}

func wantNoWarning(t *testing.T, servers *harness.Servers, warnings ...string) {
	t.Helper()
	log, err := os.ReadFile(servers.Local.Cassandra[0].LogPath())
	if err != nil {
		t.Fatal(err)
	}
	for _, warning := range warnings {
		for line := range strings.Lines(string(log)) {
			if strings.Contains(line, warning) {
				t.Errorf("Cassandra warned %d times, first: %s", strings.Count(string(log), warning), line)
				break
			}
		}
	}
}
