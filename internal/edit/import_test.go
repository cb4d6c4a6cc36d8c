package edit_test

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"
	"pgregory.net/rapid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/internal/edit"
	"github.com/vesselprojector/vessel-projector/internal/edit/csvimport"
	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/ingest/registry"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/internal/write/metrics"
	"github.com/vesselprojector/vessel-projector/internal/write/pipeline"
	"github.com/vesselprojector/vessel-projector/projection"
)

// row reads "name category center visibility key=value...", where the visibility is public, restricted or -.
func row(text string) events.Created {
	f := strings.Fields(text)
	attributes := map[string]string{}
	for _, pair := range f[4:] {
		key, value, _ := strings.Cut(pair, "=")
		attributes[key] = value
	}
	return events.Created{
		Name: f[0], Category: f[1], CreationCenter: f[2], Attributes: events.NewAttributes(attributes),
		Visibility: map[string]events.Visibility{"public": events.AllCenters, "restricted": events.CreationCenterOnly}[f[3]],
	}
}

// shown is the desk's vessel as row reads it, or "none".
func (d *desk) shown() string {
	v, exists := d.row()
	if !exists {
		return "none"
	}
	visibility := map[events.Visibility]string{events.AllCenters: "public", events.CreationCenterOnly: "restricted"}[v.Visibility]
	text := strings.Join([]string{v.Name, v.Category, v.CreationCenter, visibility}, " ")
	for key, value := range v.Attributes.All() {
		text += " " + key + "=" + value
	}
	return text
}

// importRows plans, publishes and projects a file of the desk's vessel.
func (d *desk) importRows(o edit.Import, rows ...events.Data) (edit.Note, *edit.Plan) {
	d.t.Helper()
	var file edit.File
	for _, r := range rows {
		file.Add(edit.ID{UUID: d.vessel}, r)
	}
	notes, plan := d.importFile(o, &file)
	return notes[0], plan
}

func (d *desk) importFile(o edit.Import, file *edit.File) (notes []edit.Note, plan *edit.Plan) {
	d.t.Helper()
	d.said = nil
	o.Source, o.Say, o.Planned = "kari/ships.csv", d.say, func(n edit.Note) { notes = append(notes, n) }
	plan, err := o.Plan(d.t.Context(), d.Editor, file)
	d.must(err)
	d.publish(plan)
	return notes, plan
}

// do carries out a step of a vessel's past, such as "import Ada tug oslo public" or "hide".
func (d *desk) do(step string) {
	d.t.Helper()
	verb, rest, _ := strings.Cut(step, " ")
	switch verb {
	case "import":
		d.importRows(edit.Import{}, row(rest))
	case "force":
		d.importRows(allowing(everything...), row(rest))
	case "offline":
		var file edit.File
		file.Add(edit.ID{UUID: d.vessel}, row(rest))
		plan, err := allowing().Plan(d.t.Context(), edit.Editor{}, &file)
		d.must(err)
		d.publish(plan)
	case "release": // as earlier releases imported
		e := d.event(0, row(rest))
		e.Time = time.Date(2000, time.January, 25, 0, 0, 0, 0, time.UTC)
		d.send(0, e)
		d.project()
	case "producer":
		d.send(0, d.event(-time.Hour, row(rest)))
		d.project()
	default:
		d.publish(d.plan(map[string]events.Data{
			"hide": hiding, "reveal": revealing, "delete": events.Deleted{}, "rename": events.Created{Name: rest},
		}[verb]))
	}
}

var remedy = regexp.MustCompile(`--allow (\w+)|only "projector reveal"`)

// remediesOf lists the ways that a note gives to get what the plan would not do.
func remediesOf(n edit.Note) string {
	var all []string
	for _, m := range remedy.FindAllStringSubmatch(n.Detail, -1) {
		if m[1] == "" {
			m[1] = "reveal by hand"
		}
		all = append(all, m[1])
	}
	return strings.Join(all, " ")
}

