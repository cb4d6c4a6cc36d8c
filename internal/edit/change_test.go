package edit_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"pgregory.net/rapid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/edit"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/projection"
)

func (d *desk) planWithNote(change events.Data) (plan *edit.Plan, note edit.Note) {
	d.t.Helper()
	twice := []edit.ID{{UUID: d.vessel}, {UUID: d.vessel}}
	plan, err := d.Change(d.t.Context(), twice, change, edit.Options{Source: "kari", Planned: func(n edit.Note) { note = n }})
	if errors.Is(err, edit.ErrNotAsAsked) {
		return &edit.Plan{}, note
	}
	d.must(err)
	return plan, note
}

func (d *desk) plan(change events.Data) *edit.Plan {
	d.t.Helper()
	plan, _ := d.planWithNote(change)
	return plan
}

func (d *desk) carryOut(change events.Data) (result edit.Result) {
	d.t.Helper()
	ed := d.Editor
	ed.Publisher, ed.Readers = servers{d}, servers{d}
	o := edit.Options{Source: "kari", Say: d.say, Confirmed: func(r edit.Result) { result = r }}
	plan, err := ed.Change(d.t.Context(), []edit.ID{{UUID: d.vessel}}, change, o)
	if plan == nil || plan.Len() != 1 || (err != nil) != (result.Fault != "") || result.Receipt.Topic == "" {
		d.t.Fatalf("got %+v and %+v: %v", plan, result, err)
	}
	return result
}

func only(plan *edit.Plan) events.Event { return slices.Collect(plan.Events())[0] }

func TestAChangeWinsOverRivalsProjectedOrNot(t *testing.T) {
	const ahead = 4 * time.Minute
	for name, c := range map[string]struct {
		change events.Data
		rival  events.Data
		want   events.Visibility
	}{
		"hide":                    {hiding, revealing, events.CreationCenterOnly},
		"reveal after a hide":     {revealing, hiding, events.AllCenters},
		"reveal after a creation": {revealing, restrictedAda, events.AllCenters},
		"delete":                  {events.Deleted{}, publicAda, ""},
		"rename":                  {events.Created{Name: "Bo"}, restrictedAda, events.CreationCenterOnly},
	} {
		for _, projected := range []bool{true, false} {
			d := newDesk(t)
			d.send(1, d.event(-time.Hour, publicAda))
			d.send(2, d.event(ahead, c.rival))
			if projected {
				d.project()
			}
			if got := d.carryOut(c.change); got.Outcome != projection.InEffect || got.Vessel.Visibility != c.want || got.Fault != "" {
				t.Errorf("%s, projected %v: got %+v", name, projected, got)
			}
		}
	}
}

func TestAChangeIsDatedByTheKeyspacesClock(t *testing.T) {
	d := newDesk(t)
	d.send(0, d.event(-48*time.Hour, publicAda))
	d.client.Skew = -24 * time.Hour
	if e := only(d.plan(hiding)); d.Keyspace.Now().Sub(e.Time).Abs() > time.Hour || e.Source != "kari" {
		t.Errorf("got %+v at %s", e, d.Keyspace.Now())
	}
}

func TestAChangeThatCannotWinIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		change events.Data
		past   []events.Data // an hour apart, and ending an hour ahead
		want   string
	}{
		"unknown":             {events.Deleted{}, nil, "no such vessel"},
		"never created":       {events.Deleted{}, []events.Data{events.Deleted{}}, "no such vessel"},
		"deleted":             {events.Created{Name: "Bo"}, []events.Data{publicAda, events.Deleted{}}, `it was deleted; to bring it back, run "projector undo --source`},
		"deleted again":       {events.Deleted{}, []events.Data{publicAda, events.Deleted{}}, ""},
		"revealed far ahead":  {hiding, []events.Data{publicAda, revealing}, "none that follows that is accepted before"},
		"revealed already":    {revealing, []events.Data{publicAda, revealing}, ""},
		"created far ahead":   {events.Created{Name: "Ada"}, []events.Data{publicAda}, "none that follows"},
		"hidden, further yet": {hiding, []events.Data{publicAda, revealing, hiding}, ""},
	} {
		d := newDesk(t)
		for i, data := range c.past {
			d.send(0, d.event(time.Duration(i+1)*time.Hour, data))
		}
		plan, note := d.planWithNote(c.change)
		d.publish(plan)
		if !strings.Contains(note.Detail, c.want) || (plan.Len() == 1) != (c.want == "") {
			t.Errorf("%s: got %+v, want %q", name, note, c.want)
		}
	}
}

