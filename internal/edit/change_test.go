package edit_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"pgregory.net/rapid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/csvimport"
	"github.com/vesselprojector/vessel-projector/internal/edit"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/projection"
)

func (d *desk) plan(change edit.Change) edit.Step {
	d.t.Helper()
	steps, err := d.Plan(d.t.Context(), change, "kari", []uuid.UUID{d.vessel})
	d.must(err)
	return steps[0]
}

func (d *desk) carryOut(s edit.Step) edit.Result {
	d.t.Helper()
	if s.Refusal != "" {
		d.t.Fatal(s.Refusal)
	}
	d.must(s.Event.CheckClock(d.Keyspace.Now()))
	d.send(0, s.Event)
	d.project()
	results, err := edit.Results(d.t.Context(), d.Keyspace, []edit.Step{s})
	d.must(err)
	return results[0]
}

func TestAChangeWinsOverRivalsProjectedOrNot(t *testing.T) {
	const ahead = 4 * time.Minute
	for name, c := range map[string]struct {
		change edit.Change
		rival  events.Data
		want   events.Visibility
	}{
		"hide":                    {edit.Hide, revealing, events.CreationCenterOnly},
		"reveal after a hide":     {edit.Reveal, hiding, events.AllCenters},
		"reveal after a creation": {edit.Reveal, restrictedAda, events.AllCenters},
		"delete":                  {edit.Delete, publicAda, ""},
		"rename":                  {edit.Rename("Bo"), restrictedAda, events.CreationCenterOnly},
	} {
		for _, projected := range []bool{true, false} {
			d := newDesk(t)
			d.send(1, d.event(-time.Hour, publicAda))
			d.send(2, d.event(ahead, c.rival))
			if projected {
				d.project()
			}
			if got := d.carryOut(d.plan(c.change)); got.Outcome != projection.InEffect || got.Vessel.Visibility != c.want || got.Revived {
				t.Errorf("%s, projected %v: got %+v", name, projected, got)
			}
		}
	}
}

func TestAChangeIsDatedByTheKeyspacesClock(t *testing.T) {
	d := newDesk(t)
	d.send(0, d.event(-48*time.Hour, publicAda))
	d.client.Skew = -24 * time.Hour
	if e := d.plan(edit.Hide).Event; d.Keyspace.Now().Sub(e.Time).Abs() > time.Hour || e.Source != "kari" {
		t.Errorf("got %+v at %s", e, d.Keyspace.Now())
	}
}

func TestAChangeThatCannotWinIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		change edit.Change
		past   []events.Data // an hour apart, and ending an hour ahead
		want   string
	}{
		"unknown":             {edit.Delete, nil, "no such vessel"},
		"never created":       {edit.Delete, []events.Data{events.Deleted{}}, "no such vessel"},
		"deleted":             {edit.Rename("Bo"), []events.Data{publicAda, events.Deleted{}}, "it was deleted"},
		"deleted again":       {edit.Delete, []events.Data{publicAda, events.Deleted{}}, ""},
		"revealed far ahead":  {edit.Hide, []events.Data{publicAda, revealing}, "none that follows that is accepted before"},
		"revealed already":    {edit.Reveal, []events.Data{publicAda, revealing}, ""},
		"created far ahead":   {edit.Rename("Ada"), []events.Data{publicAda}, "none that follows"},
		"hidden, further yet": {edit.Hide, []events.Data{publicAda, revealing, hiding}, ""},
	} {
		d := newDesk(t)
		for i, data := range c.past {
			d.send(0, d.event(time.Duration(i+1)*time.Hour, data))
		}
		s := d.plan(c.change)
		if !strings.Contains(s.Refusal, c.want) || c.want == "" && (s.Refusal != "" || s.Event.CheckClock(time.Now()) != nil) {
			t.Errorf("%s: got %+v, want %q", name, s, c.want)
		}
	}
}