func allowing(what ...edit.Permission) edit.Import {
	return edit.Import{Options: edit.Options{Source: "kari", Allow: what}}
}

var everything = []edit.Permission{edit.AllowReveal, edit.AllowMove, edit.AllowRevive, edit.AllowOverwrite}

func TestWhatARowDoes(t *testing.T) {
	const (
		ada       = "Ada tug oslo public"
		adaHidden = "Ada tug oslo restricted"
		imported  = "import " + ada
		wasAda    = " former_names=Ada"
	)
	for _, c := range []struct {
		name, past, row, allow string
		action                 edit.Action
		remedies, shown        string
		events                 int
	}{
		{"a new vessel", "", ada, "", edit.New, "", ada, 1},
		{"a new one is restricted", "", "Ada tug oslo -", "", edit.New, "", adaHidden, 1},
		{"an unchanged file", imported, ada, "", edit.Same, "", ada, 0},
		{"a change", imported, "Bo tug oslo public", "", edit.Changed, "", "Bo tug oslo public" + wasAda, 1},
		{"a release's import", "release " + ada, ada + " imo=1", "", edit.Changed, "", ada + " imo=1", 1},
		{"attributes stay", imported + " flag=MT imo=1", ada + " flag=NO", "", edit.Changed, "", ada + " flag=NO imo=1", 1},
		{"no visibility", imported, "Bo tug oslo -", "", edit.Changed, "", "Bo tug oslo public" + wasAda, 1},
		{"no visibility, revealed", "import " + adaHidden + ";reveal", "Bo tug oslo -", "", edit.Changed, "", "Bo tug oslo public" + wasAda, 1},
		{"no visibility, restricted", "import " + adaHidden, "Bo tug oslo -", "", edit.Changed, "", "Bo tug oslo restricted", 1},

		{"an identifier keeps its zeros", imported + " mmsi=0022", ada + " mmsi=22", "", edit.Left, "", ada + " mmsi=0022", 0},
		{"and may gain some", imported + " mmsi=22", ada + " mmsi=0022", "", edit.Changed, "", ada + " mmsi=0022", 1},

		{"a new restricted vessel", "", adaHidden, "", edit.New, "", adaHidden, 2},
		{"a release's restriction", "release " + adaHidden, adaHidden, "", edit.Same, "", adaHidden, 1},
		{"a restriction", imported, adaHidden, "", edit.Changed, "", adaHidden, 1},
		{"of a renamed vessel", imported + ";rename Bo", adaHidden, "", edit.Changed, "overwrite", "Bo tug oslo restricted" + wasAda, 1},
		{"of a revealed one", imported + ";hide;reveal", adaHidden, "", edit.Changed, "", adaHidden, 1},
		{"of a revealed one, with a change", imported + ";reveal", "Bo tug oslo restricted", "", edit.Changed, "", "Bo tug oslo restricted", 2},
		{"of a producer's", "producer " + ada, adaHidden, "", edit.Changed, "", adaHidden, 1},
		{"of a hidden one", imported + ";hide", adaHidden, "", edit.Same, "", adaHidden, 1},
		{"of a hidden one, again", imported + ";hide;import " + adaHidden, adaHidden, "", edit.Same, "", adaHidden, 0},
		{"of one that an import hid", "import " + adaHidden, adaHidden, "", edit.Same, "", adaHidden, 0},

		{"last year's file", imported + ";import " + adaHidden, ada, "", edit.Refused, "reveal", adaHidden, 0},
		{"a reveal that is meant", imported + ";import " + adaHidden, ada, "reveal", edit.Changed, "", ada, 1},
		{"of a vessel that was never public", "import " + adaHidden, ada, "reveal", edit.Changed, "", ada, 2},
		{"of a release's restriction", "release " + adaHidden, ada, "reveal", edit.Changed, "", ada, 1},
		{"of an offline restriction", imported + ";offline " + adaHidden, ada, "reveal", edit.Changed, "", ada, 2},
		{"of a renamed one", imported + ";rename Bo;import " + adaHidden, ada, "reveal", edit.Changed, "overwrite", "Bo tug oslo public" + wasAda, 1},
		{"of one that a person once hid", imported + ";hide;reveal;import " + adaHidden, ada, "reveal", edit.Changed, "", ada, 1},
		{"of a deleted one", "import " + adaHidden + ";delete", ada, "reveal revive", edit.Changed, "", ada, 2},
		{"a producer's restriction", "producer " + adaHidden, ada, "", edit.Refused, "reveal overwrite", adaHidden, 0},
		{"which takes both", "producer " + adaHidden, ada, "reveal", edit.Left, "overwrite", adaHidden, 0},
		{"a move", imported, "Ada tug Oslo public", "overwrite", edit.Refused, "move", ada, 0},
		{"a move that is meant", imported, "Ada tug bergen public", "move", edit.Changed, "", "Ada tug bergen public", 1},

		{"a hide stands", imported + ";hide", ada, "reveal move revive overwrite", edit.Left, "reveal by hand", adaHidden, 0},
		{"beside a change", imported + ";hide", "Bo tug oslo public", "", edit.Changed, "reveal by hand", "Bo tug oslo restricted", 1},
		{"and over a restriction", "import " + adaHidden + ";hide", ada, "", edit.Left, "reveal by hand", adaHidden, 0},
		{"a deletion stands", imported + ";delete", ada, "", edit.Left, "revive", "none", 0},
		{"a revival", imported + ";delete", ada, "revive", edit.Changed, "", ada, 1},
		{"of a hidden vessel", imported + ";hide;delete", ada, "revive", edit.Changed, "reveal by hand", adaHidden, 1},
		{"of one that was never public", "import " + adaHidden + ";delete", ada, "revive", edit.Refused, "reveal", "none", 0},
		{"of one that was restricted since", imported + ";import " + adaHidden + ";delete", ada, "revive", edit.Refused, "reveal", "none", 0},
		{"of one that was revealed", "import " + adaHidden + ";reveal;delete", ada, "revive", edit.Changed, "", ada, 1},
		{"at another center", imported + ";delete", "Ada tug bergen public", "revive", edit.Refused, "move", "none", 0},
		{"the year after a revival", imported + ";delete;force " + ada, "Bo tug oslo public", "", edit.Changed, "", "Bo tug oslo public" + wasAda, 1},
		{"a rename stands", imported + ";rename Bo", ada, "", edit.Left, "overwrite", "Bo tug oslo public" + wasAda, 0},
		{"a file that has caught up", imported + ";rename Bo", "Bo tug oslo public", "", edit.Same, "", "Bo tug oslo public" + wasAda, 0},
		{"an overwrite", "producer Bo tug oslo public", ada, "overwrite", edit.Changed, "", ada + " former_names=Bo", 1},
		{"the year after an overwrite", imported + ";rename Bo;force " + ada, "Cy tug oslo public", "", edit.Changed, "", "Cy tug oslo public" + wasAda + "; Bo", 1},
	} {
		d := newDesk(t)
		for step := range strings.SplitSeq(c.past, ";") {
			if step != "" {
				d.do(step)
			}
		}
		var o edit.Import
		for allow := range strings.FieldsSeq(c.allow) {
			o.Allow = append(o.Allow, edit.Permission(allow))
		}
		note, plan := d.importRows(o, row(c.row))
		if remedies := remediesOf(note); note.Action != c.action || remedies != c.remedies || plan.Len() != c.events || d.shown() != c.shown {
			t.Errorf("%s: %s %q %q, with %d events, shows %s", c.name, note.Action, note.Detail, remedies, plan.Len(), d.shown())
		}
		if explained := note.Detail != ""; explained == (c.action == edit.New || c.action == edit.Same) {
			t.Errorf("%s: %s, for the reasons %q", c.name, note.Action, note.Detail)
		}
	}
}

