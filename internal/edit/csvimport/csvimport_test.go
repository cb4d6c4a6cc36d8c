package csvimport_test

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/edit/csvimport"
)

const (
	header = "imo,name,ship_type,remarks\n"
	first  = "1000001,Belle Étoile,Bulk carrier,\n"
	second = "1000002,Nord Lys,Tug,laid up\n"
	fleet  = header + first + second
)

var now = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)

func vesselOptions() csvimport.Options {
	return csvimport.Options{
		Kind: csvimport.Vessels, File: "f.csv", IDKind: "imo", Cargo: "BULK|container", Now: now,
		Columns: map[string]string{"id": "imo", "category": "ship_type"},
		Set:     map[string]string{"creation_center": "oslo"},
	}
}

type result struct {
	rows  []csvimport.Row
	bad   []string
	fatal error
}

func read(t *testing.T, r io.Reader, o csvimport.Options) (got result) {
	t.Helper()
	for e, err := range csvimport.Read(r, o) {
		var row *csvimport.RowError
		switch {
		case got.fatal != nil:
			t.Fatalf("reading went on after: %v", got.fatal)
		case errors.As(err, &row):
			got.bad = append(got.bad, row.Error())
		case err != nil:
			got.fatal = err
		case e.Data != nil:
			got.rows = append(got.rows, e)
		}
	}
	return got
}

func readClean(t *testing.T, file string, o csvimport.Options) []csvimport.Row {
	t.Helper()
	// Single bytes put every CRLF across two reads.
	got := read(t, iotest.OneByteReader(strings.NewReader(file)), o)
	if got.bad != nil || got.fatal != nil {
		t.Fatalf("bad rows %q, error %v", got.bad, got.fatal)
	}
	return got.rows
}

func idOf(kind, value string) events.ID {
	return events.ID{UUID: uuid.NewSHA1(uuid.NameSpaceURL, []byte(kind+":"+value)), Kind: kind, Value: value}
}

func imo(number string) uuid.UUID { return idOf("imo", number).UUID }

func attributes(pairs ...string) events.Attributes {
	all := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		all[pairs[i]] = pairs[i+1]
	}
	return events.NewAttributes(all)
}

func TestVessels(t *testing.T) {
	o := vesselOptions()
	o.Attributes = map[string]string{"Note": "Remarks"}
	want := []csvimport.Row{
		{ID: idOf("imo", "1000001"), Data: events.Created{
			Name: "Belle Étoile", Category: "cargo", CreationCenter: "oslo", Attributes: attributes("imo", "1000001", "type", "Bulk carrier"),
		}},
		{ID: idOf("imo", "1000002"), Data: events.Created{
			Name: "Nord Lys", Category: "tug", CreationCenter: "oslo", Attributes: attributes("imo", "1000002", "note", "laid up"),
		}},
	}
	if diff := cmp.Diff(want, readClean(t, fleet, o)); diff != "" {
		t.Error(diff)
	}
}

func TestAnExportIsReadAsItWasWritten(t *testing.T) {
	file := "uuid,name,category,visibility,creation_center,last_departure_port,last_departure_time,attributes,imo,length\n" +
		imo("1").String() + `,'=Ada;'-1,na,all_centers,'-,A,2026-03-01T08:00:00Z,"{""flag"":""NA"",""imo"":""1"",""length"":""12.0""}",2,12.0` + "\n"
	want := events.Created{
		Name: "=Ada;-1", Category: "na", CreationCenter: "-", Visibility: events.AllCenters,
		Attributes: attributes("flag", "NA", "imo", "2", "length", "12.0"),
	}
	o := csvimport.Options{Kind: csvimport.Vessels}
	if got := readClean(t, file, o); got[0].Data != want || got[0].ID.UUID != imo("1") {
		t.Errorf("got %+v", got)
	}
	if got := read(t, strings.NewReader(strings.Replace(file, "{", "", 1)), o); len(got.bad) != 1 || !strings.Contains(got.bad[0], "not a JSON object") {
		t.Errorf("got %+v", got)
	}
}

