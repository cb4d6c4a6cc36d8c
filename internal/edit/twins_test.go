package edit_test

import (
	"context"
	"iter"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/edit"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

func idOf(t *testing.T, text string) edit.ID {
	t.Helper()
	id, err := events.ParseID(text)
	if err != nil {
		t.Fatal(err)
	}
	return edit.IDOf(id)
}

// fleetOf reads lines of an id and a row.
func fleetOf(t *testing.T, lines ...string) (file edit.File) {
	t.Helper()
	for _, line := range lines {
		id, rest, _ := strings.Cut(line, " ")
		file.Add(idOf(t, id), row(rest))
	}
	return file
}

var twinWarning = regexp.MustCompile(`warning: (\S+) has the same (\w+) as \S+ "(\w+)"`)

// twinsSaid gives each warning as ID/KIND/TWIN.
func (d *desk) twinsSaid() string {
	var all []string
	for _, m := range twinWarning.FindAllStringSubmatch(strings.Join(d.said, "\n"), -1) {
		all = append(all, strings.Join(m[1:], "/"))
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

var twinFleet = []string{
	"imo:1 Ada tug oslo public imo=1 callsign=LA1 mmsi=0",
	"callsign:LA1 Bo tug bergen public", // only its UUID shows its call sign
	"hull:3 Cy tug oslo restricted imo=IMO1",
	"hull:4 Di tug brest restricted imo=1.0 callsign=la1",
	"hull:5 Ed tug oslo public mmsi=0 flag=NO",
	"imo:6 Fy tug oslo public imo=6 mmsi=66",
}

func deskWithTwins(t *testing.T) *desk {
	t.Helper()
	d := newDesk(t)
	d.importFile(edit.Import{}, new(fleetOf(t, twinFleet...)))
	d.said = nil
	return d
}

func TestAnImportNamesTheTwinsThatItMakes(t *testing.T) {
	for name, c := range map[string]struct {
		file []string
		want string
	}{
		"the same file":    {twinFleet, ""},
		"a rename":         {[]string{"imo:1 Alma tug oslo -"}, ""},
		"a new vessel":     {[]string{"hull:7 Gro tug oslo - imo=6 mmsi=66"}, "hull:7/imo/Fy"},
		"a new identifier": {[]string{"hull:5 Ed tug oslo - mmsi=66"}, "hull:5/mmsi/Fy"},
		"within the file":  {[]string{"hull:7 Gro tug oslo - mmsi=7", "hull:8 Hal tug oslo - mmsi=7"}, "hull:7/mmsi/Hal"},
		"handed on":        {[]string{"hull:5 Ed tug oslo - mmsi=66", "imo:6 Fy tug oslo - mmsi=67"}, ""},
		"a placeholder":    {[]string{"hull:7 Gro tug oslo - mmsi=0"}, ""},
		"another kind":     {[]string{"hull:7 Gro tug oslo - mmsi=6"}, ""},
		"by the kind of id": {
			[]string{"hull:7 Gro tug oslo - callsign=La1"}, "hull:7/callsign/Ada hull:7/callsign/Bo hull:7/callsign/Di",
		},
	} {
		d := deskWithTwins(t)
		if d.importFile(edit.Import{}, new(fleetOf(t, c.file...))); d.twinsSaid() != c.want {
			t.Errorf("%s: got %q, want %q", name, d.said, c.want)
		}
	}
}

// countedJournal counts the scans of a journal.
type countedJournal struct {
	store.JournalReader
	scans *int
}

func (j countedJournal) Scan(ctx context.Context) iter.Seq2[store.JournalRow, error] {
	*j.scans++
	return j.JournalReader.Scan(ctx)
}

func TestAChangeNamesTwinsOnceItIsPublished(t *testing.T) {
	mmsi := func(value string) events.Created {
		return events.Created{Attributes: row("- - - - mmsi=" + value).Attributes}
	}
	for name, c := range map[string]struct {
		ids    string
		change events.Data
		want   string
		scans  int
	}{
		"hide":          {"imo:1", hiding, "imo:1/callsign/Bo imo:1/callsign/Di", 1},
		"delete":        {"imo:1", events.Deleted{}, "imo:1/callsign/Bo imo:1/callsign/Di imo:1/imo/Cy", 1},
		"all of them":   {"imo:1 callsign:LA1 hull:4", hiding, "", 1},
		"by id alone":   {"callsign:LA1", hiding, "callsign:LA1/callsign/Ada callsign:LA1/callsign/Di", 1},
		"no twin":       {"imo:6", hiding, "", 1},
		"no identifier": {"hull:5", hiding, "", 0},
		"reveal":        {"hull:3", revealing, "", 0},
		"rename":        {"imo:1", events.Created{Name: "Alma"}, "", 0},
		"set":           {"hull:5", mmsi("66"), "hull:5/mmsi/Fy", 1},
		"set of two":    {"hull:5 hull:3", mmsi("9"), "hull:5/mmsi/Cy", 1},
	} {
		for _, dryRun := range []bool{false, true} {
			d, scans := deskWithTwins(t), 0
			d.Keyspace.Journal = countedJournal{d.Keyspace.Journal, &scans}
			d.crossing = func() {
				if scans > 0 {
					t.Errorf("%s: it waited for a scan", name)
				}
			}
			if !dryRun {
				d.Publisher, d.Readers = servers{d}, servers{d}
			}
			var ids []edit.ID
			for id := range strings.FieldsSeq(c.ids) {
				ids = append(ids, idOf(t, id))
			}
			_, err := d.Change(t.Context(), ids, c.change, edit.Options{Source: "kari", Say: d.say})
			if err != nil || d.twinsSaid() != c.want || scans != c.scans {
				t.Errorf("%s, dry run %v: got %q after %d scans, want %q: %v", name, dryRun, d.said, scans, c.want, err)
			}
		}
	}
}

func TestAHideNamesATwinThatIsNotProjectedYet(t *testing.T) {
	d := deskWithTwins(t)
	d.send(1, d.event(-time.Hour, row("Gro tug oslo public mmsi=66")))
	_, err := d.Change(t.Context(), []edit.ID{idOf(t, "imo:6")}, hiding, edit.Options{Source: "kari", Say: d.say})
	if err != nil || d.twinsSaid() != "imo:6/mmsi/Gro" {
		t.Errorf("got %q, %v", d.said, err)
	}
}

func TestAllTwins(t *testing.T) {
	twins, err := edit.AllTwins(func(yield func(projection.Vessel, error) bool) {
		for _, line := range twinFleet {
			id, rest, _ := strings.Cut(line, " ")
			yield(projection.Vessel{UUID: idOf(t, id).UUID, Name: row(rest).Name, Attributes: row(rest).Attributes}, nil)
		}
		for i := range byte(2) { // UUIDs that end alike
			yield(projection.Vessel{UUID: uuid.UUID{0: i}, Name: "Gro"}, nil)
		}
	})
	var got []string
	for _, twin := range twins {
		got = append(got, twin.Shared.Kind+":"+twin.Shared.Value+"/"+twin.Vessel.Name)
	}
	const want = "callsign:LA1/Ada callsign:LA1/Bo callsign:LA1/Di imo:1/Ada imo:1/Cy imo:1/Di"
	if err != nil || strings.Join(got, " ") != want {
		t.Errorf("got %q, %v", got, err)
	}
}
