package model

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"
)

var (
	id    = uuid.MustParse("0b5e7c1e-8f4a-4f0e-9d57-3c1f6f0a2b11")
	start = time.Date(2026, 3, 1, 8, 0, 0, 0, time.UTC)
)

func record(kind, visibility string, second int, partition int32, offset int64) Record {
	return Record{Event: Event{
		Type: kind, Vessel: id, Time: start.Add(time.Duration(second) * time.Second),
		Name: "Æ ø", Category: "cargo", Center: "oslo", Visibility: visibility,
	}, Partition: partition, Offset: offset}
}

func refused(kind, visibility string, second int) Record {
	r := record(kind, visibility, -100, 0, 9)
	r.RefusedAt = start.Add(time.Duration(second) * time.Second)
	return r
}

func TestScope(t *testing.T) {
	const absent = ""
	for name, c := range map[string]struct {
		history []Record
		scope   string
	}{
		"restricted by default":             {[]Record{record(Created, "", 0, 0, 0)}, "oslo"},
		"never created":                     {[]Record{record(VisibilityChanged, Public, 0, 0, 0)}, absent},
		"revealed":                          {[]Record{record(Created, "", 0, 0, 1), record(VisibilityChanged, Public, 1, 0, 0)}, "_ALL"},
		"a Created does not reveal":         {[]Record{record(VisibilityChanged, Restricted, 0, 0, 0), record(Created, Public, 1, 0, 1)}, "oslo"},
		"a Created hides":                   {[]Record{record(VisibilityChanged, Public, 0, 0, 0), record(Created, "", 1, 0, 1)}, "oslo"},
		"a tie in one partition":            {[]Record{record(Deleted, "", 0, 0, 0), record(Created, Public, 0, 0, 1)}, "_ALL"},
		"a tie across partitions deletes":   {[]Record{record(Deleted, "", 0, 0, 0), record(Created, Public, 0, 1, 1)}, absent},
		"a hide wins a tie":                 {[]Record{record(Created, Public, 0, 0, 0), record(VisibilityChanged, Restricted, 1, 0, 1), record(VisibilityChanged, Public, 1, 0, 2)}, "oslo"},
		"a refused hide hides":              {[]Record{record(Created, Public, 0, 0, 0), record(VisibilityChanged, Public, 1, 0, 1), refused(VisibilityChanged, Restricted, 2)}, "oslo"},
		"a refused deletion only hides":     {[]Record{record(Created, Public, 0, 0, 0), refused(Deleted, "", 2)}, "oslo"},
		"a later reveal undoes that":        {[]Record{record(Created, Public, 0, 0, 0), refused(Deleted, "", 2), record(VisibilityChanged, Public, 3, 0, 1)}, "_ALL"},
		"a refused reveal does nothing":     {[]Record{record(Created, "", 0, 0, 0), refused(VisibilityChanged, Public, 2)}, "oslo"},
		"a tie across partitions restricts": {[]Record{record(Created, "", 0, 0, 0), record(VisibilityChanged, Public, 0, 1, 1)}, "oslo"},
	} {
		scope := absent
		for _, v := range Vessels(c.history) {
			scope = v.Scope()
		}
		if scope != c.scope {
			t.Errorf("%s: scope is %q, want %q", name, scope, c.scope)
		}
	}
}

func TestRows(t *testing.T) {
	later, earlier := record(Departed, "", 1, 0, 1), record(Departed, "", 2, 0, 2)
	later.Port, later.DepartedAt = "NOOSL", start
	earlier.Port, earlier.DepartedAt = "NOBGO", start.Add(-time.Hour)
	vessels := Vessels([]Record{record(Created, Public, 0, 0, 0), later, earlier})
	keyspace := Keyspace{Tables: true, DepartureTTL: time.Hour}

	want := []string{
		"seed 7: missing row in vessels (_ALL, " + id.String() + ")",
		"seed 7: missing row in vessels_by_category (_ALL, cargo, " + id.String() + ")",
		"seed 7: missing row in vessels_by_departure_port (NOOSL, 2026-03-01T08:00:00Z, " + id.String() + ")",
		"seed 7: missing row in vessels_by_name (_ALL, a, ae o, " + id.String() + ")",
		"seed 7: missing row in vessels_by_name (_ALL, e, e o, " + id.String() + ")",
		"seed 7: missing row in vessels_by_name (_ALL, o, o, " + id.String() + ")",
		"seed 7: missing row in vessels_by_uuid (" + id.String() + ")",
	}
	fresh := keyspace.Rows(vessels, start)
	if diff := cmp.Diff(want, Diff(7, fresh, nil)); diff != "" {
		t.Error(diff)
	}

	want = []string{"seed 7: stray row in vessels_by_departure_port (NOOSL, 2026-03-01T08:00:00Z, " + id.String() + ")"}
	if diff := cmp.Diff(want, Diff(7, keyspace.Rows(vessels, start.Add(2*time.Hour)), fresh)); diff != "" {
		t.Error("after the departure expired:", diff)
	}

	changed := maps.Clone(fresh)
	changed[Key{"vessels_by_uuid", "(" + id.String() + ")"}] = "(other)"
	if lines := Diff(7, fresh, changed); len(lines) != 1 || !strings.HasPrefix(lines[0], "seed 7: different row in vessels_by_uuid") {
		t.Errorf("a changed row gave %q", lines)
	}
}

func TestAttributesBelongToTheLatestCreated(t *testing.T) {
	first, second := record(Created, Public, 0, 0, 0), record(Created, Public, 1, 0, 1)
	first.Attributes = map[string]string{"imo": "9074729"}
	for name, c := range map[string]struct {
		keyspace Keyspace
		history  []Record
		rows     int
	}{
		"memory":               {Keyspace{}, []Record{first}, 3},
		"not in name rows":     {Keyspace{Tables: true}, []Record{first}, 3},
		"not in a native view": {Keyspace{Native: true}, []Record{first}, 2},
		"dropped":              {Keyspace{}, []Record{first, second}, 0},
	} {
		rows := 0
		for _, row := range c.keyspace.Rows(Vessels(c.history), start) {
			rows += strings.Count(row, "9074729")
		}
		if rows != c.rows {
			t.Errorf("%s: %d rows have the attribute, want %d", name, rows, c.rows)
		}
	}
}

func TestFold(t *testing.T) {
	for name, want := range map[string]string{
		"BØMLO": "bomlo", "MÆRSK  Étoile": "maersk etoile", "Cœur Straße": "coeur strasse",
	} {
		if got := Fold(name); got != want {
			t.Errorf("Fold(%q) = %q, want %q", name, got, want)
		}
	}
}