// Whatever the past, an import with no permission shows a vessel to no one new,
// restricts what it is told to, and has nothing to publish the second time.
func TestAnImportIsSafeAfterAnyPast(t *testing.T) {
	rows := rapid.Custom(func(t *rapid.T) string {
		pick := func(from ...string) string { return rapid.SampledFrom(from).Draw(t, "field") }
		return pick("Ada", "Bo") + " tug " + pick("oslo", "oslo", "bergen") + " " + pick("public", "restricted", "-")
	})
	rapid.Check(t, func(r *rapid.T) {
		d := newDesk(t)
		d.do("import " + rows.Draw(r, "first"))
		for _, verb := range rapid.SliceOfN(rapid.SampledFrom([]string{"force", "producer", "hide", "reveal", "delete", "rename"}), 0, 4).Draw(r, "past") {
			d.do(verb + " " + rows.Draw(r, "row"))
		}
		before, existed := d.row()
		file := row(rows.Draw(r, "file"))
		note, _ := d.importRows(edit.Import{}, file)
		after, exists := d.row()
		public := after.Visibility == events.AllCenters
		switch {
		case exists != existed, after.CreationCenter != before.CreationCenter, public && before.Visibility != events.AllCenters:
			r.Fatalf("from %+v to %+v", before, after)
		case file.Visibility == events.CreationCenterOnly && public && note.Action != edit.Refused:
			r.Fatal("it is still public")
		case file.Visibility == "" && after.Visibility != before.Visibility:
			r.Fatal("its visibility changed")
		}
		if _, again := d.importRows(edit.Import{}, file); again.Len() > 0 {
			r.Fatal("the same file published again")
		}
	})
}

