package main

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
)

const (
	asVessels    = "import vessels - --dry-run --id-kind imo --set creation_center=oslo "
	asDepartures = "import departures - --dry-run --id-kind imo --zone Europe/Oslo --date-order dmy "
	shipsHeader  = "id,name,category\n"
	dummyRows    = "1234567,Ada,tug\n1,Bo,tug\nIMO 1234567,Cy,\n1234567,Di,tug\n"
	callsApart   = "id,port,departed_at,Time\n1,A,01.02.2026,06:10\n2,B,01.02.2026 00:00:00,745\n3,C,01.02.2026,24:00\n"
	movements    = "id,port,Kind of move,departed_at\n1,A,out,1.2.2026 9:00\n2,B,In,1.2.2026 9:00\n3,C,Expected,\n4,D,SHIFT. ,1.2.2026 9:00\n"
)

// summarize gives each printed event as name/category or port@time.
func summarize(t *testing.T, out string) (all []string) {
	t.Helper()
	for line := range strings.Lines(out) {
		var e events.Event
		if err := e.UnmarshalJSON([]byte(line)); err != nil {
			t.Fatal(err)
		}
		switch d := e.Data.(type) {
		case events.Created:
			all = append(all, d.Name+"/"+d.Category)
		case events.DepartureRecorded:
			all = append(all, d.Port+"@"+d.DepartedAt.Format(time.TimeOnly))
		}
	}
	return all
}

func TestImportGivesTheseEvents(t *testing.T) {
	for _, c := range []struct{ args, file, want, lastSaid string }{
		{asVessels, shipsHeader + "1,Ada,tug\n1,ADA,tug\n1,Bo,tug\n", "Bo/tug", ""},
		{asVessels + "--skip-bad-rows", shipsHeader + dummyRows, "Bo/tug", "skipped 3 bad rows"},
		{asVessels + "--allow-shared-ids --default category=Other", shipsHeader + dummyRows, "Di/tug Bo/tug", ""},
		{asVessels + "--where category=tug", shipsHeader + dummyRows, "Di/tug Bo/tug", ""},
		{asVessels + "--where category= --default category=x", shipsHeader + dummyRows, "Cy/x", ""},
		{asVessels + "--encoding windows-1252 --as-of 2026-01-01", shipsHeader + "1,Bl\xe5,tug\n", "Blå/tug", ""},
		{asVessels + "--encoding windows-1252", "\ufeff" + shipsHeader + "1,Blå,tug\n", "Blå/tug", ""},
		{asVessels + "--cargo pétrolier", shipsHeader + "1,Ada,Pe\u0301trolier\n", "Ada/cargo", ""},
		{asVessels + "--cargo pe\u0301trolier", shipsHeader + "1,Ada,Pétrolier\n", "Ada/cargo", ""},
		{asVessels + "--default category=x", "id,name,category,visibility\n1,Ada,NULL,NULL\n2,NULL,\\N,\\N\n", "Ada/x NULL/x", ""},
		{asDepartures, "id,port,departed_at\n1,A,2026-02-01T09:00Z[UTC]\n", "A@09:00:00", ""},
		{asDepartures, "id,port,departed_at,Sold\n1,A,01.02.2026,1/1/1900 12:00:00 AM\n", "A@23:00:00", ""},
		{asDepartures + "--column departed_time=time", callsApart, "A@05:10:00 B@06:45:00 C@23:00:00", ""},
		{asDepartures + "--set departed_time=00:00", callsApart, "A@23:00:00 B@23:00:00 C@23:00:00", ""},
		{asDepartures, "id,port,departed_at,Built\n1,A,01.02.2026,2004\n", "A@23:00:00", ""},
		{asDepartures, "id,port,departed_at,Stay\n1,A,01.02.2026 00:00,2:30\n2,B,01.02.2026 09:00,2:30\n", "A@23:00:00 B@08:00:00", ""},
		{asDepartures + "--where kind_of_move=Out --where Kind-of-move=shift", movements, "A@08:00:00 D@08:00:00", ""},
		{asDepartures + "--where kind_of_move=Out --where kind_of_move=In --where port=b", movements, "B@08:00:00", ""},
		{asDepartures + "--skip-bad-rows --where port=c --where port=d", movements, "D@08:00:00", "skipped 1 bad rows"},
	} {
		code, out, errOut := offline(t, c.file, strings.Fields(c.args)...)
		said := strings.Split(strings.TrimSpace(errOut), "\n")
		if code != 0 || !slices.Equal(summarize(t, out), strings.Fields(c.want)) || !strings.Contains(said[len(said)-1], c.lastSaid) {
			t.Errorf("%s: exit %d\n%s%s", c.args, code, out, errOut)
		}
	}
}

