package edit_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/edit"
	"github.com/vesselprojector/vessel-projector/internal/edit/csvimport"
	"github.com/vesselprojector/vessel-projector/projection"
)

func (d *desk) connect(context.Context) (edit.Editor, error) {
	ed := d.Editor
	ed.Publisher, ed.Readers = servers{d}, servers{d}
	return ed, nil
}

func TestAnImportPublishesNothingOfABadFileUnlessItMaySkip(t *testing.T) {
	d := newDesk(t)
	file := "id,name,category,creation_center,visibility\n" + d.vessel.String() + ",Ada,tug,oslo,all_centers\n" +
		"11111111-1111-4111-8111-111111111111,,tug,oslo,all_centers\n"
	im := edit.Import{
		Options: edit.Options{Source: "kari", Say: d.say}, Connect: d.connect,
		CSV: csvimport.Options{File: "ships.csv", Kind: csvimport.Vessels, Now: time.Now()},
	}
	_, err := im.Run(t.Context(), strings.NewReader(file))
	if _, exists := d.row(); err == nil || exists || !strings.Contains(strings.Join(d.said, "\n"), "ships.csv:3") {
		t.Fatalf("got %v, and said %q", err, d.said)
	}
	im.SkipBadRows = true
	done, err := im.Run(t.Context(), strings.NewReader(file))
	if v, _ := d.row(); err != nil || v.Name != "Ada" || done.Skipped != 1 || done.Shown[projection.InEffect] != 1 {
		t.Errorf("got %+v (%v), and the tables show %+v", done, err, v)
	}
}

func TestTheRestrictionOfADeletedVesselIsNotTakenForLost(t *testing.T) {
	d := newDesk(t)
	d.do("import Ada tug oslo public")
	d.do("delete")
	file := "id,name,category,creation_center,visibility\n" + d.vessel.String() + ",Ada,tug,oslo,creation_center_only\n" +
		"11111111-1111-4111-8111-111111111111,Bo,tug,oslo,all_centers\n"
	_, err := edit.Import{
		Options: edit.Options{Source: "kari", Say: d.say}, Connect: d.connect,
		CSV: csvimport.Options{File: "ships.csv", Kind: csvimport.Vessels, Now: time.Now()},
	}.Run(t.Context(), strings.NewReader(file))
	d.must(err)
}

func TestABadRowThatRestrictsADeletedVesselIsPlannedAsAChange(t *testing.T) {
	d := newDesk(t)
	d.do("import Ada tug oslo public")
	d.do("delete")
	file := "id,name,category,creation_center,visibility\n" + d.vessel.String() + ",,tug,oslo,creation_center_only\n" +
		"11111111-1111-4111-8111-111111111111,Bo,tug,oslo,all_centers\n"
	done, err := edit.Import{
		Options: edit.Options{Source: "kari", Say: d.say}, Connect: d.connect, SkipBadRows: true, Diff: true,
		CSV: csvimport.Options{File: "ships.csv", Kind: csvimport.Vessels, Now: time.Now()},
	}.Run(t.Context(), strings.NewReader(file))
	d.must(err)
	if done.Counts[edit.Changed] != 1 || done.Counts[edit.Same] != 0 {
		t.Errorf("the counts are %v", done.Counts)
	}
}

func TestAPublicationChecksItsFileAndSaysIfAHideLost(t *testing.T) {
	d := newDesk(t)
	publish := func(tail string, all ...events.Event) error {
		var lines []string
		for _, e := range all {
			line, err := e.MarshalJSON()
			d.must(err)
			lines = append(lines, string(line)+"\n")
		}
		p := edit.Publication{Options: edit.Options{Say: d.say}, File: "events.jsonl", Connect: d.connect}
		return p.Run(t.Context(), strings.NewReader(strings.Join(lines, "")+tail))
	}
	created := d.event(-time.Hour, publicAda)
	err := publish("garbage\n", created)
	if _, exists := d.row(); err == nil || exists {
		t.Fatalf("a bad line gave %v, and the vessel exists: %t", err, exists)
	}
	d.must(publish("", created, d.event(-time.Minute, revealing)))
	if err := publish("", d.event(-2*time.Minute, hiding)); !errors.Is(err, edit.ErrNotAsAsked) {
		t.Errorf("an overruled hide gave %v", err)
	}
	d.must(publish("", d.event(-30*time.Second, events.Deleted{})))
	if err := publish("", d.event(-2*time.Minute, hiding)); !errors.Is(err, edit.ErrNotAsAsked) {
		t.Errorf("an overruled hide of a deleted vessel, which would come back public, gave %v", err)
	}
}