func TestAnImportGivesWayToWhatCrossesIt(t *testing.T) {
	for crossing, want := range map[events.Data]string{hiding: "Bo tug oslo restricted former_names=Ada", events.Deleted{}: "none"} {
		d := newDesk(t)
		d.do("producer Ada tug oslo public")
		var file edit.File
		file.Add(edit.ID{UUID: d.vessel}, row("Bo tug oslo public"))
		plan, err := allowing(everything...).Plan(t.Context(), d.Editor, &file)
		d.must(err)
		d.send(1, d.event(-59*time.Minute, crossing))
		d.publish(plan)
		if d.shown() != want {
			t.Errorf("got %s, want %s", d.shown(), want)
		}
	}
}

func TestAnImportCountsWhatIsNotProjectedYet(t *testing.T) {
	d := newDesk(t)
	d.do("import Ada tug oslo public")
	d.sendRefusedHide(1)
	note, plan := d.importRows(edit.Import{}, row("Ada tug oslo public"))
	if note.Action != edit.Left || plan.Reach[1] != 1 || plan.Unsent[projection.Overruled] != 1 {
		t.Errorf("got %+v and %+v", note, plan)
	}
}

func TestAGivenTimeIsKeptAndMayLose(t *testing.T) {
	d := newDesk(t)
	at := d.start.Add(-time.Hour).Truncate(time.Second)
	for _, name := range []string{"Ada", "Bo"} {
		_, plan := d.importRows(edit.Import{AsOf: at}, row(name+" tug oslo public"))
		if sent := slices.Collect(plan.Events()); len(sent) != 1 || !sent[0].Time.Equal(at) {
			t.Errorf("got %+v", sent)
		}
	}
	note, _ := d.importRows(edit.Import{AsOf: at.Add(-time.Hour)}, row("Cy tug oslo restricted"))
	if !strings.Contains(note.Detail, "leave out --as-of") || d.shown() != "Bo tug oslo restricted former_names=Ada" {
		t.Errorf("got %+v, and %s", note, d.shown())
	}
}

