package events_test

import (
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
)

func TestExtensionsSurviveARoundTrip(t *testing.T) {
	r := structured(with{
		"traceparent": `"00-a"`, "retries": "3", "urgent": "true", "correlationId": `"c"`, "big": "12345678901", "tags": `["a"]`,
		"gone": "null", "not_one": "1", "TYPE": `"x"`, "datacontenttype": `"text/plain"`, "dataschema": `"urn:v1"`,
	})
	var e, again events.Event
	if err := json.Unmarshal(r.Value, &e); err != nil {
		t.Fatal(err)
	}
	const want = `{"big":"12345678901","correlationid":"c","dataschema":"urn:v1","retries":3,"tags":"[\"a\"]","traceparent":"00-a","urgent":true}`
	if e.Extensions != want || e.Extensions.Get("retries") != "3" || e.Extensions.Get("none") != "" {
		t.Errorf("got %s", e.Extensions)
	}
	value, err := json.Marshal(e)
	if err := errors.Join(err, json.Unmarshal(value, &again)); err != nil || again != e {
		t.Errorf("came back as %+v, %v", again, err)
	}
	for _, bad := range []events.Extensions{"null", "[1]", `{"type":"x"}`, events.Extensions("").With("Tenant", "x")} {
		e.Extensions = bad
		if _, err := e.MarshalJSON(); err == nil {
			t.Errorf("%s was written", bad)
		}
	}
}

func TestTraceParent(t *testing.T) {
	instrumented := structured(nil)
	instrumented.Headers = []events.Header{{Key: "traceparent", Value: []byte("client")}}
	own := structured(with{"traceparent": `"own"`})
	own.Headers = instrumented.Headers
	for want, r := range map[string]events.Record{
		"": structured(nil), "client": instrumented, "own": own,
		"binary": binary("vessel.deleted", nil, "traceparent", "client", "ce_traceparent", "binary"),
	} {
		if got := events.TraceParent(r); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheSourceIsPublishedAsAURIReference(t *testing.T) {
	for source, want := range map[string]string{
		"/centers/oslo": "/centers/oslo", "urn:a:b%20c?d=e#f": "urn:a:b%20c?d=e#f", "http://[::1]:80/a": "http://[::1]:80/a",
		"/centers/Le Havre": "/centers/Le%20Havre", "tromsø 100%": "troms%C3%B8%20100%25", "a[1]": "a%5B1%5D",
		"12:30": "12%3A30", "ops:": "ops%3A", "a#b#c": "a%23b%23c",
	} {
		value, err := events.Event{ID: "1", Source: source, Subject: uuid.MustParse(subject), Time: eight, Data: star}.MarshalJSON()
		if got, _ := events.Decode(events.Record{Value: value}); err != nil || got.Source != want {
			t.Errorf("%q became %q, %v", source, got.Source, err)
		}
	}
}

func TestALeapSecondEndsItsDay(t *testing.T) {
	want := time.Date(2016, 12, 31, 23, 59, 59, 999_999_999, time.UTC)
	for _, s := range []string{"2016-12-31T23:59:60Z", "2017-01-01T00:59:60.5+01:00"} {
		if got, err := events.ParseTime(s); err != nil || !got.Equal(want) {
			t.Errorf("%s: got %v, %v", s, got, err)
		}
	}
	if got, err := events.ParseTime("2016-12-31T12:00:60Z"); err == nil {
		t.Errorf("got %v", got)
	}
}
