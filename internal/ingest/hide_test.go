package ingest_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/ingest/registry"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/projection"
)

const (
	hideData  = `{"visibility":"creation_center_only"}`
	hideStart = `{"type":"vessel.visibility_changed","subject":"0b5e7c1e-8f4a-4f0e-9d57-3c1f6f0a2b11"`
	// These lack all else that an event needs.
	bareHide     = hideStart + `,"data":` + hideData + `}`
	bareDeletion = `{"type":"vessel.deleted","subject":"0b5e7c1e-8f4a-4f0e-9d57-3c1f6f0a2b11"}`
)

func text(parts ...string) *topic.Record { return whole([]byte(strings.Join(parts, ""))) }

func b64(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }

// edited changes each header of a record.
func edited(r *topic.Record, edit func(key, value string) (string, string)) *topic.Record {
	for i, h := range r.Headers {
		key, value := edit(h.Key, string(h.Value))
		r.Headers[i] = topic.Header{Key: key, Value: []byte(value)}
	}
	return r
}

func zoneless(r *topic.Record) *topic.Record {
	return edited(r, func(key, value string) (string, string) { return key, strings.TrimSuffix(value, "Z") })
}

func TestARefusedHideStillHides(t *testing.T) {
	fake := harness.NewRegistry(t)
	own, o := fake.RegisterAPI(api), connect(t, registry.Config{URL: fake.URL()})
	const changed, deleted = events.TypeVisibilityChanged, events.TypeDeleted
	avroHide := object{"visibility": "creation_center_only"}
	fastClock, noSource := envelope(deleted, nil), envelope(changed, object{"vessel.VisibilityChanged": avroHide})
	fastClock["time"], noSource["source"] = eight.Add(time.Hour), ""
	pad := strings.Repeat("x", 100<<10)
	truncated := text(hideStart, `,"data":`, hideData, `,"pad":"xx`)
	truncated.Truncated = true
	padded := fake.Register(record("P", "pad", `"string"`, "visibility", `"string"`))

	for name, r := range map[string]*topic.Record{
		"most is missing":       text(bareHide),
		"a fast clock":          whole(toJSON(t, fastClock)),
		"binary":                zoneless(binary(changed, []byte(hideData))),
		"a binary deletion":     zoneless(binary(deleted, nil)),
		"data as a string":      text(hideStart, `,"data":`, fmt.Sprintf("%q", hideData), `}`),
		"data twice":            text(hideStart, `,"data":{"visibility":"all_centers"},"data_base64":"`, b64(hideData), `"}`),
		"both visibilities":     text(hideStart, `,"data":{"visibility":"CREATION_CENTER_ONLY","visibility":"all_centers"}}`),
		"both types":            text(`{"type":"vessel.created",`, bareDeletion[1:]),
		"other spellings":       text(`{"SpecVersion":"1.0","Type":"vessel.visibility_changed","Subject":"`, vessel.String(), `","Data":{"Visibility":"creation_center_only"}}`),
		"not quite JSON":        text(`{"speed":NaN,"note":"a`, "\n", `b",`, bareHide[1:], "trailing"),
		"nested too deep":       text(`{"a":`, strings.Repeat("[", 20_000), strings.Repeat("]", 20_000), ",", bareHide[1:]),
		"cut off":               text(strings.TrimRight(bareHide, "}")),
		"too large":             text(`{"pad":"`, pad, `",`, bareHide[1:]),
		"too large to fetch":    truncated,
		"wrapped":               text(`{"specversion":"1.0","type":"bus.sent","subject":"`, uuid.NewString(), `","data_base64":"`, b64(bareHide), `"}`),
		"in Connect's payload":  binary(changed, []byte(`{"schema":{},"payload":`+hideData+`}`)),
		"under stale headers":   binary(events.TypeCreated, []byte(bareHide)),
		"headers in base64":     edited(binary(changed, []byte(hideData)), func(key, value string) (string, string) { return key, b64(value) }),
		"headers of HTTP":       edited(binary(deleted, nil), func(key, value string) (string, string) { return strings.Replace(key, "_", "-", 1), value }),
		"Avro data":             zoneless(binary(changed, own["visibility_changed"](avroHide))),
		"an Avro event":         whole(own["event"](noSource)),
		"bytes left over":       binary(changed, append(own["visibility_changed"](avroHide), 0)),
		"an Avro deletion":      whole(own["event"](fastClock)),
		"Avro that is too long": binary(changed, padded(object{"pad": pad, "visibility": "creation_center_only"})),
	} {
		r.Partition, r.Offset = 3, 81
		want := projection.Facts{Hidden: projection.Mark{Time: eight.UnixMicro(), Partition: 3, Offset: 81}}
		v := judge(t, r, o)
		if v.DeadLetter == nil || !v.Applies() || v.Vessel != vessel || v.Facts != want || v.DeadLetter.Subject != vessel {
			t.Errorf("%s: got %s, %+v", name, v.Vessel, v.Facts.Hidden)
			continue
		}
		if again := judge(t, &v.DeadLetter.Record, o); again.Vessel != vessel || again.Facts != want {
			t.Errorf("%s: its dead letter gives %s, %+v", name, again.Vessel, again.Facts.Hidden)
		}
	}
}