func TestARowThatCannotBeSentRefusesTheImport(t *testing.T) {
	many := "Ada tug oslo public"
	for i := range events.MaxAttributes {
		many += fmt.Sprintf(" k%d=v", i)
	}
	d := newDesk(t)
	d.do("import " + many)
	d.send(0, d.event(time.Hour, revealing))
	for text, want := range map[string]string{"Ada tug oslo public imo=1": "attributes", "Ada tug oslo restricted": "none that follows"} {
		if note, plan := d.importRows(edit.Import{}, row(text)); note.Action != edit.Refused || plan.Len() > 0 || !strings.Contains(note.Detail, want) {
			t.Errorf("got %+v, want %q", note, want)
		}
	}
}

func TestOfSeveralRowsTheLastThatGivesAFieldDecides(t *testing.T) {
	d := newDesk(t)
	d.do("import Ada tug oslo public")
	d.importRows(edit.Import{}, row("Bo tug oslo restricted a=1"), row("Cy tug oslo - b=2"))
	if want := "Cy tug oslo restricted a=1 b=2"; d.shown() != want {
		t.Errorf("got %s, want %s", d.shown(), want)
	}
}

// fileOf takes rows that start with an id, such as "imo:1 Ada tug oslo public".
func fileOf(rows ...string) *edit.File {
	file := new(edit.File)
	for _, r := range rows {
		text, rest, _ := strings.Cut(r, " ")
		id, _ := events.ParseID(text)
		file.Add(edit.ID{UUID: id.UUID, Text: text}, row(rest+" "+id.Kind+"="+id.Value))
	}
	return file
}

func TestAPublicTwinOfAHiddenVesselIsRefused(t *testing.T) {
	for _, projected := range []bool{true, false} {
		d := newDesk(t)
		d.send(0, d.event(0, row("Étoile tug oslo restricted")))
		if projected {
			d.project()
		}
		twins := []string{"a:1 ETOILE tug oslo public", "a:2 Étoile tug bergen public", "a:3 Étoile tug oslo -"}
		notes, plan := d.importFile(edit.Import{}, fileOf(twins...))
		if plan.Len() > 0 || plan.Counts[edit.Refused] != 1 || !strings.Contains(notes[0].Detail, d.vessel.String()) {
			t.Errorf("got %+v", notes)
		}
		if _, plan := d.importFile(allowing(edit.AllowReveal), fileOf(twins...)); plan.Counts[edit.New] != 3 {
			t.Errorf("when allowed: %+v", plan.Counts)
		}
	}
}

func TestNewCentersAreNamed(t *testing.T) {
	d := newDesk(t)
	d.importFile(edit.Import{}, fileOf("a:1 Ada tug oslo -", "a:2 Bo tug brest -"))
	d.importFile(edit.Import{}, fileOf("a:3 Cy tug Oslo -", "a:4 Di tug alta -", "a:5 Ed tug brest -"))
	want := []string{
		`warning: the center "Oslo" is new, and is not the center "oslo": case and accents count.`,
		`The center "alta" is new.`, "Plan: 3 new, 0 changed, 0 same.",
	}
	if diff := cmp.Diff(want, d.said); diff != "" {
		t.Error(diff)
	}
}

func TestTheVesselsThatAFileLacks(t *testing.T) {
	d := newDesk(t)
	d.do("release Old tug oslo public")
	d.importFile(edit.Import{}, fileOf("imo:1 Ada tug oslo -", "imo:2 Bo tug oslo -", "imo:3 Cy tug bergen -", "mmsi:4 Di tug oslo - imo=4", "imo:5 Ed tug oslo -"))
	for kind, want := range map[string][]string{"imo": {"imo:2 Bo"}, "": {" Bo", " Di", " Old"}} {
		file := fileOf("imo:1 Ada tug oslo -")
		file.LeaveOut(uuid.NewSHA1(uuid.NameSpaceURL, []byte("imo:5")))
		notes, _ := d.importFile(edit.Import{Diff: true, CSV: csvimport.Options{IDKind: kind}}, file)
		var got []string
		for _, n := range notes[1:] {
			got = append(got, n.ID.Text+" "+n.Vessel.Name)
		}
		if !slices.Equal(got, want) || strings.Contains(d.said[0], "1 more vessels") != (kind == "imo") {
			t.Errorf("kind %q: got %q, and %q", kind, got, d.said)
		}
	}
}

