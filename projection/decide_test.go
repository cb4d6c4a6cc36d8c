package projection

import (
	"slices"
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
)

// A writer that projects another's facts must first record them as its own,
// because that other announcement can vanish without anyone else having read it.
func TestAdoptedFactsOutliveTheirEntry(t *testing.T) {
	w := newWorld(Tables)
	first, rename := at(1, 0, 0, created("Ada", events.AllCenters)), at(2, 0, 1, created("Zoe", events.AllCenters))
	revealed, hidden := at(4, 1, 0, reveal), at(3, 2, 0, hide)

	slow := w.plan(&Write{Vessel: testVessel, Facts: hidden}, 15)
	w.record(w.begin(&Write{Vessel: testVessel, Facts: first}, 10))    // and crashes
	w.project(w.plan(&Write{Vessel: testVessel, Facts: revealed}, 20)) // writes Ada's rows, and crashes
	w.project(slow)
	w.settle(slow) // clears the announcement at 10, which it never saw
	if err := w.check(mergeAll(first, revealed, hidden)); err != nil {
		t.Fatalf("the script no longer leaves Ada's rows in place: %v", err)
	}

	// Delivered again, Ada is merged away in memory and never reaches the journal.
	w.write(mergeAll(first, rename, revealed), 40)
	if err := w.check(mergeAll(rename, revealed, hidden)); err != nil {
		t.Error(err)
	}
}

func TestContendedDeletesShadowALateBatch(t *testing.T) {
	w := newWorld(Tables)
	public := mergeAll(at(1, 0, 0, created("Ada", events.AllCenters)),
		at(1, 0, 1, events.DepartureRecorded{Port: "NOOSL", DepartedAt: time.Unix(1, 0)}))
	late := w.plan(&Write{Vessel: testVessel, Facts: public}, 10)

	all := mergeAll(public, at(2, 0, 2, hide), at(2, 0, 3, events.DepartureRecorded{Port: "FRBES", DepartedAt: time.Unix(2, 0)}))
	w.write(all, 20)
	w.project(late)
	w.settle(late)
	if err := w.check(all); err != nil {
		t.Error(err)
	}
}

func TestAloneAWriterTouchesOnlyWhatChanges(t *testing.T) {
	w := newWorld(Tables)
	for i, step := range []struct {
		name          string
		data          events.Data
		puts, deletes int
	}{
		{"a new vessel", created("Ada", events.AllCenters), 6, 0},
		{"a reveal of a public vessel", reveal, 0, 0},
		{"a departure", events.DepartureRecorded{Port: "NOOSL", DepartedAt: time.Unix(1, 0)}, 4, 0},
		{"the next departure", events.DepartureRecorded{Port: "FRBES", DepartedAt: time.Unix(2, 0)}, 4, 1},
		{"a rename that keeps its suffixes", created("Nada", events.AllCenters), 5, 0},
		{"a hide", hide, 8, 6},
		{"a deletion", events.Deleted{}, 0, 8},
	} {
		p := w.write(at(i+1, 0, int64(i), step.data), int64(i+1))
		if len(p.Puts) != step.puts || len(p.Deletes) != step.deletes {
			t.Errorf("%s: %d puts and %d deletes, want %d and %d", step.name, len(p.Puts), len(p.Deletes), step.puts, step.deletes)
		}
	}
}

func TestRepairOutranksWhatItFound(t *testing.T) {
	w := newWorld(Tables)
	facts := at(1, 0, 0, created("Ada", events.CreationCenterOnly))
	w.write(facts, 10)
	stray := Key{Table: Vessels, Scope: events.PublicScope}
	w.rows[stray] = stamped{stamp: 500}
	w.deleted[Key{Table: ByUUID}] = 400

	w.project(w.plan(&Write{Vessel: testVessel, Rewrite: true, Suspects: []Key{stray}, Above: 500}, 20))
	if err := w.check(facts); err != nil {
		t.Error(err)
	}
}

func TestDepartureTTL(t *testing.T) {
	layout, departed := Layout{Indexing: Tables, DepartureTTL: time.Hour}, time.Unix(1e9, 0)
	facts := mergeAll(at(1, 0, 0, created("Ada", events.AllCenters)), at(1, 0, 1, events.DepartureRecorded{Port: "NOOSL", DepartedAt: departed}))
	key := Key{Table: ByDeparturePort, Text: "NOOSL", At: departed.UnixMilli()}
	for age, want := range map[time.Duration]int{-time.Minute: 3600, 0: 3600, 10 * time.Minute: 3000, 3599 * time.Second: 1, 3599500 * time.Millisecond: 0} {
		write := Write{Vessel: testVessel, Rewrite: true}
		write.Begin(departed, 1)
		p, _ := write.Decide(Journal{State: facts, Pending: []Announcement{write.Announcement()}}, layout, departed.Add(age))
		if live := want > 0; p.TTL != want || slices.Contains(p.Puts, key) != live || slices.Contains(p.Deletes, key) == live {
			t.Errorf("after %s: TTL %d, puts %v, deletes %v; want TTL %d", age, p.TTL, p.Puts, p.Deletes, want)
		}
		if !p.Vessel.Departed() {
			t.Errorf("after %s the other tables lost the departure", age)
		}
	}
}
