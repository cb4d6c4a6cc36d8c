package events_test

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
)

const (
	subject     = "0b5e7c1e-8f4a-4f0e-9d57-3c1f6f0a2b11"
	createdData = `{"name":"Belle Étoile","category":"cargo","creation_center":"le-havre","visibility":"all_centers"}`
)

var (
	eight = time.Date(2026, 3, 1, 8, 0, 0, 0, time.UTC)
	star  = events.Created{Name: "Belle Étoile", Category: "cargo", CreationCenter: "le-havre", Visibility: events.AllCenters}
)

// with is members of an envelope, as JSON. An empty one is left out.
type with map[string]string

func structured(changes with) events.Record {
	members := with{
		"specversion": `"1.0"`, "id": `"81"`, "source": `"/test"`, "type": `"vessel.created"`,
		"subject": `"` + subject + `"`, "time": `"2026-03-01T08:00:00Z"`, "data": createdData,
	}
	maps.Copy(members, changes)
	var parts []string
	for name, value := range members {
		if value != "" {
			parts = append(parts, `"`+name+`":`+value)
		}
	}
	return events.Record{Value: []byte("{" + strings.Join(parts, ",") + "}"), Timestamp: eight}
}

func binary(kind string, value []byte, more ...string) events.Record {
	r := events.Record{Value: value, Timestamp: eight}
	pairs := append([]string{"ce_specversion", "1.0", "ce_id", "81", "ce_source", "/test", "ce_type", kind, "ce_subject", subject}, more...)
	if len(more) == 0 {
		pairs = append(pairs, "ce_time", "2026-03-01T08:00:00Z")
	}
	for i := 0; i < len(pairs); i += 2 {
		r.Headers = append(r.Headers, events.Header{Key: pairs[i], Value: []byte(pairs[i+1])})
	}
	return r
}

func departure(data string) events.Record {
	return structured(with{"type": `"vessel.departure_recorded"`, "data": data})
}

func quoted(s string) string {
	b, _ := json.Marshal(s)
	return string(b)
}

var accepted = map[string]struct {
	record events.Record
	data   events.Data
	time   time.Time
}{
	"structured":             {record: structured(nil), data: star},
	"binary":                 {record: binary("vessel.created", []byte(createdData)), data: star},
	"data as a string":       {record: structured(with{"data": quoted(createdData)}), data: star},
	"binary, as a string":    {record: binary("vessel.created", []byte(quoted(createdData)+"\n")), data: star},
	"base64":                 {record: structured(with{"data": "null", "data_base64": quoted(base64.StdEncoding.EncodeToString([]byte(createdData)))}), data: star},
	"unknown members":        {record: structured(with{"trace": `{"a":[1,{"a":1,"a":"\ud800"}]}`, "TYPE": `"x"`}), data: star},
	"an escaped member name": {record: structured(with{"id": "", `\u0069d`: `"81"`}), data: star},
	"a bare upper-case UUID": {record: structured(with{"subject": `"0B5E7C1E8F4A4F0E9D573C1F6F0A2B11"`}), data: star},
	"untidy text": {
		record: structured(with{"data": `{"name":" Belle E\u0301toile\t","category":"CARGO ","creation_center":"le-havre","visibility":"All_Centers"}`}),
		data:   star,
	},
	"defaults and integers": {
		record: structured(with{"data": `{"name":"` + strings.Repeat("é", 100) + `","category":"x","creation_center":47,"visibility":""}`}),
		data:   events.Created{Name: strings.Repeat("é", 100), Category: "x", CreationCenter: "47", Visibility: events.CreationCenterOnly},
	},
	"a departure, cut to milliseconds": {
		record: departure(`{"port":"frleh","departed_at":"2026-03-01T08:05:00.0009Z"}`),
		data:   events.DepartureRecorded{Port: "FRLEH", DepartedAt: eight.Add(5 * time.Minute)},
	},
	"a port as a float": {
		record: departure(`{"port":4.7E1,"departed_at":"2026-03-01T08:00:00Z"}`), data: events.DepartureRecorded{Port: "47", DepartedAt: eight},
	},
	"a correction": {
		record: departure(`{"port":"frleh","departed_at":"2026-03-01T08:00:00Z","correction":true}`),
		data:   events.DepartureRecorded{Port: "FRLEH", DepartedAt: eight, Correction: true},
	},
	"a correction to none":      {record: departure(`{"correction":true,"port":null}`), data: events.DepartureRecorded{Correction: true}},
	"a deletion with any data":  {record: structured(with{"type": `"vessel.deleted"`, "data": "7"}), data: events.Deleted{}},
	"a deletion with no value":  {record: binary("vessel.deleted", nil), data: events.Deleted{}},
	"an epoch header":           {record: binary("vessel.deleted", nil, "ce_time", "1772352000"), data: events.Deleted{}},
	"a space, no seconds":       {record: structured(with{"time": `"2026-03-01 09:00+0100"`}), data: star},
	"a named zone":              {record: structured(with{"time": `"2026-03-01T09:00:00+01:00[Europe/Paris]"`}), data: star},
	"epoch milliseconds":        {record: structured(with{"time": "1772352000001"}), data: star, time: eight.Add(time.Millisecond)},
	"epoch with an exponent":    {record: structured(with{"time": "1.772352E9"}), data: star},
	"epoch with exact fraction": {record: structured(with{"time": "1772352000.000001999"}), data: star, time: eight.Add(time.Microsecond)},
	"any time, if the record has none": {
		record: events.Record{Value: structured(with{"time": `"2100-01-01T00:00:00Z"`}).Value}, data: star, time: time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC),
	},
}