func TestWhatDeparturesDo(t *testing.T) {
	// "A3" left port A on day 3; "!A3" is a correction, and "!" one that says none.
	departures := func(text string) (all []events.Data) {
		for word := range strings.FieldsSeq(text) {
			word, correction := strings.CutPrefix(word, "!")
			d := events.DepartureRecorded{Correction: correction}
			if word != "" {
				d.Port, d.DepartedAt = word[:1], time.Date(2026, time.March, int(word[1]-'0'), 0, 0, 0, 0, time.UTC)
			}
			all = append(all, d)
		}
		return all
	}
	for _, c := range []struct {
		category, past, file string
		action               edit.Action
		reason, port         string
		events               int
	}{
		{"cargo", "", "B2 A1 B2 C3", edit.Changed, "left C", "C", 3},
		{"cargo", "A1 B2", "A1 B2", edit.Same, "", "B", 0},
		{"cargo", "A1 B1", "A1 B1", edit.Same, "", "B", 0},
		{"cargo", "B2", "A1 B2 C3", edit.Changed, "left C", "C", 1},
		{"cargo", "B2", "A1", edit.Left, "later departure: left B", "B", 0},
		{"cargo", "C9", "!A1 !B2 !", edit.Changed, "left B", "B", 1},
		{"cargo", "C9", "!", edit.Changed, "no departure", "", 1},
		{"cargo", "C9;!B2", "!B2", edit.Same, "", "B", 0},
		{"cargo", "C9;!B2", "B2", edit.Same, "", "B", 0},
		{"cargo", "C9;!B2", "D5", edit.Left, "a correction", "B", 0},
		{"cargo", "C9;!B2", "C9", edit.Left, "a correction", "B", 0},
		{"cargo", "C9;!B2", "!D5", edit.Changed, "left D", "D", 1},
		{"tanker", "", "A1", edit.Left, `"tanker", and only cargo`, "", 1},
		{"", "", "A1", edit.NoVessel, "no vessel has this id", "", 1},
		{"", "A1", "A1", edit.NoVessel, "no vessel has this id", "", 0},
	} {
		d := newDesk(t)
		if c.category != "" {
			d.do("import Ada " + c.category + " oslo public")
		}
		for file := range strings.SplitSeq(c.past, ";") {
			if file != "" {
				d.importRows(edit.Import{}, departures(file)...)
			}
		}
		note, plan := d.importRows(edit.Import{}, departures(c.file)...)
		if v, _ := d.row(); note.Action != c.action || !strings.Contains(note.Detail, c.reason) || plan.Len() != c.events || v.LastDeparturePort != c.port {
			t.Errorf("%+v: %s %q, with %d events, shows %q", c, note.Action, note.Detail, plan.Len(), v.LastDeparturePort)
		}
	}
}

func TestAnOfflineImportFollowsEarlierOnesAndNoLiveEvent(t *testing.T) {
	last := time.Date(2000, time.January, 20, 0, 0, 0, 0, time.UTC)
	start := time.Date(2025, time.June, 1, 0, 0, 0, 0, time.UTC)
	for _, now := range []time.Time{start, start.Add(3 * time.Millisecond), start.AddDate(74, 0, 0)} {
		var plan *edit.Plan
		var err error
		synctest.Test(t, func(t *testing.T) {
			time.Sleep(time.Until(now))
			plan, err = allowing().Plan(t.Context(), edit.Editor{}, fileOf("imo:1 Ada tug oslo public"))
		})
		if err != nil {
			t.Fatal(err)
		}
		e := slices.Collect(plan.Events())[0]
		if !e.Time.After(last) || e.Time.Format("2006-01") != "2000-01" || !strings.HasPrefix(e.ID, events.ImportIDPrefix) {
			t.Errorf("at %s, after %s: got %+v", now, last, e)
		}
		last = e.Time
	}
}

