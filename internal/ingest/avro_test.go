package ingest_test

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/ingest/registry"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/projection"
)

type object = map[string]any

var (
	vessel = uuid.MustParse("0b5e7c1e-8f4a-4f0e-9d57-3c1f6f0a2b11")
	eight  = time.Date(2026, 3, 1, 8, 0, 0, 0, time.UTC)
	api    = os.DirFS("../../api/avro")
)

func whole(value []byte) *topic.Record { return &topic.Record{Value: value, Timestamp: eight} }

func binary(kind events.Type, value []byte) *topic.Record {
	r := whole(value)
	for name, text := range attributes(kind) {
		r.Headers = append(r.Headers, topic.Header{Key: "ce_" + name, Value: fmt.Append(nil, text)})
	}
	return r
}

func attributes(kind events.Type) object {
	return object{"specversion": "1.0", "id": "1", "source": "/test", "type": string(kind), "subject": vessel.String(), "time": eight.Format(time.RFC3339)}
}

func envelope(kind events.Type, data any) object {
	e := attributes(kind)
	e["data"] = data
	return e
}

// record takes each field's name and type in turn.
func record(name string, fields ...string) string {
	var list []string
	for i := 0; i < len(fields); i += 2 {
		list = append(list, fmt.Sprintf(`{"name":%q,"type":%s}`, fields[i], fields[i+1]))
	}
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, name, strings.Join(list, ","))
}

func logical(name string) string { return `{"type":"long","logicalType":"` + name + `"}` }

func connect(t *testing.T, config registry.Config) ingest.Options {
	t.Helper()
	client, err := registry.New(config)
	if err != nil {
		t.Fatal(err)
	}
	return ingest.Options{Registry: client}
}

