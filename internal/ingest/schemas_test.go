package ingest_test

import (
	"bytes"
	varint "encoding/binary"
	"fmt"
	"math/big"
	"net/http"
	"runtime"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/ingest/registry"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// seeder serves schemas that the mock would refuse to register.
type seeder struct {
	*harness.Registry
	options ingest.Options
	id      int
}

func newSeeder(t *testing.T) *seeder {
	fake := harness.NewRegistry(t)
	return &seeder{Registry: fake, options: connect(t, registry.Config{URL: fake.URL()}), id: 100}
}

func (s *seeder) frame(schema sr.Schema, data []byte) []byte {
	s.id += 100 // clear of the ids that Register gives
	s.SeedSchema(fmt.Sprint("s", s.id), 1, s.id, schema)
	return harness.Framed(s.id, data...)
}

func long(n int) []byte { return varint.AppendVarint(nil, int64(n)) }

func avroText(s string) []byte { return append(long(len(s)), s...) }

func arrayOf(items string) string { return `{"type":"array","items":` + items + `}` }

func encrypting(schema sr.Schema, tags ...string) sr.Schema {
	schema.SchemaRuleSet = &sr.SchemaRuleSet{DomainRules: []sr.SchemaRule{{Name: "pii", Type: "ENCRYPT", Tags: tags}}}
	return schema
}

func TestNoSchemaMakesASmallRecordCostly(t *testing.T) {
	s := newSeeder(t)
	defaults := `{"type":"record","name":"L0","fields":[{"name":"a","type":"null","default":null}]}`
	for i := 1; i <= 40; i++ {
		defaults = fmt.Sprintf(`{"type":"record","name":"L%d","fields":[{"name":"a","type":%s,"default":{}},{"name":"b","type":"L%d","default":{}}]}`, i, defaults, i-1)
	}
	wide := []string{"next", `["null","W"]`}
	for i := range 20_000 {
		wide = append(wide, fmt.Sprint("f", i), `"null"`)
	}
	huge := strings.Repeat("é", 200_000)
	many := append(long(15_000), make([]byte, 15_001)...)
	for name, c := range map[string]struct {
		schema string
		data   []byte
	}{
		"defaults that double":         {defaults, nil},
		"arrays that claim much":       {record("A", "a", arrayOf(`["null","A"]`)), append(bytes.Repeat(append(long(60_000), 2), 300), make([]byte, 62_000)...)},
		"wide records in each other":   {record("W", wide...), bytes.Repeat([]byte{2}, 450)},
		"a long symbol, many times":    {arrayOf(`{"type":"enum","name":"E","symbols":["` + strings.Repeat("x", 900_000) + `"]}`), many},
		"a long name, many times":      {arrayOf(record("R", huge, `"int"`)), many},
		"a record that holds itself":   {record("R", "r", `"R"`), nil},
		"endless nulls":                {arrayOf(`"null"`), append(long(1<<62), 0)},
		"endless empty records":        {arrayOf(record("R")), append(long(1<<62), 0)},
		"a decimal with a vast scale":  {arrayOf(`{"type":"bytes","logicalType":"decimal","precision":60000,"scale":60000}`), append(append(long(5000), bytes.Repeat([]byte{2, 1}, 5000)...), 0)},
		"a vast fixed":                 {`{"type":"fixed","name":"F","size":2000000000}`, []byte{1}},
		"a long namespace, many times": {`{"type":"record","name":"R","namespace":"` + huge + `","fields":[{"name":"u","type":[` + strings.Repeat(`"R",`, 50_000) + `"null"]}]}`, nil},
		"a deep schema":                {strings.Repeat("[", 9000) + `"null"` + strings.Repeat("]", 9000), make([]byte, 9000)},
	} {
		t.Run(name, func(t *testing.T) {
			r := whole(s.frame(sr.Schema{Schema: c.schema}, c.data))
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			v := judge(t, r, s.options)
			runtime.ReadMemStats(&after)
			if used := (after.TotalAlloc - before.TotalAlloc) >> 20; v.DeadLetter == nil || used > 64 {
				t.Errorf("it took %d MiB, and is a dead letter: %t", used, v.DeadLetter != nil)
			}
		})
	}
}

func TestSchemasThatRegistriesServeAreRead(t *testing.T) {
	s := newSeeder(t)
	const visibility = `{"name":"visibility","type":"string"}`
	withField := func(field string) sr.Schema {
		return sr.Schema{Schema: `{"type":"record","name":"V","fields":[` + visibility + `,` + field + `]}`}
	}
	s.SeedSchema("flag", 1, 1, sr.Schema{Schema: record("x.Flag", "a", `"int"`)})
	s.SeedSchema("flag", 2, 2, sr.Schema{Schema: record("x.Flag", "a", `"int"`, "b", `"int"`)})
	twoVersions := withField(`{"name":"flag","type":"x.Flag"}`)
	twoVersions.References = []sr.SchemaReference{{Name: "x.Flag", Subject: "flag", Version: 1}, {Name: "x.Flag", Subject: "flag", Version: 2}}

	for name, c := range map[string]struct {
		schema sr.Schema
		rest   []byte
	}{
		"a hyphen in the namespace":   {sr.Schema{Schema: `{"type":"record","name":"V","namespace":"port-authority.1","fields":[` + visibility + `]}`}, nil},
		"odd names":                   {withField(`{"name":"größe (m)","type":{"type":"enum","name":"a b","symbols":["n/a",""]},"aliases":7,"order":"up","doc":1}`), []byte{2}},
		"a default of the wrong type": {withField(`{"name":"t","type":["null","int"],"default":"null"}`), []byte{0}},
		"an enum's unknown default":   {withField(`{"name":"t","type":{"type":"enum","name":"E","symbols":["a"],"default":"b"}}`), []byte{0}},
		"a decimal with no precision": {withField(`{"name":"t","type":{"type":"bytes","logicalType":"decimal"}}`), []byte{2, 1}},
		"a misplaced logical type":    {withField(`{"name":"t","type":{"type":"string","logicalType":"timestamp-millis"}}`), []byte{0}},
		"no UUID in a uuid":           {withField(`{"name":"t","type":{"type":"string","logicalType":"uuid"}}`), []byte{0}},
		"a type inside a type":        {withField(`{"name":"t","type":{"type":{"type":"array","items":"int"}}}`), []byte{1, 2, 0, 0}},
		"a size as text":              {withField(`{"name":"t","type":{"type":"fixed","name":"F","size":"1"}}`), []byte{0}},
		"a type defined twice":        {withField(`{"name":"a","type":` + record("R") + `},{"name":"b","type":` + record("R") + `}`), nil},
		"a type used before it is":    {withField(`{"name":"a","type":"R"},{"name":"b","type":` + record("R") + `}`), nil},
		"two versions of a reference": {twoVersions, []byte{0}},
		"another field encrypted":     {encrypting(withField(`{"name":"owner","type":"string","confluent:tags":["PII"]}`), "PII"), avroText("c2VjcmV0")},
	} {
		r := binary(events.TypeVisibilityChanged, s.frame(c.schema, append(avroText("all_centers"), c.rest...)))
		if v := judge(t, r, s.options); v.DeadLetter != nil {
			t.Errorf("%s: %s", name, v.DeadLetter.Reason)
		}
	}
}

func TestAvroAttributesAreReadInEachShape(t *testing.T) {
	fake := harness.NewRegistry(t)
	own, o := fake.RegisterAPI(api), connect(t, registry.Config{URL: fake.URL()})
	created := func(attributes object) object {
		return object{"name": "Ada", "category": "tug", "creation_center": "oslo", "attributes": attributes}
	}
	asRecord := fake.Register(record("C", "name", `"string"`, "category", `"string"`, "creation_center", `"string"`, "attributes",
		record("A", "IMO", `"long"`, "draught", `"float"`, "ice", `"boolean"`, "flag", `["null","string"]`, "owners", arrayOf(`"string"`),
			"length", `{"type":"bytes","logicalType":"decimal","precision":6,"scale":2}`)))
	asEntries := fake.Register(record("C", "name", `"string"`, "category", `"string"`, "creation_center", `"string"`, "attributes",
		arrayOf(record("Entry", "key", `"string"`, "value", `["null","string"]`))))
	listed := created(nil)
	listed["attributes"] = []any{object{"key": "mmsi", "value": "227100097"}}
	cloudEvent := fake.Register(record("CloudEvent", "attribute", `{"type":"map","values":"string"}`,
		"data", `{"type":"map","values":["string",`+record("Data", "value", `{"type":"map","values":"double"}`)+`]}`))
	nested := created(object{"Data": object{"value": object{"imo": 9100102.0}}})
	byIMO := envelope(events.TypeCreated, object{"vessel.Created": created(object{"imo": "9074729"})})
	byIMO["subject"] = "imo:9074729"

	for want, r := range map[string]*topic.Record{
		`{"flag":"MT"}`:        binary(events.TypeCreated, own["created"](created(object{"Flag": "MT"}))),
		`{"mmsi":"227100097"}`: binary(events.TypeCreated, asEntries(listed)),
		`{"imo":"9100102"}`:    whole(cloudEvent(object{"attribute": attributes(events.TypeCreated), "data": nested})),
		`{"imo":"9074729"}`:    whole(own["event"](byIMO)),
		`{"draught":"7.1","ice":"true","imo":"9074729","length":"-99.5"}`: binary(events.TypeCreated, asRecord(created(
			object{"IMO": 9074729, "draught": float32(7.1), "ice": true, "flag": nil, "owners": []string{"a"}, "length": big.NewRat(-199, 2)}))),
	} {
		if v := judge(t, r, o); v.Facts.Created.Attributes.String() != want {
			t.Errorf("got %s and %+v, want %s", v.Facts.Created.Attributes, v.DeadLetter, want)
		}
	}
}

func withHeader(r *topic.Record, key, value string) *topic.Record {
	r.Headers = append(r.Headers, topic.Header{Key: key, Value: []byte(value)})
	return r
}

func TestAvroThatIsNotReadGetsATrueReason(t *testing.T) {
	s := newSeeder(t)
	const changed = events.TypeVisibilityChanged
	data, schema := avroText("all_centers"), record("V", "visibility", `"string"`)
	framed := s.frame(sr.Schema{Schema: schema}, data)
	cloudEvent := s.Register(record("CloudEvent", "attribute", `{"type":"map","values":"string"}`, "data", `["bytes","null"]`))
	inJSON := func(data []byte, contentType string) *topic.Record {
		e := attributes(changed)
		e["data_base64"], e["datacontenttype"] = data, contentType
		return whole(toJSON(t, e))
	}
	typed := attributes(changed)
	typed["datacontenttype"] = "application/avro"
	byMetadata := encrypting(sr.Schema{Schema: schema, SchemaMetadata: &sr.SchemaMetadata{Tags: map[string][]string{"**.visibility": {"PII"}}}}, "PII")
	tagged := encrypting(sr.Schema{Schema: record("V", "visibility", `"string","confluent:tags":["PII"]`)}, "PII")
	bare := cloudEvent(object{"attribute": attributes(changed), "data": []byte(`{"visibility":"creation_center_only"}`)})[5:]

	for want, records := range map[string][]*topic.Record{
		"8-byte":                  {binary(changed, append([]byte{0, 0, 0, 0}, framed...)), whole([]byte("\x00\x00\x00\x00\x00\x00\x00\x00\x07{}"))},
		"__value_schema_id":       {withHeader(binary(changed, data), "__value_schema_id", "\x01guid"), withHeader(whole(bare), "__value_schema_id", "\x01guid")},
		"apicurio.value.globalId": {withHeader(binary(changed, data), "apicurio.value.globalId", "7"), withHeader(binary(changed, []byte{0, 0, 0, 0, 9, 2}), "apicurio.value.globalId", "7")},
		"inside": {
			inJSON(framed, ""), inJSON(data, "application/avro"),
			whole(cloudEvent(object{"attribute": attributes(changed), "data": framed})),
			whole(cloudEvent(object{"attribute": typed, "data": append([]byte{0xff}, data...)})),
		},
		"no schema registry prefix": {
			withHeader(binary(changed, data), "content-type", "application/avro"),
			withHeader(binary(events.TypeDeleted, bare), "content-type", "application/cloudevents+avro"),
			withHeader(binary("berth.booked", bare), "content-type", "application/cloudevents+avro"),
		},
		"single-object": {binary(changed, append([]byte("\xc3\x0112345678"), data...))},
		"Avro file":     {whole([]byte("Obj\x01\x04"))},
		"Glue":          {binary(changed, append([]byte("\x03\x000123456789abcdef"), data...))},
		"content-type":  {withHeader(binary(events.TypeDeleted, []byte("[]")), "content-type", "application/cloudevents-batch+json")},
		"encrypt": {
			binary(changed, s.frame(encrypting(sr.Schema{Schema: schema}), data)),
			binary(changed, s.frame(byMetadata, data)), binary(changed, s.frame(tagged, data)),
		},
	} {
		for i, r := range records {
			if v := judge(t, r, s.options); v.Applies() || v.DeadLetter == nil || !strings.Contains(v.DeadLetter.Reason, want) {
				t.Errorf("%s, case %d: got %+v", want, i, v.DeadLetter)
			}
		}
	}
}

func TestAForbiddenSchemaIsADeadLetterOnlyIfTheLoginWorks(t *testing.T) {
	fake := harness.NewRegistry(t)
	fake.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		forbidden := strings.HasPrefix(r.URL.Path, "/schemas/ids/")
		if forbidden {
			w.WriteHeader(http.StatusForbidden)
		}
		return forbidden
	})
	r, config := whole(harness.Framed(7, 1)), registry.Config{URL: fake.URL(), Patience: 1}
	if _, err := ingest.Judge(t.Context(), r, connect(t, config)); err == nil {
		t.Error("a user who is shown no subject got a verdict")
	}
	fake.Register(`"string"`)
	if v := judge(t, r, connect(t, config)); !v.NeedsSchema || !strings.Contains(v.DeadLetter.Reason, "403") {
		t.Errorf("got %+v", v.DeadLetter)
	}
	fake.Status.Store(http.StatusForbidden)
	if _, err := ingest.Judge(t.Context(), r, connect(t, config)); err == nil || !strings.Contains(err.Error(), "password") {
		t.Errorf("with every request forbidden: got %v", err)
	}
}
