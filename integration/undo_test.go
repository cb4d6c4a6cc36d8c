package integration_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/harness"
)

func TestAnOperatorFindsWhatAProducerDidAndUndoesIt(t *testing.T) {
	const feed = events.Source("/feeds/ais")
	s := newRegister(t)
	s.OK("set", "imo:2", "--attribute", "flag=MT")
	s.Feed("id,port,departed_at\n1,NOBGO,"+time.Now().Add(-time.Hour).UTC().Format(time.RFC3339)+"\n",
		"import", "departures", "-", "--id-kind", "imo", "--wait").Exits(0)
	fleet := func() []string {
		s.CatchUp()
		return slices.Sorted(strings.Lines(s.OK("query", "list", "--unrestricted", "--output", "json").Stdout))
	}
	check := func(want []string) {
		t.Helper()
		if diff := cmp.Diff(want, fleet()); diff != "" {
			t.Fatal(diff)
		}
	}
	right := fleet()

	var lines []byte
	send := func(imo string, lead time.Duration, data events.Data) {
		id, _ := events.VesselID("imo", imo)
		line, err := feed.Event(id, data).At(time.Now().Add(lead)).MarshalJSON()
		if err != nil {
			t.Fatal(err)
		}
		lines = append(append(lines, line...), '\n')
	}
	send("1", 0, events.DepartureRecorded{Correction: true})
	send("1", 2*time.Second, events.VisibilityChanged{Visibility: events.CreationCenterOnly})
	send("2", 4*time.Minute, events.Deleted{})
	send("3", 4*time.Minute, events.VisibilityChanged{Visibility: events.AllCenters})
	send("4", 0, events.Created{Name: "Di", Category: "tug", CreationCenter: "oslo", Visibility: events.AllCenters})
	s.Feed(string(lines), "publish", "-").Exits(0)
	wrong := fleet()

	s.OK("history", "--since", "1h").Notes("/feeds/ais: 1 corrected, 1 deleted, 1 described, 1 hidden, 1 revealed, from ")
	type row struct {
		Subject  string
		InEffect bool `json:"in_effect"`
	}
	rows := harness.Lines[row](s.OK("history", "--source", string(feed), "--type", "deleted", "--output", "json"))
	if bo, _ := events.VesselID("imo", "2"); !slices.Equal(rows, []row{{bo.String(), true}}) {
		t.Errorf("got %+v", rows)
	}
	printed := s.OK("history", "--source", string(feed), "--events").Stdout
	if diff := cmp.Diff(slices.Sorted(strings.Lines(string(lines))), slices.Sorted(strings.Lines(printed))); diff != "" {
		t.Error(diff)
	}
	s.Run("history", "--until", "1h").Exits(1)

	undo := func(flags ...string) harness.Result {
		return s.Run(slices.Concat([]string{"undo", "--source", string(feed), "--since", "1h"}, flags)...)
	}
	length := s.Topic.Length()
	undo().Exits(1).Says("refused", "Bo", "brought back").Notes("2 changed", "2 refused", "--allow reveal", "nothing was published")
	undo("--allow", "reveal", "--dry-run", "--output", "csv").Exits(0).Says("Ada", "Bo", "Cy", "Di")
	s.Run("undo", "--source", "/feeds/other", "--since", "1h").Exits(1).Notes("no event")
	if s.Topic.Length() != length {
		t.Error("an event was published")
	}
	undo("--allow", "reveal").Exits(0).Notes("4 changed")
	check(right)
	length = s.Topic.Length()
	if undo().Exits(0).Notes("4 same"); s.Topic.Length() != length {
		t.Error("a second undo published an event")
	}

	type sent struct{ Source string }
	deletions := harness.Lines[sent](s.OK("history", "imo:4", "--type", "deleted", "--output", "json"))
	s.OK("undo", "--source", deletions[0].Source, "--since", "1h", "--allow", "reveal", "imo:1", "imo:2", "imo:4")
	// The hide of imo:3 is dated ahead, as the reveal was, so undoing it would have to wait.
	isCy := func(line string) bool { return strings.Contains(line, `"Cy"`) }
	wrong[slices.IndexFunc(wrong, isCy)] = right[slices.IndexFunc(right, isCy)]
	check(wrong)
}