func TestImportNamesTheCauseAndTheFlag(t *testing.T) {
	const ship = shipsHeader + "1,Ada,tug\n"
	const call = "id,port,departed_at\n1,A,01.02.2026 09:00\n"
	for _, c := range []struct{ args, file, want string }{
		{asVessels, shipsHeader + dummyRows, `stdin:2: id: "1234567" has three or more names in this file, so it may stand for several vessels; if it is one vessel, add --allow-shared-ids`},
		{asVessels, ship + "IMO0000000,Bo,tug\n", `stdin:3: id: "IMO0000000" stands for a missing id`},
		{asVessels + "--id-kind=", shipsHeader + "00000000-0000-0000-0000-000000000000,Ada,tug\n", "stdin:2: id: the zero UUID"},
		{asVessels + "--id-kind=", ship, "use --id-kind"},
		{asVessels + "--set id=7", ship, "--set: one id for many rows"},
		{asVessels + "--default id=7", ship, "--default: one id for many rows"},
		{asVessels + "--default creation_center=x", ship, "--default: creation_center is also set"},
		{asVessels + "--default visibility=open", "id,name,category,visibility\n1,Ada,tug,\n", `--default: visibility: "open"`},
		{asVessels + "--column name=navn", ship, "use --column name=HEADER or --set name=VALUE"},
		{asVessels + "--column port=x", ship, `--column: vessels have no field "port"`},
		{asVessels + "--where kind=tug", ship, `--where: no column named "kind"`},
		{asVessels + "--where category=tog", ship, "--where: no row of stdin matches"},
		{asVessels + "--where category", ship, "HEADER=VALUE"},
		{asVessels + "--cargo (", ship, "--cargo: "},
		{asVessels + "--as-of 2099-01-01T00:00Z", ship, "--as-of: 2099"},
		{asVessels, shipsHeader + "1,B\xf8,tug\n", "not UTF-8; name its encoding with --encoding"},
		{asVessels + "--encoding windows-1252", shipsHeader + "1,Blå,tug\n", "the file is UTF-8"},
		{asVessels + "--encoding latin1 --skip-bad-rows --allow-shared-ids", ship + strings.Repeat("2,Bo,tug\n", 9000) + "3,Blå,tug", "the file is UTF-8"},
		{"publish - --dry-run --encoding windows-1252", line, "the file is UTF-8"},
		{asVessels, shipsHeader + "1,B\ufffdL,tug\n", "has lost a character in a conversion; type it again\n"},
		{asVessels + "--attribute flag=Flag", ship, `--attribute: no column named "Flag"`},
		{asVessels + "--allow all", ship, "--allow"},
		{asDepartures + "--as-of 2026-01-01", call, "--as-of: only for vessels"},
		{asDepartures, call + "2,N/A,01.02.2026 09:00\n", "stdin:3: port: missing"},
		{"hide - --id-kind imo", "Skipsnummer\n1\n", "if line 1 is a header"},
		{"set imo:1", "", "nothing to set"},
		{"set imo:1 --center _ALL", "", "_ALL"},
		{"set imo:1 --attribute flag", "", "KEY=VALUE"},
		{asVessels + "--encoding windows-1252", "\x1f\x8b\x08\x00", "gzip"},
		{asVessels, "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "a workbook; save the sheet as CSV"},
		{asVessels, "PK\x03\x04\xff", "a workbook or a zip archive"},
		{asVessels, "\ufeff[{\"id\":1}]", "is JSON"},
		{"publish - --dry-run", "\x1f\x8b\x08\x00", "gzip"},
		{asDepartures + "--skip-bad-rows", callsApart, `times under "Time"; use --column departed_time=HEADER`},
		{asDepartures, "id,port,departed_at,Hour\n1,A,01.02.2026 00:00,0610\n", `times under "Hour"`},
		{asDepartures + "--column departed_time=Time", callsApart + "4,D,01.02.2026,\n", "stdin:5: departed_time: missing"},
		{asDepartures, "id,port,departed_at,At\n1,A,01.02.2026,06:10 LT\n", `times under "At"`},
		{asDepartures, "id,port,departed_at,At\n1,A,01.02.2026,30.12.1899 06:10:00\n", `times under "At"`},
		{asDepartures, "id,port,departed_at\n1,A,2026-02-01T09:00[Asia/Tokyo]\n", "is not a time"},
		{asDepartures, call + "2,NULL,01.02.2026 09:00\n", "stdin:3: port: missing"},
		{asVessels, ship + "2,\\N,tug\n", "stdin:3: name: missing"},
		{asVessels + "--skip-bad-rows", ship + "ID,type,ship\n2,tug,Bo\n", `stdin:3: header: no column named "name" or "category"`},
		{"publish - --dry-run", "{\n  \"id\": \"1\"\n}\n", "stdin:1: the JSON is spread over several lines"},
		{asDepartures + "--set departed_time=10:00", call, "another time of day"},
		{asDepartures + "--zone=", call, "has no zone; name the file's with --zone"},
		{asDepartures + "--zone=Mars", call, "--zone: "},
		{asDepartures + "--date-order=", call, "--date-order dmy"},
	} {
		if code, out, errOut := offline(t, c.file, strings.Fields(c.args)...); code != 2 || out != "" || !strings.Contains(errOut, c.want) {
			t.Errorf("%s: exit %d, want %s\n%s%s", c.args, code, c.want, out, errOut)
		}
	}
}

func TestAnIDNamesTheVesselThatAnImportMade(t *testing.T) {
	for _, cell := range []string{"9074729", "IMO 9074729", "imo:9074729", "9074729.0", "９０７４７２９", "9.074729E+06"} {
		_, out, _ := offline(t, shipsHeader+cell+",Ada,tug\n", strings.Fields(asVessels)...)
		var e events.Event
		if err := e.UnmarshalJSON([]byte(out)); err != nil || !strings.Contains(out, `"attributes":{"imo":"9074729"}`) || !strings.HasSuffix(e.Source, "stdin") {
			t.Fatalf("%s: %v in %s", cell, err, out)
		}
		want := e.Subject
		for _, c := range [][2]string{
			{"imo:" + cell, ""}, {" IMO : " + cell, "mmsi"}, {cell, "imo"},
			{want.String(), "imo"}, {"{" + strings.ToUpper(want.String()) + "}", ""}, {want.URN(), ""},
		} {
			if got, err := parseID(c[0], c[1]); err != nil || got.UUID != want {
				t.Errorf("%q: got %s, %v; want %s", c, got.UUID, err, want)
			}
		}
	}
}

func TestADryRunDropsNothingInSilence(t *testing.T) {
	const none = "id,port,departed_at\n4,,\n"
	if code, out, errOut := offline(t, none, "import", "departures", "-", "--id-kind", "imo", "--correct", "--dry-run"); code != 0 || !strings.Contains(out, `"correction":true`) {
		t.Errorf("a correction that says none: %d, %q, %q", code, out, errOut)
	}
}

func TestASetVisibilityDoesNotOverruleARestriction(t *testing.T) {
	const file = "id,name,category,creation_center,visibility\n4,Ada,tug,oslo,creation_center_only\n"
	code, out, errOut := offline(t, file, "import", "vessels", "-", "--id-kind", "imo", "--set", "visibility=all_centers", "--dry-run")
	if code != 2 || out != "" || !strings.Contains(errOut, "--set") {
		t.Errorf("got %d, %q, %q", code, out, errOut)
	}
}

func TestAnExportsNamesImportAsTheyWere(t *testing.T) {
	for _, name := range []string{"=X", "'=X", "نجم\u200f 2", "Ada\u00a0II"} {
		file := "uuid,name,category,creation_center,last_departure_time\n0b5e7c1e-8f4a-4f0e-9d57-3c1f6f0a2b11," + defuse(cell(name)) + ",tug,oslo,\n"
		_, out, errOut := offline(t, file, "import", "vessels", "-", "--dry-run")
		var e events.Event
		if err := e.UnmarshalJSON([]byte(out)); err != nil || e.Data.(events.Created).Name != name {
			t.Errorf("%q comes back as %q: %v, %s", name, out, err, errOut)
		}
	}
}

func TestSkippingARowLosesNoRestriction(t *testing.T) {
	const (
		idFirst = "id,name,category,visibility\n1,Ada,tug,all_centers\n"
		idLater = "name,id,category,visibility\nAda,1,tug,all_centers\n"
		only    = "creation_center_only"
	)
	for _, c := range []struct {
		flags, file string
		code, hides int
	}{
		{"", idFirst + "2,,tug," + only, 0, 1},
		{"", idFirst + "2,#REF!,tug,CREATION_CENTER_ONLY", 0, 1},
		{"", idFirst + "2,Star, The,tug," + only, 0, 1},
		{"", idFirst + `2,"Anna" II,tug,` + only, 0, 1},
		{"", idFirst + "2,A,tug,\n2,B,tug,\n2,C,tug," + only, 0, 1},
		{"--default visibility=" + only, idFirst + "2,,tug,", 0, 1},
		{"--set visibility=all_centers", idFirst + "2,#REF!,tug," + only, 0, 1},
		{"", idFirst + "2,,tug,all_centers", 0, 0},
		{"", idFirst + "n/a,Bo,tug," + only, 0, 0},
		{"--where name=Ada", idFirst + "2,,tug," + only, 0, 0},
		{"", idFirst + "9.1E+06,Bo,tug," + only, 2, 0},
		{"", idLater + "Star, The,2,tug," + only, 2, 0},
		{"", "id,name,category,visibility\n2,,tug," + only, 2, 0},
	} {
		code, out, errOut := offline(t, c.file, strings.Fields(asVessels+"--skip-bad-rows "+c.flags)...)
		hides := strings.Count(out, string(events.TypeVisibilityChanged))
		if code != c.code || hides != c.hides || code != 0 && !strings.Contains(errOut, "restrict") {
			t.Errorf("%s %q: exit %d, %d hides\n%s", c.flags, c.file, code, hides, errOut)
		}
	}
}