func TestAMarkForNoValueIsAnEmptyCell(t *testing.T) {
	o := vesselOptions()
	o.Defaults = map[string]string{"category": "other"}
	for want, cells := range map[string][]string{
		"other":   {"-", "--", "–", "-0-", "NA", "n/a", "N.A.", "(null)", "NaN", "None", "?", "Ｎ／Ａ", `="-"`},
		"unknown": {"Unknown"}, "0": {"0"}, "navy": {"Navy"},
	} {
		for _, cell := range cells {
			got, _ := readClean(t, header+"1,NA,"+cell+",\n", o)[0].Data.(events.Created)
			if got.Category != want || got.Name != "NA" {
				t.Errorf("%s: got %+v", cell, got)
			}
		}
	}
}

func TestRowsThatAreLeftOutAreTold(t *testing.T) {
	var got []uuid.UUID
	o := vesselOptions()
	o.Where = map[string][]string{"remarks": {""}}
	for row, err := range csvimport.Read(strings.NewReader(fleet+"3,,Tug,\n4,A\n,B,Tug,\n"), o) {
		if (err != nil || row.Data == nil) && row.ID.UUID != uuid.Nil {
			got = append(got, row.ID.UUID)
		}
	}
	if diff := cmp.Diff([]uuid.UUID{imo("1000002"), imo("3"), imo("4")}, got); diff != "" {
		t.Error(diff)
	}
}

