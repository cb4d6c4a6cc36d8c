package edit_test

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/edit"
	"github.com/vesselprojector/vessel-projector/projection"
)

func TestADiffSaysWhatAnImportWouldDo(t *testing.T) {
	elsewhere, renamed := restrictedAda, publicAda
	elsewhere.CreationCenter, renamed.Name = "bergen", "Bo"
	left := events.DepartureRecorded{Port: "A", DepartedAt: time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)}
	ada := projection.Vessel{UUID: newDesk(t).vessel, Name: "Ada", Category: "cargo", CreationCenter: "oslo", Visibility: events.AllCenters}
	for name, c := range map[string]struct {
		past, file []events.Data
		at         time.Duration
		want       edit.Diff
	}{
		"new":          {nil, []events.Data{publicAda}, 0, edit.Diff{New: 1}},
		"same":         {[]events.Data{publicAda}, []events.Data{renamed, publicAda}, time.Second, edit.Diff{Same: 1}},
		"equal times":  {[]events.Data{publicAda}, []events.Data{renamed}, 0, edit.Diff{Changed: 1}},
		"revealed":     {[]events.Data{restrictedAda}, []events.Data{publicAda}, time.Second, edit.Diff{Changed: 1, Revealed: 1}},
		"moved":        {[]events.Data{publicAda}, []events.Data{elsewhere}, time.Second, edit.Diff{Moved: []edit.Move{{Vessel: ada, To: "bergen"}}, Hidden: 1}},
		"too early":    {[]events.Data{publicAda}, []events.Data{elsewhere}, -time.Second, edit.Diff{Overruled: 1}},
		"deleted":      {[]events.Data{publicAda, events.Deleted{}}, []events.Data{publicAda}, -time.Second, edit.Diff{Overruled: 1}},
		"departed":     {[]events.Data{publicAda}, []events.Data{left}, 0, edit.Diff{Changed: 1}},
		"corrected":    {[]events.Data{publicAda, left}, []events.Data{events.DepartureRecorded{Correction: true}}, time.Second, edit.Diff{Changed: 1}},
		"of no vessel": {nil, []events.Data{left}, 0, edit.Diff{NoVessel: 1}},
	} {
		d := newDesk(t)
		for _, data := range c.past {
			d.send(2, d.event(0, data))
		}
		var draft edit.Draft
		for _, data := range c.file {
			draft.Add(d.event(c.at, data))
		}
		for _, when := range []string{"before", "after"} {
			got, err := d.Diff(t.Context(), &draft)
			d.must(err)
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Errorf("%s, %s projecting: %s", name, when, diff)
			}
			d.project()
		}
	}
}

func TestStatsRankTheCommonestFirst(t *testing.T) {
	s := edit.NewStats()
	for _, center := range []string{"oslo", "bergen", "oslo", "alta"} {
		s.Add(projection.Vessel{CreationCenter: center, Visibility: events.CreationCenterOnly})
	}
	s.Add(projection.Vessel{CreationCenter: "oslo", Visibility: events.CreationCenterOnly, LastDeparturePort: "A"})
	if !slices.Equal(s.Center.Ranked(), []string{"oslo", "alta", "bergen"}) || s.Vessels != 5 || len(s.Port) != 1 ||
		!slices.Equal(s.Visibility.Ranked(), []string{"creation_center_only", "all_centers"}) {
		t.Errorf("got %+v", s)
	}
}