func TestARowThatRestrictsOutweighsALaterOne(t *testing.T) {
	d := newDesk(t)
	d.importRows(edit.Import{}, row("Ada tug oslo restricted"), row("Bo tug oslo public"))
	if got := d.shown(); got != "Bo tug oslo restricted" {
		t.Errorf("got %s", got)
	}
}

func TestNoCreatedUndoesAnImportsRestriction(t *testing.T) {
	const restricted = "Ada tug oslo restricted"
	for name, restrict := range map[string]func(*desk){
		"an import":              func(d *desk) { d.do("import " + restricted) },
		"an offline import":      func(d *desk) { d.do("offline " + restricted) },
		"after an older release": func(d *desk) { d.do("release " + restricted); d.do("import " + restricted) },
	} {
		d := newDesk(t)
		d.send(0, events.Event{
			ID: "1", Source: "s", Subject: d.vessel, Time: time.Date(2000, time.January, 2, 0, 0, 0, 0, time.UTC),
			Data: row("Ada tug oslo public"),
		})
		rename := d.plan(events.Created{Name: "Bo"})
		restrict(d)
		d.publish(rename)
		if got := d.shown(); got != "Bo tug oslo restricted former_names=Ada" {
			t.Errorf("%s, then a rename that was planned before it: %s", name, got)
		}
	}
	d := newDesk(t)
	d.do("import " + restricted)
	d.do("producer Bo tug oslo public")
	if got := d.shown(); got != "Bo tug oslo restricted" {
		t.Errorf("a new restricted vessel, then a producer's Created: %s", got)
	}
}

func TestAFileRevealsNoVesselThatSomeoneElseHid(t *testing.T) {
	const public, restricted = "Ada tug oslo public", "Ada tug oslo restricted"
	allow := allowing(everything...)
	for name, past := range map[string]func(*desk){
		"a hide after the import's":  func(d *desk) { d.do("import " + restricted); d.do("hide") },
		"a hide before the import's": func(d *desk) { d.do("hide"); d.do("offline " + restricted) },
		"a hide that came late":      func(d *desk) { d.do("import " + restricted); d.send(1, d.event(-time.Hour, hiding)) },
		"a refused hide":             func(d *desk) { d.do("import " + restricted); d.sendRefusedHide(1) },
		"a record that is gone":      func(d *desk) { d.do("import " + restricted); d.topic.Trim(0, 2) },
		"a hide that is gone, under an offline import's": func(d *desk) {
			d.do("hide")
			d.do("offline " + restricted)
			d.topic.Trim(0, 2)
		},
		"a hide of an earlier topic, under an offline import's": func(d *desk) {
			d.do("hide")
			d.moveToNewTopic()
			d.do("offline " + restricted)
		},
		"a hide that an import repeated": func(d *desk) { d.do("hide"); d.do("import " + restricted) },
		"a hide that is gone, and that an import repeated": func(d *desk) {
			d.do("hide")
			d.do("import " + restricted)
			d.topic.Trim(0, 2)
		},
	} {
		d := newDesk(t)
		d.do("import " + public)
		past(d)
		var file edit.File
		file.Add(edit.ID{UUID: d.vessel}, row(public))
		plan, err := allow.Plan(t.Context(), d.Editor, &file)
		d.must(err)
		if plan.Len() > 0 || plan.Counts[edit.Left] != 1 {
			t.Errorf("%s: %v, with %d events", name, plan.Counts, plan.Len())
		}
	}

	d := newDesk(t)
	d.do("import " + restricted)
	var file edit.File
	file.Add(edit.ID{UUID: d.vessel}, row(public))
	hide := d.plan(hiding)
	plan, err := allow.Plan(t.Context(), d.Editor, &file)
	d.must(err)
	d.publish(hide)
	d.publish(plan)
	if got := d.shown(); got != restricted {
		t.Errorf("a hide that crossed the import: %s", got)
	}
}