func TestFieldsComeFromColumnsOfTheirName(t *testing.T) {
	id := imo("1")
	file := "ID,Name,Category,Creation Center,Visibility\n{" + id.String() + `},"A ""B"", C",Tug,12.0,ALL_CENTERS` + "\nx,D,Tug,oslo,\n"
	got := read(t, strings.NewReader(file), csvimport.Options{Kind: csvimport.Vessels, Now: now})
	want := events.Created{Name: `A "B", C`, Category: "tug", CreationCenter: "12", Visibility: events.AllCenters}
	if len(got.rows) != 1 || got.rows[0].Data != want || got.rows[0].ID.UUID != id || len(got.bad) != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestDepartures(t *testing.T) {
	file := "id;port;departed_at\n3E2345;nobgo;01.02.2026 10:00\n3E2345;NOBGO.;2026-02-01T09:00Z\n" +
		"3E2345;NOOSL;01.02.2026 10:00\n3E2345;NOBGO;02.02.2026 10:00\n3E2345;NOBGO;02.03.2026 10:00\n"
	got := read(t, strings.NewReader(file), csvimport.Options{
		Kind: csvimport.Departures, File: "f.csv", IDKind: "callsign", Zone: "Europe/Oslo", DateOrder: "dmy", Now: now,
	})
	if len(got.rows) != 4 || got.rows[0] != got.rows[1] || len(got.bad) != 1 || !strings.HasPrefix(got.bad[0], "f.csv:6: departed_at: 2026-03-02T09:00:00Z is more than") {
		t.Fatalf("want four rows and one from the future, got %+v", got)
	}
	at := time.Date(2026, time.February, 1, 9, 0, 0, 0, time.UTC)
	want := csvimport.Row{ID: idOf("callsign", "3E2345"), Data: events.DepartureRecorded{Port: "NOBGO", DepartedAt: at}}
	if diff := cmp.Diff(want, got.rows[0]); diff != "" {
		t.Error(diff)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := readClean(t, fleet, vesselOptions())
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(fleet) }
	for name, file := range map[string]string{
		"semicolons":            with(",", ";"),
		"tabs":                  with(",", "\t"),
		"sep line":              "sep=|\n" + with(",", "|"),
		"CRLF":                  with("\n", "\r\n"),
		"CR":                    with("\n", "\r"),
		"no last line end":      strings.TrimSuffix(fleet, "\n"),
		"header in words":       with("imo", "IMO", "ship_type", "Ship Type"),
		"header on two lines":   with("ship_type", "\"Ship\ntype\""),
		"padding":               with(",", " , ", "Tug", "\"Tug\"\u200b"),
		"empty rows":            "\n" + header + "\n  \n" + first + ",,,\n" + second + "\n",
		"titles":                "\"Fleet; name, type\n# 2026,,,\n\n" + fleet,
		"trailing separators":   with("\n", ",\n"),
		"the same in data only": header + strings.ReplaceAll(first+second, "\n", ",\n"),
		"the same in header":    with("remarks", "remarks,,"),
		"joined files":          header + first + "\ufeff" + fleet,
		"joined, other order":   header + first + "Ship Type,Name,IMO\nTug,Nord Lys,1000002\n",
		"unused twin columns":   with("remarks", "x,x", "carrier", "carrier,", "Tug", "Tug,"),
		"remark on two lines":   with("laid up", "\"laid up,\nsince May\""),
		"quote inside a cell":   with("laid up", `12" hose`),
		"ids as numbers":        with("1000001", "1000001.0", "1000002", "1.000002E+06"),
		"ids with their kind":   with("1000001", "IMO1000001", "1000002", "imo 1 000 002"),
		"a title in brackets":   "[Fleet] <draft>\n" + fleet,
		"ids as text":           with("1000001", `="1000001"`),
		"full-width codes":      with("1000002", "１０００００２", "Tug", "Ｔｕｇ"),
		"NFD, no-break space":   with("É", "E\u0301", "Nord Lys", "Nord\u00a0Lys"),
	} {
		t.Run(name, func(t *testing.T) {
			o := vesselOptions()
			o.File = name
			if diff := cmp.Diff(want, slices.Compact(readClean(t, file, o))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestABadRowCostsOnlyItself(t *testing.T) {
	for row, want := range map[string]string{
		"3,,Tug,":             "name: missing",
		",A,Tug,":             "id: missing",
		"N/A,A,Tug,":          `id: "N/A" stands for a missing id`,
		"1.23457E+06,A,Tug,":  `id: "1.23457E+06" is a number that has lost digits`,
		"9.299.408,A,Tug,":    `id: "9.299.408" looks like a number with thousands`,
		"3,#REF!,Tug,":        `name: "#REF!" is a spreadsheet's error`,
		"3,\"A\nB\",Tug,":     `name: "A\nB" holds a control character`,
		"3,B\ufffdMLO,Tug,":   "name: \"B\ufffdMLO\" has lost a character",
		"3,Tug,laid up":       "row: ends after cell 3",
		"3,Star, The,Tug,":    "row: 5 cells",
		`3,"Anna" II,Tug,`:    "row: text follows a closing quote",
		"3,A,Tug,laid up,too": "row: 5 cells",
	} {
		got := read(t, strings.NewReader("Fleet\r\n"+header+first+row+"\n"+second), vesselOptions())
		if len(got.rows) != 2 || got.fatal != nil || len(got.bad) != 1 || !strings.HasPrefix(got.bad[0], "f.csv:4: "+want) {
			t.Errorf("%q: got %d events, %q, %v; want %s", row, len(got.rows), got.bad, got.fatal, want)
		}
	}
}

func TestFaultsOfTheWholeFile(t *testing.T) {
	for _, c := range []struct{ file, want string }{
		{"", "f.csv: no header"},
		{"Fleet\nimo,navn,ship_type\n1,A,Tug\n", `f.csv:2: header: no column named "name" among "imo", "navn", "ship_type"`},
		{"imo|name|ship_type\n", "the separator must be"},
		{"imo,name,ship_type,name\n", "f.csv:1: name: columns 2 and 4"},
		{first + header + second, "f.csv:1: row: looks like data"},
		{second + "imo,name,ship_type,\n" + second, "f.csv:1: row: looks like data"},
		{fleet + "3,B\xd8MLO,Tug,\n", "f.csv:4: file: not UTF-8"},
		{header + strings.Repeat(first, 300) + "3,B\xd8MLO,Tug,\n", "f.csv:302: file: not UTF-8"},
		{"i\x00m\x00o\x00\n\x00", "not UTF-8"},
		{"Fleet,,,\nMarch 2026,,,\n,Hull,Ship,Built\n1,1000001,Ada,1999\n", `f.csv:3: header: no column named "imo" or "name" or "ship_type" among "", "Hull"`},
		{"\n[\n {\"imo\": 1}\n]", "is JSON"},
		{`{"imo":1,"name":"` + strings.Repeat("x", 1<<20), "is JSON"},
		{"<?xml version=\"1.0\"?>\n<fleet/>", "is XML"},
		{"<table border=1>\n<tr>", "or HTML"},
		{header + "3,\"A,Tug,\n" + first, "f.csv:2: row: a quote is never closed"},
		{header + "3,\"A,Tug,\n4,\"B\",Tug,\n", "f.csv:2: row: a quote is not closed, and takes in the rows up to line 3"},
		{header + "3,A,Tug,\"old\n" + first + "4,B,Tug,12\"\n", "f.csv:2: row: a quote is not closed, and takes in the rows up to line 4"},
	} {
		got := read(t, strings.NewReader(c.file), vesselOptions())
		if got.fatal == nil || !strings.Contains(got.fatal.Error(), c.want) || got.bad != nil {
			t.Errorf("got %v and %q, want %s", got.fatal, got.bad, c.want)
		}
	}
}

func TestFaultsOfTheOptions(t *testing.T) {
	for want, change := range map[string]func(*csvimport.Options){
		`--set: vessels have no field "port"`: func(o *csvimport.Options) { o.Set["port"] = "x" },
		"--column: category is also set":      func(o *csvimport.Options) { o.Set["category"] = "tug" },
		"nothing follows name=":               func(o *csvimport.Options) { o.Columns["name"] = "" },
		`no column named "shown"`:             func(o *csvimport.Options) { o.Columns["visibility"] = "shown" },
		`--set: visibility: "everyone"`:       func(o *csvimport.Options) { o.Set["visibility"] = "everyone" },
		"not a UUID":                          func(o *csvimport.Options) { o.IDKind = "" },
		"--cargo: ":                           func(o *csvimport.Options) { o.Cargo = "(" },
		"--zone: ":                            func(o *csvimport.Options) { o.Zone = "Local" },
		"--date-order: ":                      func(o *csvimport.Options) { o.DateOrder = "ymd" },
		`--attribute: no column named "flag"`: func(o *csvimport.Options) { o.Attributes = map[string]string{"flag": "flag"} },
		"--attribute: only for vessels": func(o *csvimport.Options) {
			*o = csvimport.Options{Kind: csvimport.Departures, Attributes: map[string]string{"flag": "flag"}}
		},
	} {
		o := vesselOptions()
		change(&o)
		got := read(t, strings.NewReader(fleet), o)
		if got.fatal == nil || !strings.Contains(got.fatal.Error(), want) || got.bad != nil || got.rows != nil {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}

func TestARunawayRowIsRefusedEarly(t *testing.T) {
	for _, filler := range []string{"x", "x\n", "\n\",\""} {
		file := strings.NewReader(header + `3,"` + strings.Repeat(filler, 4<<20))
		got := read(t, file, vesselOptions())
		if got.fatal == nil || !strings.Contains(got.fatal.Error(), "f.csv:2: ") || !strings.Contains(got.fatal.Error(), "limit of 256 KiB") {
			t.Errorf("%q: got %v", filler, got.fatal)
		}
		if used := file.Size() - int64(file.Len()); used > 1<<20 {
			t.Errorf("%q: read %d bytes first", filler, used)
		}
	}
}

func TestAFailedReadIsNotTheEndOfTheFile(t *testing.T) {
	broken := errors.New("disk on fire")
	got := read(t, io.MultiReader(strings.NewReader(fleet+"3,A,Tu"), iotest.ErrReader(broken)), vesselOptions())
	if !errors.Is(got.fatal, broken) {
		t.Errorf("got %+v", got)
	}
}

func TestARowThatSlidUnderAPaddedHeader(t *testing.T) {
	const padded = "imo,name,ship_type,\n1,A,Tug,\n2,B,Tug,\n3,Star, The,Tug\n0000000,C,Tug,\n"
	got := read(t, strings.NewReader(padded), vesselOptions())
	if len(got.rows) != 2 || len(got.bad) != 2 || !strings.Contains(got.bad[0], "needs quotes") || !strings.Contains(got.bad[1], "missing id") {
		t.Errorf("got %v, %q", got.rows, got.bad)
	}
}

func TestIdentifiersAreCheckedAsIDsAre(t *testing.T) {
	for _, c := range []struct{ key, cell, want, bad string }{
		{"mmsi", "227100061.0", "227100061", ""},
		{"mmsi", "2,27100061E+08", "227100061", ""},
		{"mmsi", "002271073", "002271073", ""},
		{"callsign", "3E21", "3E21", ""},
		{"mmsi", "2.271E+08", "", "f.csv:2: mmsi: \"2.271E+08\" is a number that has lost digits"},
		{"mmsi", "2,271E+08", "", "lost digits"},
		{"mmsi", "227.100.061", "", "thousands separators"},
		{"callsign", "3.00E+21", "", "lost digits"},
		{"mmsi", "0", "", ""},
		{"mmsi", "000000000", "", ""},
		{"mmsi", "0.0", "", ""},
		{"callsign", "-", "", ""},
		{"callsign", "n/a", "", ""},
		{"flag", "NA", "NA", ""},
		{"draft", "0", "0", ""},
	} {
		o := vesselOptions()
		o.Attributes = map[string]string{c.key: "remarks"}
		got := read(t, strings.NewReader(header+`1,Ada,Tug,"`+c.cell+"\"\n"), o)
		if c.bad != "" {
			if len(got.bad) != 1 || !strings.Contains(got.bad[0], c.bad) {
				t.Errorf("%+v: got %+v", c, got)
			}
		} else if len(got.rows) != 1 || got.rows[0].Data.(events.Created).Attributes.Get(c.key) != c.want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestAShownColumnOverrulesOnlyWhatAPersonChanged(t *testing.T) {
	for _, c := range []struct{ stored, cell, want string }{
		{"9100073", "9.10E+06", "9100073"},
		{"9105000", "9,11E+06", "9105000"},
		{"002271073", "2271073", "002271073"},
		{"002271073", "2271073,0", "002271073"},
		{"3E21", "3.00E+21", "3E21"},
		{"3E21", "3E+021", "3E21"},
		{"1234567890123456789", "1234567890123450000", "1234567890123456789"},
		{"3E2", "300", "3E2"},
		{"01.50", "1,5", "01.50"},
		{"9100073", "9100074", "9100074"},
		{"9100073", "9.20E+06", "9.20E+06"},
		{"7", "007", "007"},
		{"3E21", "3E22", "3E22"},
		{"12345678901234567890", "12345678901234567891", "12345678901234567891"},
	} {
		file := "uuid;name;category;creation_center;last_departure_time;attributes;hull\n" +
			imo("1").String() + `;Ada;tug;oslo;;{"hull":"` + c.stored + `"};` + c.cell + "\n"
		got := readClean(t, file, csvimport.Options{Kind: csvimport.Vessels})[0].Data.(events.Created)
		if got.Attributes.Get("hull") != c.want {
			t.Errorf("%+v: got %q", c, got.Attributes.Get("hull"))
		}
	}
}