func TestAccepted(t *testing.T) {
	for name, c := range accepted {
		before := bytes.Clone(c.record.Value)
		want := events.Event{ID: "81", Source: "/test", Subject: uuid.MustParse(subject), Time: cmp.Or(c.time, eight), Data: c.data}
		if got, err := events.Decode(c.record); err != nil || got != want {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
		if !bytes.Equal(before, c.record.Value) {
			t.Errorf("%s: the record was changed", name)
		}
	}
}

var refused = map[string][]events.Record{
	"value": {
		{}, {Value: []byte{}}, {Value: []byte("[1]")}, {Value: []byte(`{"type":`)}, {Value: []byte("\xff\x00")},
		{Value: append(structured(nil).Value, '}')},
		structured(with{"pad": quoted(strings.Repeat("x", events.MaxValueBytes))}),
		structured(with{"deep": strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000)}),
		binary("vessel.deleted", make([]byte, events.MaxValueBytes+1)),
	},
	"specversion": {structured(with{"specversion": `"0.3"`}), structured(with{"specversion": ""})},
	"id":          {structured(with{"id": ""}), structured(with{"id": "81"})},
	"source":      {structured(with{"source": `" "`})},
	"type": {
		structured(with{"type": `"VesselDeleted"`}), structured(with{"type": `"VESSEL.CREATED"`}), structured(with{"type": ""}),
		structured(with{`\u0074ype`: `"vessel.deleted"`}),
	},
	"subject": {structured(with{"subject": ""}), structured(with{"subject": `"1234567"`}), structured(with{"subject": `"x` + subject + `x"`})},
	"time": {
		structured(with{"time": ""}), structured(with{"time": `"2026-03-01T08:00:00"`}), structured(with{"time": `"0001-01-01T00:00:00Z"`}),
		structured(with{"time": "0"}), structured(with{"time": "-1"}), structured(with{"time": "1e999999999"}), structured(with{"time": `"20260301"`}),
		structured(with{"time": `"2026-02-30T08:00Z"`}), structured(with{"time": `"2026-03-01T08:05:00.001Z"`}), structured(with{"time": "1772352000000000"}),
		binary("vessel.deleted", nil, "ce_time", "2026-03-01T08:00:00Z", "ce_time", "2026-03-01T07:00:00Z"),
	},
	"data":        {structured(with{"data": ""}), structured(with{"data": "[]"}), structured(with{"data": `""`}), binary("vessel.created", nil), binary("vessel.created", []byte(`"`))},
	"data_base64": {structured(with{"data": "", "data_base64": `"!"`}), structured(with{"data_base64": `"e30="`})},
	"name": {
		structured(with{"data": `{"name":" "}`}), structured(with{"data": `{"name":7}`}), structured(with{"data": "{\"name\":\"B\xf8mlo\"}"}),
		structured(with{"data": `{"name":"\ud800"}`}), structured(with{"data": `{"name":"` + strings.Repeat("é", 101) + `"}`}),
	},
	"category":        {structured(with{"data": `{"name":"a","category":"` + strings.Repeat("x", 65) + `"}`})},
	"creation_center": {structured(with{"data": `{"name":"a","category":"b","creation_center":"_ALL"}`}), structured(with{"data": `{"creation_center":4.5}`})},
	"visibility": {
		structured(with{"data": strings.Replace(createdData, "all_centers", "public", 1)}),
		structured(with{"type": `"vessel.visibility_changed"`, "data": `{"visibility":null}`}),
		structured(with{"type": `"vessel.visibility_changed"`, "data": `{"visibility":"creation_center_only","visibility":"all_centers"}`}),
	},
	"correction": {departure(`{"port":"X","departed_at":"2026-03-01T08:00:00Z","correction":"true"}`)},
	"port": {
		departure(`{"departed_at":"2026-03-01T08:00:00Z"}`), departure(`{"correction":false}`),
		departure(`{"correction":true,"departed_at":"2026-03-01T08:00:00Z"}`),
		departure(`{"correction":true,"Port":"X","DepartedAt":"2026-03-01T08:00:00Z"}`),
	},
	"departed_at": {
		departure(`{"port":"X","correction":true}`), departure(`{"port":"X","departed_at":"2026-03-01T08:05:01Z","correction":true}`),
		departure(`{"port":"X"}`), departure(`{"port":"X","departed_at":"2026-03-01T08:05:01Z"}`), departure(`{"port":"X","departed_at":true}`),
	},
}