func judge(t *testing.T, r *topic.Record, o ingest.Options) ingest.Verdict {
	t.Helper()
	v, err := ingest.Judge(t.Context(), r, o)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestAvroGivesTheFactsOfItsEvent(t *testing.T) {
	fake := harness.NewRegistry(t)
	own, o := fake.RegisterAPI(api), connect(t, registry.Config{URL: fake.URL()})
	const departed, changed = events.TypeDepartureRecorded, events.TypeVisibilityChanged
	left := events.DepartureRecorded{Port: "47", DepartedAt: eight}
	departure := func(port, at string, values ...any) *topic.Record {
		write := fake.Register(record("D", "speed", `"double"`, "departed_at", at, "port", port))
		return binary(departed, write(object{"speed": math.NaN(), "port": values[0], "departed_at": values[1]}))
	}
	created := object{"name": "Bømlo", "category": "Cargo", "creation_center": "oslo"}
	hide, hidden := object{"visibility": "creation_center_only"}, events.VisibilityChanged{Visibility: events.CreationCenterOnly}
	private := events.Created{Name: "Bømlo", Category: "cargo", CreationCenter: "oslo", Visibility: events.CreationCenterOnly}
	hideUnder := func(stale events.Type) *topic.Record {
		r := binary(stale, own["event"](envelope(changed, object{"vessel.VisibilityChanged": hide})))
		r.Headers = append(r.Headers, topic.Header{Key: "content-type", Value: []byte("application/cloudevents+avro")})
		return r
	}
	cloudEvent := fake.Register(record("CloudEvent", "attribute", `{"type":"map","values":["null","boolean","int","string","bytes"]}`, "data", `["bytes","null"]`))
	fixed := fake.Register(record("E", "specversion", `"string"`, "id", `"string"`, "source", `"string"`, "type", `"string"`,
		"subject", `{"type":"fixed","name":"U","size":16,"logicalType":"uuid"}`, "time", `"string"`))

	for name, c := range map[string]struct {
		record *topic.Record
		want   events.Data
	}{
		"data":                  {binary(events.TypeCreated, own["created"](created)), private},
		"an enum":               {binary(changed, own["visibility_changed"](hide)), hidden},
		"a correction":          {binary(departed, own["departure_recorded"](object{"correction": true})), events.DepartureRecorded{Correction: true}},
		"an envelope":           {whole(own["event"](envelope(events.TypeCreated, object{"vessel.Created": created}))), private},
		"a referred timestamp":  {whole(own["event"](envelope(departed, object{"vessel.DepartureRecorded": object{"port": "47", "departed_at": eight}}))), left},
		"a deletion":            {whole(own["event"](envelope(events.TypeDeleted, nil))), events.Deleted{}},
		"beside stale headers":  {hideUnder(events.TypeCreated), hidden},
		"beside a deletion's":   {hideUnder(events.TypeDeleted), hidden},
		"beside someone else's": {hideUnder("berth.booked"), hidden},
		"CloudEvents' format":   {whole(cloudEvent(object{"attribute": attributes(changed), "data": []byte(`{"visibility":"CREATION_CENTER_ONLY"}`)})), hidden},
		"a UUID as bytes":       {whole(fixed(attributes(events.TypeDeleted))), events.Deleted{}},
		"nanoseconds":           {departure(`"int"`, logical("timestamp-nanos"), 47, eight), left},
		"a plain long":          {departure(`["string","null"]`, `"long"`, "47", eight.UnixMilli()), left},
		"a decimal":             {departure(`{"type":"bytes","logicalType":"decimal","precision":4}`, `"double"`, "47", eight.Unix()), left},
		"JSON with no such id":  {binary(changed, harness.Framed(999, []byte(`{"visibility":"creation_center_only"}`)...)), hidden},
		"a deletion's any data": {binary(events.TypeDeleted, harness.Framed(999, 1)), events.Deleted{}},
	} {
		want := projection.FactsOf(events.Event{Subject: vessel, Time: eight, Data: c.want}, 0, 0)
		if v := judge(t, c.record, o); v.Facts != want || v.Vessel != vessel {
			t.Errorf("%s: got %+v, %+v", name, v.Facts, v.DeadLetter)
		}
	}
	if v := judge(t, whole(own["event"](envelope("berth.booked", nil))), o); v.ForeignType != "berth.booked" {
		t.Errorf("got %+v", v)
	}
	traced := envelope(events.TypeDeleted, nil)
	traced["traceparent"], o.Traces = "00-a", true
	if v := judge(t, whole(own["event"](traced)), o); v.TraceParent != "00-a" {
		t.Errorf("got %+v", v)
	}
}

func TestBadAvroIsADeadLetterThatKeepsItsRecord(t *testing.T) {
	fake := harness.NewRegistry(t)
	own, o := fake.RegisterAPI(api), connect(t, registry.Config{URL: fake.URL()})
	id := 100
	seeded := func(schema sr.Schema, data ...byte) *topic.Record {
		id++
		fake.SeedSchema(fmt.Sprint("s", id), 1, id, schema)
		return whole(harness.Framed(id, data...))
	}
	departure := func(at string, port []byte) *topic.Record {
		write := fake.Register(record("D", "port", `"bytes"`, "departed_at", at))
		return binary(events.TypeDepartureRecorded, write(object{"port": port, "departed_at": eight}))
	}
	doubling := record("R0", "a", `"null"`)
	for i := 1; i < 50; i++ {
		doubling = record(fmt.Sprint("R", i), "a", doubling, "b", fmt.Sprintf(`"R%d"`, i-1))
	}
	array := func(items string) string { return `{"type":"array","items":` + items + `}` }
	nulls := "\xd0\x0f" + strings.Repeat("\xd0\x0f\x00", 1000) + "\x00" // a thousand of a thousand
	hide := own["visibility_changed"](object{"visibility": "creation_center_only"})

	for cause, records := range map[string][]*topic.Record{
		"departed_at: ":          {departure(logical("local-timestamp-millis"), []byte("x")), departure(`{"type":"int","logicalType":"date"}`, []byte("x"))},
		"port: not UTF-8":        {departure(logical("timestamp-millis"), []byte("\xf8"))},
		"does not have schema 9": {whole(harness.Framed(999, 1))},
		"no id":                  {whole(harness.Framed(math.MaxInt32+1, 1))},
		"cannot be read as Avro": {whole(hide[:5]), whole(append(hide, 0))},
		"not valid Avro":         {seeded(sr.Schema{Schema: `{"type":"nonsense"}`})},
		"PROTOBUF":               {seeded(sr.Schema{Schema: "message M {}", Type: sr.TypeProtobuf}, 0)},
		"is for JSON":            {seeded(sr.Schema{Schema: "{}", Type: sr.TypeJSON}, '{')},
		"beyond the limit": {
			seeded(sr.Schema{Schema: `{"type":"null","doc":"` + strings.Repeat("x", 1<<20) + `"}`}),
			seeded(sr.Schema{Schema: `{"type":"null","doc":"` + strings.Repeat("x", 4<<20) + `"}`}),
		},
		"expands": {
			seeded(sr.Schema{Schema: doubling}),
			seeded(sr.Schema{Schema: array(array(`"null"`))}, []byte(nulls)...),
			seeded(sr.Schema{Schema: array(record("R", strings.Repeat("n", 10_000), `"null"`))}, 0xd0, 0x0f, 0),
		},
	} {
		for i, r := range records {
			letter := judge(t, r, o).DeadLetter
			if letter == nil || !strings.Contains(letter.Reason, cause) || string(letter.Value) != string(r.Value) {
				t.Errorf("%s, case %d: got %+v", cause, i, letter)
			}
		}
	}

	v := judge(t, binary(events.TypeVisibilityChanged, hide), ingest.Options{})
	if !v.NeedsSchema || v.DeadLetter.Subject != vessel || !strings.Contains(v.DeadLetter.Reason, "registry's URL") {
		t.Errorf("with no registry: got %+v", v.DeadLetter)
	}
	stale := binary(events.TypeDeleted, hide)
	stale.Headers = append(stale.Headers, topic.Header{Key: "content-type", Value: []byte("application/cloudevents+avro")})
	if v := judge(t, stale, ingest.Options{}); !v.NeedsSchema || v.DeadLetter.Subject == vessel {
		t.Errorf("the headers of another record gave %+v", v)
	}
}

func TestAnIDIsUnknownOnlyOnceReplicasHaveHadTime(t *testing.T) {
	fake := harness.NewRegistry(t)
	o := connect(t, registry.Config{URL: fake.URL()})
	r := binary(events.TypeVisibilityChanged, harness.Framed(7, append([]byte{22}, "all_centers"...)...))
	for range 3 {
		if v := judge(t, r, o); !v.NeedsSchema || fake.Requests.Load() != 1 {
			t.Fatalf("got %+v after %d requests", v, fake.Requests.Load())
		}
	}
	fake.Intercept(func(http.ResponseWriter, *http.Request) bool {
		if fake.Requests.Load() == 3 {
			fake.SeedSchema("late", 1, 7, sr.Schema{Schema: record("V", "visibility", `"string"`)})
		}
		return false
	})
	r.Timestamp = time.Now().Add(4 * time.Second)
	if v := judge(t, r, o); !v.Applies() {
		t.Errorf("got %+v", v.DeadLetter)
	}
}

func TestARegistryThatDoesNotAnswerGivesNoVerdict(t *testing.T) {
	fake := harness.NewRegistry(t, srfake.WithAuth("Basic "+base64.StdEncoding.EncodeToString([]byte("me:s3cret"))))
	r := whole(fake.RegisterAPI(api)["event"](envelope(events.TypeDeleted, nil)))
	good := registry.Config{URL: fake.URL(), Username: "me", Password: "s3cret"}
	for _, status := range []int32{http.StatusOK, http.StatusUnauthorized, http.StatusNotFound, http.StatusTooManyRequests, http.StatusServiceUnavailable} {
		fake.Status.Store(status)
		hasty, patient := good, good
		hasty.Patience = time.Millisecond
		if _, err := ingest.Judge(t.Context(), r, connect(t, hasty)); !errors.Is(err, registry.ErrUnavailable) || !errors.Is(err, fault.ErrPermanent) {
			t.Errorf("%d: got %v", status, err)
		}
		var causes []error
		patient.Waiting = func(cause error) {
			causes = append(causes, cause)
			fake.Status.Store(0)
		}
		if v := judge(t, r, connect(t, patient)); !v.Applies() || len(causes) != 2 || causes[0] == nil || causes[1] != nil {
			t.Errorf("%d: got %+v after %v", status, v, causes)
		}
	}
}

func toJSON(t *testing.T, value any) []byte {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestAvroWithNoContentTypeIsNotOverruledByStaleHeaders(t *testing.T) {
	fake := harness.NewRegistry(t)
	own, o := fake.RegisterAPI(api), connect(t, registry.Config{URL: fake.URL()})
	hidden := uuid.New()
	hide := envelope(events.TypeVisibilityChanged, object{"vessel.VisibilityChanged": object{"visibility": "creation_center_only"}})
	hide["subject"] = hidden.String()
	for _, stale := range []events.Type{events.TypeDeleted, "com.acme.order"} {
		if v := judge(t, binary(stale, own["event"](hide)), o); v.Vessel != hidden || !v.Facts.Hidden.Set() || v.Facts.Deleted.Set() {
			t.Errorf("under %s: %+v", stale, v)
		}
	}
}

func TestASchemaThatWaitingCannotMendIsADeadLetter(t *testing.T) {
	for body, status := range map[string]int{
		`{"schemaType":"XSD","schema":"<x/>"}`:             http.StatusOK,
		`{"error_code":42202,"message":"invalid version"}`: http.StatusUnprocessableEntity,
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		}))
		defer server.Close()
		o := connect(t, registry.Config{URL: server.URL, Patience: time.Nanosecond})
		if v := judge(t, whole([]byte("\x00\x00\x00\x00\x07avro")), o); v.DeadLetter == nil {
			t.Errorf("%s: %+v", body, v)
		}
	}
}