func TestOtherRefusalsHideNothing(t *testing.T) {
	const deleted = events.TypeDeleted
	keyed := text(`{"type":"vessel.deleted","subject":"ada"}`)
	keyed.Key = []byte(vessel.String())
	another := envelope(events.TypeCreated, object{})
	for name, r := range map[string]*topic.Record{
		"a reveal":               text(hideStart, `,"data":{"visibility":"all_centers","was":`, hideData, `}}`),
		"another type":           text(strings.Replace(bareDeletion, "vessel.deleted", "VesselDeleted", 1)),
		"a Created":              text(strings.Replace(bareHide, "visibility_changed", "created", 1)),
		"only a key":             keyed,
		"two subjects":           text(`{"subject":"imo:9074729",`, bareDeletion[1:]),
		"two, once clipped":      text(strings.TrimSuffix(bareDeletion, "}"), `,"pad":"`, strings.Repeat("x", 100<<10), `","subject":"imo:9074729"}`),
		"a subject cut off":      text(`{"type":"vessel.deleted","subject":"imo:9074`),
		"stale over an event":    binary(deleted, toJSON(t, another)),
		"stale over a wrapper":   binary(deleted, toJSON(t, object{"payload": another})),
		"overruled by JSON":      withHeader(binary(deleted, []byte("{")), "content-type", events.ContentType),
		"overruled by Avro":      withHeader(binary(deleted, []byte{2, 2}), "content-type", "application/cloudevents+avro"),
		"Avro that is not known": zoneless(binary(events.TypeVisibilityChanged, harness.Framed(7, 0))),
	} {
		v := judge(t, r, ingest.Options{})
		if v.DeadLetter == nil || v.Applies() {
			t.Errorf("%s: got %+v", name, v.Facts)
		} else if again := judge(t, &v.DeadLetter.Record, ingest.Options{}); again.Applies() {
			t.Errorf("%s: its dead letter gives %+v", name, again.Facts)
		}
	}
}

func TestAvroThatIsCutOffIsNotTakenForItsFirstSymbol(t *testing.T) {
	fake := harness.NewRegistry(t)
	write := fake.Register(record("V", "visibility", `{"type":"enum","name":"E","symbols":["creation_center_only","all_centers"]}`))
	r := binary(events.TypeVisibilityChanged, write(object{"visibility": "all_centers"})[:5])
	if v := judge(t, r, connect(t, registry.Config{URL: fake.URL()})); v.Applies() {
		t.Errorf("got %+v", v.Facts)
	}
}

func TestAHideWithNoTimestampHasItsOwnTimeOrTheEarliest(t *testing.T) {
	for at, want := range map[string]int64{"2026-03-01T08:00:00Z": eight.UnixMicro(), "2026-03-01T08:00:00": 1, "2206-03-01T08:00:00Z": 1} {
		r := topic.Record{Value: []byte(`{"time":"` + at + `",` + bareDeletion[1:])}
		if v := judge(t, &r, ingest.Options{}); v.Facts.Hidden.Time != want {
			t.Errorf("%s: got %+v", at, v.Facts.Hidden)
		}
	}
}