func TestRefusalsNameTheField(t *testing.T) {
	for field, records := range refused {
		for i, r := range records {
			_, err := events.Decode(r)
			if fault, ok := errors.AsType[*events.FieldError](err); !ok || fault.Field != field || len(err.Error()) > 300 {
				t.Errorf("%s, case %d: got %.400v", field, i, err)
			}
		}
	}
}

func TestARefusalKeepsTheSubject(t *testing.T) {
	if e, err := events.Decode(structured(with{"time": `"soon"`})); err == nil || e.Subject.String() != subject {
		t.Errorf("got %v, %v", e.Subject, err)
	}
}

func TestOtherTypesAreForeignWhateverElseTheyLack(t *testing.T) {
	for _, r := range []events.Record{{Value: []byte(`{"type":"berth.booked","time":7,"subject":[]}`)}, binary("berth.booked", make([]byte, 1<<17)),
		structured(with{"type": `"berth.booked"`, "pad": quoted(strings.Repeat("x", 1<<17))})} {
		_, err := events.Decode(r)
		if foreign, ok := errors.AsType[*events.ForeignError](err); !ok || foreign.Type != "berth.booked" || !errors.Is(err, events.ErrForeign) {
			t.Errorf("got %v", err)
		}
	}
}

func TestReceipts(t *testing.T) {
	want := events.Receipt{Topic: "vessel-events", Partition: 3, Offset: 81}
	if got, err := events.ParseReceipt("vessel-events/3/81"); err != nil || got != want || want.String() != "vessel-events/3/81" {
		t.Errorf("got %v, %v", got, err)
	}
	for _, bad := range []string{"", "a/1", "/1/2", "a/-1/2", "a/1/x", "a/1/2/3"} {
		if _, err := events.ParseReceipt(bad); err == nil {
			t.Errorf("%q was read", bad)
		}
	}
}

// Whatever is accepted must come back the same from its own encoding.
func FuzzDecode(f *testing.F) {
	for _, c := range accepted {
		f.Add(c.record.Value, "")
	}
	f.Add([]byte(createdData), "vessel.created")
	f.Add([]byte(`{"port":1,"departed_at":1772352000.5}`), "vessel.departure_recorded")
	f.Fuzz(func(t *testing.T, value []byte, kind string) {
		r := events.Record{Value: value}
		if kind != "" {
			r = binary(kind, value)
		}
		judged(t, r) // it must not panic
		e, err := events.Decode(r)
		if _, named := errors.AsType[*events.FieldError](err); named || errors.Is(err, events.ErrForeign) {
			return
		} else if err != nil {
			t.Fatalf("names no field: %v", err)
		}
		encoded, err := e.MarshalJSON()
		if err != nil && len(e.ID)+len(e.Source) > events.MaxValueBytes/8 {
			return // escaping can take it past the limit
		}
		again, err := events.Decode(events.Record{Value: encoded})
		again.Source = e.Source // which may have been percent-encoded
		if err != nil || again != e {
			t.Fatalf("%+v came back as %+v, %v", e, again, err)
		}
	})
}

func FuzzParseTime(f *testing.F) {
	for _, s := range []string{"2026-03-01T08:00:00.123456789Z", "2026-03-01 09:00+0100", "2026-03-01T09:00:00+01:00[Europe/Paris]", "2026-03-01t08:00 -03"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		parsed, err := events.ParseTime(s)
		if err == nil && parsed.Format(time.DateOnly) != strings.TrimSpace(s)[:len(time.DateOnly)] {
			t.Fatalf("%q was read as %v", s, parsed)
		}
	})
}

func BenchmarkDecode(b *testing.B) {
	const data = `{"port":"FRLEH","departed_at":"2026-03-01T07:45:00Z"}`
	for name, r := range map[string]events.Record{
		"structured": departure(data),
		"created":    structured(nil),
		"binary":     binary("vessel.departure_recorded", []byte(data)),
		"foreign":    structured(with{"type": `"berth.booked"`}),
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := events.Decode(r); err != nil && !errors.Is(err, events.ErrForeign) {
					b.Fatal(err)
				}
			}
		})
	}
}
