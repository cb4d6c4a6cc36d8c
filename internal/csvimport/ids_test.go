package csvimport_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/csvimport"
)

func TestAnIDNamesTheVesselThatAnImportMade(t *testing.T) {
	for _, cell := range []string{"9074729", "IMO 9074729", "imo:9074729", "9074729.0", "９０７４７２９", "9.074729E+06"} {
		want := read(t, strings.NewReader(header+cell+",Ada,Tug,\n"), vesselOptions()).events[0].Subject
		for _, c := range [][2]string{
			{"imo:" + cell, ""}, {" IMO : " + cell, "mmsi"}, {cell, "imo"},
			{want.String(), "imo"}, {"{" + strings.ToUpper(want.String()) + "}", ""}, {want.URN(), ""},
		} {
			if got, err := csvimport.ParseID(c[0], c[1]); err != nil || got.UUID != want {
				t.Errorf("%q: got %s, %v; want %s", c, got.UUID, err, want)
			}
		}
	}
	for text, want := range map[string]string{
		"9074729": "nor KIND:VALUE", "12:30": "nor KIND:VALUE", ":1": "nor KIND:VALUE", "": "nor KIND:VALUE",
		"imo:": "missing", "imo:0000000": "missing id", "imo:9.07E+06": "lost digits",
	} {
		if _, err := csvimport.ParseID(text, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestListsOfIDsAsPeopleSaveThem(t *testing.T) {
	one, _ := events.VesselID("imo", "1")
	two, _ := events.VesselID("imo", "2")
	for _, c := range []struct{ list, kind, fault string }{
		{list: "imo:1\nimo:2"},
		{list: "\ufeffimo:1\r\n\r\n  \"imo:2\"\u00a0\r\n"},
		{list: "# sold; see the minutes\nimo:1,\r;;\rimo:2\t\r"},
		{list: "imo:1, " + two.String() + "\n"},
		{list: "ID\nimo:1\nimo:2\n"},
		{list: "name;id;uuid\n\"Ada; Bo\";7;" + one.String() + "\nCy, Di;8;imo:2\n"},
		{list: "IMO Number,Name\n1.0,Ada\nIMO 2,Bo\n", kind: "imo"},
		{list: "1\n2\n", kind: "imo"},
		{list: "1\n2\n", fault: `list:1: id: "1" is not a UUID`},
		{list: "imo:1\nimo:2,Ada\n", fault: `list:2: id: "Ada" is not a UUID`},
		{list: "1,2020\n", kind: "imo", fault: "list:1: row: has several cells"},
		{list: "1\n#N/A\n", kind: "imo", fault: "list:2: id:"},
		{list: "name,id\nAda,imo:1\nBo\n", fault: "list:3: row: ends before"},
		{list: "name,id\nAda,\n", kind: "imo", fault: "list:2: id: missing"},
	} {
		var got []uuid.UUID
		var fault string
		ids, err := csvimport.ReadIDs(strings.NewReader(c.list), "list", c.kind)
		if err != nil {
			fault = err.Error()
		}
		for _, id := range ids {
			got = append(got, id.UUID)
		}
		if c.fault == "" && !slices.Equal(got, []uuid.UUID{one, two}) || !strings.HasPrefix(fault, c.fault) {
			t.Errorf("%q: got %v, %q", c.list, got, fault)
		}
	}
}

func TestTheCorrectionThatLeftLastIsSentLast(t *testing.T) {
	o := csvimport.Options{Kind: csvimport.Departures, File: "f.csv", IDKind: "imo", Zone: "UTC", CorrectedAt: now, Check: checkClock}
	got := read(t, strings.NewReader("Corrections,,\nid,port,departed_at\n"+
		"1,A,2026-02-01 08:00\n1,A,2026-02-03 08:00\n1,B,2026-02-02 08:00\n1,A,2026-02-03 08:00\n1,,\n2,,\n3,C,\n"), o)
	var said []string
	for _, e := range got.events {
		d, _ := e.Data.(events.DepartureRecorded)
		if !d.Correction || !e.Time.Equal(now) {
			t.Errorf("%+v is no correction dated now", e)
		}
		said = append(said, d.Port+"@"+d.DepartedAt.Format(time.DateOnly))
	}
	if want := []string{"A@2026-02-01", "A@2026-02-03", "@0001-01-01"}; !slices.Equal(said, want) || len(got.bad) != 1 || got.fatal != nil {
		t.Errorf("got %v, %v, %v; want %v and one bad row", said, got.bad, got.fatal, want)
	}
}

func TestEveryImportIsBeforeAfterImports(t *testing.T) {
	if last := csvimport.DefaultAsOf(time.Date(2100, time.January, 1, 0, 0, 0, 0, time.UTC)); !last.Before(csvimport.AfterImports) {
		t.Errorf("an import in 2100 is dated %s", last)
	}
}