func TestARivalThatArrivesMeanwhileShowsInTheResult(t *testing.T) {
	for name, c := range map[string]struct {
		change  events.Data
		at      time.Duration
		rival   events.Data
		want    projection.Outcome
		revived bool
	}{
		"a reveal beats a hide":            {hiding, time.Hour, revealing, projection.Overruled, false},
		"a hide leaves a rename":           {events.Created{Name: "Bo"}, -time.Minute, hiding, projection.InEffect, false},
		"a creation beats a rename":        {events.Created{Name: "Bo"}, -time.Minute, publicAda, projection.Overruled, false},
		"a late deletion beats a rename":   {events.Created{Name: "Bo"}, -time.Minute, events.Deleted{}, projection.NoVessel, false},
		"a deletion dated as the creation": {events.Created{Name: "Bo"}, -time.Hour, events.Deleted{}, projection.InEffect, true},
	} {
		d := newDesk(t)
		d.send(0, d.event(-time.Hour, publicAda))
		d.crossing = func() { d.send(0, d.event(c.at, c.rival)) }
		if got := d.carryOut(c.change); got.Outcome != c.want || strings.Contains(got.Fault, "backdated") != c.revived {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestARenameDoesNotUndoAMoveThatCrossesIt(t *testing.T) {
	for name, move := range map[string]func(*desk){
		"set": func(d *desk) { d.publish(d.plan(events.Created{CreationCenter: "bergen"})) },
		"import": func(d *desk) {
			_, plan := d.importRows(allowing(edit.AllowMove), row("Ada tug bergen restricted"))
			d.publish(plan)
		},
	} {
		d := newDesk(t)
		d.do("import Ada tug oslo restricted")
		d.crossing = func() { move(d) }
		got := d.carryOut(events.Created{Name: "Bo"})
		if got.Outcome != projection.Overruled || got.Vessel.CreationCenter != "bergen" {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestARowRestrictsEvenAVesselThatIsDeleted(t *testing.T) {
	d := newDesk(t)
	d.do("producer Ada tug oslo public")
	d.do("delete")
	d.do("import Ada tug oslo restricted")
	d.send(0, d.event(time.Minute, publicAda))
	d.project()
	if v, exists := d.row(); !exists || v.Visibility == events.AllCenters {
		t.Errorf("the producer brought back %+v", v)
	}
}

func TestAChangeKeepsAllElse(t *testing.T) {
	d := newDesk(t)
	d.do("import Ada tug oslo public flag=MT imo=1")
	d.do("hide")
	for _, c := range []struct {
		change events.Created
		want   string
	}{
		{events.Created{Name: "Bo"}, "Bo tug oslo restricted flag=MT imo=1"},
		{events.Created{Category: "cargo"}, "Bo cargo oslo restricted flag=MT imo=1"},
		{events.Created{CreationCenter: "Oslo"}, "Bo cargo Oslo restricted flag=MT imo=1"},
		{events.Created{Attributes: events.NewAttributes(map[string]string{"flag": "", "ice": "1A"})}, "Bo cargo Oslo restricted ice=1A imo=1"},
	} {
		d.said = nil
		if got := d.carryOut(c.change); got.Outcome != projection.InEffect || d.shown() != c.want || len(d.said) != strings.Count(c.change.CreationCenter, "Oslo") {
			t.Errorf("got %+v and %v, want %s", got, d.said, c.want)
		}
	}
	if got := d.carryOut(events.Deleted{}); got.Vessel.Name != "Bo" || got.Outcome != projection.InEffect {
		t.Errorf("a deletion gave %+v", got)
	}
}

func TestAChangeFollowsARefusedHide(t *testing.T) {
	d := newDesk(t)
	d.send(0, d.event(-time.Hour, publicAda))
	d.sendRefusedHide(1)
	if got := d.carryOut(revealing); got.Outcome != projection.InEffect {
		t.Errorf("got %+v", got)
	}
}

// Events that the rename did not see may be dated any time after those that it did.
func TestARenameChangesNothingElseWhateverCrossesIt(t *testing.T) {
	start := time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)
	kinds := rapid.SampledFrom([]events.Data{
		publicAda, restrictedAda, hiding, revealing, events.Deleted{},
		events.Created{Name: "Ada", Category: "tug", CreationCenter: "bergen"}, events.DepartureRecorded{Port: "A", DepartedAt: start},
	})
	outer := t
	rapid.Check(t, func(t *rapid.T) {
		add := func(f projection.Facts, firstSecond int, firstOffset int64) projection.Facts {
			for i, data := range rapid.SliceOfN(kinds, 0, 5).Draw(t, "events") {
				at := start.Add(time.Duration(firstSecond+rapid.IntRange(0, 2).Draw(t, "second")) * time.Second)
				f = f.Merge(projection.FactsOf(events.Event{Time: at, Data: data}, rapid.IntRange(0, 1).Draw(t, "partition"), firstOffset+int64(i)))
			}
			return f
		}
		seen := add(projection.Facts{}, 0, 0)
		if !seen.Exists() {
			return
		}
		rename := only(deskWith(outer, seen).plan(events.Created{Name: "Bo"}))
		without := add(seen, 3, 10)
		want, _ := without.Vessel(uuid.Nil)
		if without.Exists() && without.Created == seen.Created {
			want.Name = "Bo"
			if seen.Public() {
				want.Attributes = events.NewAttributes(map[string]string{projection.FormerNames: "Ada"})
			}
		}
		if got, _ := without.Merge(projection.FactsOf(rename, 0, 20)).Vessel(uuid.Nil); got != want {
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
	if _, err := d.Change(t.Context(), []edit.ID{{UUID: d.vessel}}, revealing, edit.Options{Source: "kari"}); !errors.Is(err, topic.ErrGap) {
		t.Errorf("got %v", err)
	}
}

func TestARenameDoesNotRepeatAHide(t *testing.T) {
	var f projection.Facts
	for i, data := range []events.Data{publicAda, hiding} {
		f = f.Merge(projection.FactsOf(events.Event{Time: time.Now(), Data: data}, 0, int64(i)))
	}
	// After a change of topic, only the journal has the hide.
	for facts, want := range map[projection.Facts]events.Data{f: publicAda, f.OfEarlierTopic(): restrictedAda} {
		if got := only(deskWith(t, facts).plan(events.Created{Name: "Ada"})).Data; got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func deskWith(t *testing.T, f projection.Facts) *desk {
	d := newDesk(t)
	d.must(d.Keyspace.Journal.(store.Journal).Settle(t.Context(), []projection.Plan{{ID: d.vessel, Stamp: 1, State: f}}))
	return d
}