func TestTheRestrictionOfASkippedRow(t *testing.T) {
	restriction := events.Created{Visibility: events.CreationCenterOnly}
	for past, want := range map[string]string{"import Ada tug oslo public": "Ada tug oslo restricted", "": "none"} {
		d := newDesk(t)
		if past != "" {
			d.do(past)
		}
		var file edit.File
		file.Add(edit.ID{UUID: d.vessel}, restriction)
		if _, plan := d.importFile(edit.Import{}, &file); d.shown() != want || len(d.said) != 1 || plan.Counts[edit.Refused] > 0 {
			t.Errorf("after %q: %s, by %+v", past, d.shown(), plan)
		}
	}
	d := newDesk(t)
	d.importRows(edit.Import{}, restriction, row("Ada tug oslo public"))
	if got := d.shown(); got != "Ada tug oslo restricted" {
		t.Errorf("beside a good row: %s", got)
	}
}

func TestAnImportNeedsNoSchemaOfAProjectedRecordToRestrict(t *testing.T) {
	d, fake := newDesk(t), harness.NewRegistry(t)
	d.do("import Ada tug oslo restricted")
	encode := fake.RegisterAPI(os.DirFS("../../api/avro"))["event"]
	d.topic.Append(0, topic.Record{Timestamp: time.Now(), Value: encode(map[string]any{
		"specversion": "1.0", "id": "1", "source": "/test", "type": "vessel.deleted", "subject": uuid.NewString(),
		"time": time.Now().Format(time.RFC3339), "data": nil,
	})})
	schemas, err := registry.New(registry.Config{URL: fake.URL()})
	d.must(err)
	_, err = pipeline.Replay(t.Context(), pipeline.Config{
		Topic: d.topic.Open(), Cluster: d.client, Keyspace: "vessel", Concurrency: 2, Registry: schemas,
		Log: slog.New(slog.DiscardHandler), Metrics: metrics.New(),
	}, pipeline.ReplayOptions{})
	d.must(err)

	// That record could be someone else's hide, so only a reveal needs it.
	var file edit.File
	file.Add(edit.ID{UUID: d.vessel}, row("Ada tug oslo public"))
	if _, err := allowing(edit.AllowReveal).Plan(t.Context(), d.Editor, &file); !errors.Is(err, ingest.ErrNeedsSchema) {
		t.Errorf("a reveal gave %v", err)
	}
	if _, plan := d.importRows(edit.Import{}, row("Ada tug oslo restricted")); plan.Len() > 0 {
		t.Errorf("an unchanged file has %d events", plan.Len())
	}

	d.Schemas, err = registry.New(registry.Config{URL: fake.URL()})
	d.must(err)
	asked := fake.Requests.Load()
	d.importRows(edit.Import{}, row("Ada tug oslo restricted"))
	if fake.Requests.Load() > asked {
		t.Error("a restriction asked the registry, which may be down")
	}
}

func TestIDsThatDifferInLeadingZerosAreNamed(t *testing.T) {
	d := newDesk(t)
	d.importFile(edit.Import{}, fileOf("eni:011 Ada tug oslo -", "eni:22 Bo tug oslo -", "eni:033 Cy tug oslo -"))
	notes, _ := d.importFile(edit.Import{CSV: csvimport.Options{IDKind: "eni"}}, fileOf(
		"eni:11 ADA tug oslo -", "eni:0022 Bo tug oslo -", "eni:33 Other tug oslo -", "eni:04 Di tug oslo -", "eni:4 Di tug oslo -"))
	for i, twin := range []string{"eni:011", "eni:22", "", "", "eni:04"} {
		id, _ := events.ParseID(twin)
		if got := notes[i].Detail; twin == "" && got != "" || twin != "" && !strings.Contains(got, id.UUID.String()) {
			t.Errorf("%s: got %q, want %s", notes[i].ID, got, twin)
		}
	}
}
