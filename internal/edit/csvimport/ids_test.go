package csvimport_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/edit/csvimport"
)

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
		{list: "IMO No.\n1\n2\n", kind: "imo"},
		{list: "Radio call sign\nLJCM\n", kind: "callsign", fault: `list:1: id: "Radio call sign" names the kind of id; if line 1 is a header`},
		{list: "N° IMO\n1\n2\n", kind: "imo"},
		{list: "partition,subject,reason\n0,imo:1,x\n0,,y\n1,imo:2,z\n"},
		{list: "action,id,name,detail\nchanged,imo:3,Cy,x\nmissing,imo:1,Ada,y\nmissing,imo:2,Bo,y\n"},
		{list: "Schiffsnummer\n1\n", kind: "imo", fault: `list:1: id: "Schiffsnummer" stands for a missing id; if line 1 is a header, call the column of ids "id"`},
		{list: "1\n2\n", fault: `list:1: id: "1" is not a UUID`},
		{list: "imo:1\nimo:2,Ada\n", fault: `list:2: id: "Ada" is not a UUID`},
		{list: "1,2020\n", kind: "imo", fault: "list:1: row: has several cells"},
		{list: "1\n#N/A\n", kind: "imo", fault: "list:2: id:"},
		{list: "name,id\nAda,imo:1\nBo\n", fault: "list:3: row: ends before"},
		{list: "name,id\nAda,\n", kind: "imo", fault: "list:2: id: missing"},
	} {
		var got []uuid.UUID
		var fault string
		noSubject, err := csvimport.ReadIDs(strings.NewReader(c.list), "list", c.kind, func(text string) error {
			id, err := events.ParseID(text)
			if err != nil && c.kind != "" {
				id, err = events.NewID(c.kind, text)
			}
			got = append(got, id.UUID)
			return err
		})
		if noSubject != strings.Count(c.list, "0,,y") {
			t.Errorf("%q: %d rows are said to have no subject", c.list, noSubject)
		}
		if err != nil {
			fault = err.Error()
		}
		if c.fault == "" && !slices.Equal(got, []uuid.UUID{one, two}) || !strings.HasPrefix(fault, c.fault) {
			t.Errorf("%q: got %v, %q", c.list, got, fault)
		}
	}
}

func TestACorrectionMaySayNone(t *testing.T) {
	o := csvimport.Options{Kind: csvimport.Departures, File: "f.csv", IDKind: "imo", Zone: "UTC", Correct: true, Now: now}
	got := read(t, strings.NewReader("Corrections,,\nid,port,departed_at\n1,A,2026-02-01 08:00\n2,,\n3,C,\n"), o)
	if len(got.rows) != 2 || got.rows[1].Data != (events.DepartureRecorded{Correction: true}) || len(got.bad) != 1 || got.fatal != nil {
		t.Errorf("got %+v", got)
	}
}