func TestARivalThatArrivesMeanwhileShowsInTheResult(t *testing.T) {
	for name, c := range map[string]struct {
		change  edit.Change
		at      time.Duration
		rival   events.Data
		want    projection.Outcome
		revived bool
	}{
		"a reveal beats a hide":            {edit.Hide, time.Hour, revealing, projection.Overruled, false},
		"a hide leaves a rename":           {edit.Rename("Bo"), -time.Minute, hiding, projection.InEffect, false},
		"a creation beats a rename":        {edit.Rename("Bo"), -time.Minute, publicAda, projection.Overruled, false},
		"a late deletion beats a rename":   {edit.Rename("Bo"), -time.Minute, events.Deleted{}, projection.NoVessel, false},
		"a deletion dated as the creation": {edit.Rename("Bo"), -time.Hour, events.Deleted{}, projection.InEffect, true},
	} {
		d := newDesk(t)
		d.send(0, d.event(-time.Hour, publicAda))
		s := d.plan(c.change)
		d.send(0, d.event(c.at, c.rival))
		if got := d.carryOut(s); got.Outcome != c.want || got.Revived != c.revived {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestAnImportDoesNotUndoARename(t *testing.T) {
	d := newDesk(t)
	imported := d.event(0, publicAda)
	imported.Time = csvimport.DefaultAsOf(d.start)
	d.send(0, imported)
	rename, hide := d.plan(edit.Rename("Bo")), d.plan(edit.Hide)
	d.carryOut(rename)
	if again := d.plan(edit.Rename("Cy")); !rename.ReplacesImport() || hide.ReplacesImport() || again.ReplacesImport() {
		t.Error("only the first rename replaces the import")
	}
	imported.Time = csvimport.DefaultAsOf(d.start.AddDate(1, 0, 0))
	d.send(0, imported)
	d.project()
	if v, _ := d.row(); v.Name != "Bo" {
		t.Errorf("got %+v", v)
	}
}

// Events that the rename did not see may be dated any time after those that it did.
func TestARenameChangesNothingElseWhateverCrossesIt(t *testing.T) {
	start := time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)
	kinds := rapid.SampledFrom([]events.Data{
		publicAda, restrictedAda, hiding, revealing, events.Deleted{},
		events.Created{Name: "Ada", Category: "tug", CreationCenter: "bergen"}, events.DepartureRecorded{Port: "A", DepartedAt: start},
	})
	rapid.Check(t, func(t *rapid.T) {
		add := func(f projection.Facts, firstSecond int, firstOffset int64) projection.Facts {
			for i, data := range rapid.SliceOfN(kinds, 0, 5).Draw(t, "events") {
				at := start.Add(time.Duration(firstSecond+rapid.IntRange(0, 2).Draw(t, "second")) * time.Second)
				f = f.Merge(projection.FactsOf(events.Event{Time: at, Data: data}, rapid.IntRange(0, 1).Draw(t, "partition"), firstOffset+int64(i)))
			}
			return f
		}
		seen := add(projection.Facts{}, 0, 0)
		v, exists := seen.Vessel(uuid.Nil)
		if !exists {
			return
		}
		data, at := edit.Rename("Bo")(seen, v, start.Add(time.Hour))
		without := add(seen, 3, 10)
		want, _ := without.Vessel(uuid.Nil)
		if without.Exists() && without.Created == seen.Created {
			want.Name = "Bo"
		}
		if got, _ := without.Merge(projection.FactsOf(events.Event{Time: at, Data: data}, 0, 20)).Vessel(uuid.Nil); got != want {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
}

func TestNothingIsPlannedAcrossAGap(t *testing.T) {
	d := newDesk(t)
	d.send(0, d.event(0, publicAda))
	d.project()
	d.send(0, d.event(1, events.Deleted{}), d.event(2, hiding))
	d.topic.Trim(0, 2)
	if _, err := d.Plan(t.Context(), edit.Reveal, "kari", []uuid.UUID{d.vessel}); !errors.Is(err, topic.ErrGap) {
		t.Errorf("got %v", err)
	}
}

func TestARenameDoesNotRepeatAHide(t *testing.T) {
	var f projection.Facts
	for i, data := range []events.Data{publicAda, hiding} {
		f = f.Merge(projection.FactsOf(events.Event{Time: time.Now(), Data: data}, 0, int64(i)))
	}
	v, _ := f.Vessel(uuid.Nil)
	// After a change of topic, only the journal has the hide.
	for facts, want := range map[projection.Facts]events.Data{f: publicAda, f.OfEarlierTopic(): restrictedAda} {
		if got, _ := edit.Rename("Ada")(facts, v, time.Now()); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
