package events_test

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

const (
	otherSubject = "7c0d5a44-21be-4c53-8a10-6e9b3f5d7e02"
	hideData     = `{"visibility":"creation_center_only"}`
	confluent    = "\x00\x00\x00\x01{"
	glue         = "\x03\x00" + "0123456789abcdef"
)

func b64(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }

func value(changes with) string { return string(structured(changes).Value) }

func bare(value string) events.Record { return events.Record{Value: []byte(value)} }

func withHeader(r events.Record, key, value string) events.Record {
	r.Headers = append(r.Headers, events.Header{Key: key, Value: []byte(value)})
	return r
}

func withValues(r events.Record, encode func(string) string) events.Record {
	for i, h := range r.Headers {
		r.Headers[i].Value = []byte(encode(string(h.Value)))
	}
	return r
}

func withPrefix(r events.Record, prefix string) events.Record {
	for i, h := range r.Headers {
		r.Headers[i].Key = prefix + strings.TrimPrefix(h.Key, "ce_")
	}
	return r
}

// judged returns the projector's verdict, which also looks for events in disguise.
func judged(t *testing.T, r events.Record) ingest.Verdict {
	t.Helper()
	v, err := ingest.Judge(t.Context(), &topic.Record{Value: r.Value, Headers: r.Headers, Timestamp: r.Timestamp}, ingest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestTheContentTypeOverrulesStaleHeaders(t *testing.T) {
	for key, contentType := range map[string]string{
		"content-type": "application/cloudevents+json", "Content-Type": "Application/CloudEvents+JSON ; charset=UTF-8",
	} {
		for _, stale := range []string{"vessel.deleted", "berth.booked"} {
			r := withHeader(binary(stale, []byte(value(with{"subject": quoted(otherSubject)}))), key, contentType)
			if e, err := events.Decode(r); err != nil || e.Data != star || e.Subject.String() != otherSubject {
				t.Errorf("%s under %s: got %+v, %v", contentType, stale, e, err)
			}
		}
	}
}

func TestJSONBehindAPrefixIsRead(t *testing.T) {
	for _, prefix := range []string{confluent, glue, "\ufeff", confluent + "\ufeff"} {
		for _, r := range []events.Record{
			bare(prefix + value(nil)),
			binary("vessel.created", []byte(prefix+createdData)),
			binary("vessel.created", []byte(prefix+quoted(createdData))),
			structured(with{"data": "", "data_base64": quoted(b64(prefix + createdData))}),
		} {
			if e, err := events.Decode(r); err != nil || e.Data != star {
				t.Errorf("%q: got %+v, %v", r.Value, e, err)
			}
		}
	}
}

func TestADeletionMayRepeatItselfAsItsValue(t *testing.T) {
	r := binary("vessel.deleted", []byte(value(with{"type": `"vessel.deleted"`})))
	if v := judged(t, r); v.DeadLetter != nil || !v.Facts.Deleted.Set() {
		t.Errorf("got %+v", v)
	}
}

func TestADeletionUnderAnothersHeadersHasTheLaterTime(t *testing.T) {
	const earlier, later = "2026-03-01T07:00:00Z", "2026-03-01T07:30:00Z"
	for header, inner := range map[string]string{earlier: later, later: earlier} {
		r := binary("vessel.deleted", []byte(value(with{"type": `"vessel.deleted"`, "time": quoted(inner)})), "ce_time", header)
		if v := judged(t, r); v.DeadLetter != nil || v.Facts.Deleted.When().Format(time.RFC3339) != later {
			t.Errorf("%s under %s: got %+v", inner, header, v)
		}
	}
}

func TestAVisibilityIsNarrowed(t *testing.T) {
	e, err := events.Decode(binary("vessel.visibility_changed", []byte(`{"visibility":"ＡＬＬ＿ｃｅｎｔｅｒｓ"}`)))
	if err != nil || e.Data != (events.VisibilityChanged{Visibility: events.AllCenters}) {
		t.Errorf("got %+v, %v", e, err)
	}
}

func TestStaleDeletedHeadersSwallowNoEventAtAnyDepth(t *testing.T) {
	for _, wrapping := range []string{`%s`, `[%s]`, `{"type":"com.dapr.event.sent","data":%s}`} {
		if v := judged(t, binary("vessel.deleted", fmt.Appendf(nil, wrapping, value(nil)))); v.DeadLetter == nil {
			t.Errorf("%s: got %+v", wrapping, v)
		}
	}
}

func TestTheStartOf1970IsZeroInAnyZone(t *testing.T) {
	if e, err := events.Decode(structured(with{"time": `"1970-01-01T00:00:00+01:00"`})); err == nil {
		t.Errorf("got %+v", e)
	}
}

func TestReasonsNameTheCause(t *testing.T) {
	hide := value(with{"type": `"vessel.visibility_changed"`, "data": hideData})
	const outer = `"bus.sent"`
	connect := func(payload string) string { return `{"schema":{"type":"struct"},"payload":` + payload + `}` }
	const change = `{"before":null,"after":{"name":"Ada"},"source":{"db":"fleet"},"op":"c"}`
	for want, records := range map[string][]events.Record{
		"wraps": {
			structured(with{"type": outer, "data": hide}),
			structured(with{"type": outer, "data": quoted(hide)}),
			structured(with{"type": outer, "data": "", "data_base64": quoted(b64(hide))}),
			structured(with{"type": outer, "data": "", "data_base64": quoted(b64(confluent + hide))}),
			structured(with{"type": outer, "data": "", "data_base64": quoted(b64("\ufeff" + hide))}),
			structured(with{"type": outer, "data": "", "data_base64": quoted(b64("[" + hide + "]"))}),
			structured(with{"type": outer, "data": "", "data_base64": quoted(b64(quoted(hide)))}),
			structured(with{"type": outer, "data": `{"message":{"attributes":{"ce-specversion":"1.0","ce-type":"vessel.deleted"}}}`}),
			structured(with{"type": outer, "data": `{"headers":{"ce_type":"vessel.deleted","type":"java.lang.Void","ce_specversion":"1.0"}}`}),
			structured(with{"type": outer, "data": value(with{"type": outer, "data": hide})}),
			structured(with{"type": outer, "data": `{"entries":[1,"a",{"message":` + quoted(b64(hide)) + `}]}`}),
			structured(with{"type": outer, "data": value(with{"specversion": ""})}),
			binary("bus.sent", []byte(hide)),
			binary("bus.sent", []byte(strings.TrimSuffix(hide, "}"))),
			binary("bus.sent", []byte(confluent+hide)),
			binary("vessel.visibility_changed", []byte(hide)),
			binary("vessel.deleted", []byte(hide)),
			binary("vessel.deleted", []byte(value(with{"type": `"vessel.deleted"`, "subject": quoted(otherSubject)}))),
			bare(`{"Message":` + quoted(hide) + `}`),
		},
		"base64": {
			withValues(binary("vessel.deleted", nil), b64),
			withValues(binary("vessel.deleted", nil), func(s string) string { return quoted(b64(b64(s))) }),
			binary(strings.TrimRight(b64("vessel.deleted"), "="), nil),
			bare(b64(hide)),
		},
		"headers are encoded": {withValues(binary("vessel.deleted", nil), func(s string) string { return hex.EncodeToString([]byte(s)) })},
		`"ce-type"`: {
			withPrefix(binary("vessel.deleted", nil), "ce-"),
			withPrefix(binary("vessel.created", []byte(createdData)), "ce-"),
			withPrefix(binary("vessel.created", []byte(`{"type":"tanker"}`)), "ce-"),
		},
		`"cloudEvents_type"`: {withPrefix(binary("vessel.deleted", nil), "cloudEvents_")},
		"no ce_specversion":  {withHeader(bare(`{"type":"tanker"}`), "ce_type", "vessel.deleted")},
		"content-type": {
			withHeader(binary("vessel.deleted", nil), "content-type", "application/cloudevents+json"),
			withHeader(binary("vessel.deleted", []byte(`{"type":"tanker"}`)), "content-type", "application/cloudevents+json"),
		},
		`"payload"`:       {bare(connect(hide)), binary("vessel.visibility_changed", []byte(connect(hideData)))},
		"Debezium":        {bare(change), bare(connect(change)), binary("vessel.created", []byte(change))},
		"schema registry": {bare(confluent + "\x06Ada"), bare(glue + "{\x06"), binary("vessel.created", []byte(confluent+"\x06Ada"))},
		"JSON string":     {bare(quoted(hide))},
		"JSON array":      {bare("[" + hide + "]")},
		`"SpecVersion"`:   {structured(with{"specversion": "", "SpecVersion": `"1.0"`})},
		`"Type"`:          {structured(with{"type": "", "Type": `"vessel.created"`})},
		`"Time"`:          {structured(with{"time": "", "Time": "1772352000"})},
		`"Data"`:          {structured(with{"data": "", "Data": createdData})},
		`"ce_Time"`:       {binary("vessel.deleted", nil, "ce_Time", "1772352000")},
		`"departedAt"`:    {departure(`{"port":"X","departedAt":1772352000}`)},
		"zero UUID":       {structured(with{"subject": `"00000000000000000000000000000000"`})},
		"from 2001 to 2100": {
			structured(with{"time": "20260301"}), structured(with{"time": "202603010800"}), binary("vessel.deleted", nil, "ce_time", "20513"),
			departure(`{"port":"X","departed_at":978307199}`),
		},
		"after the year 2100": {bare(value(with{"time": `"2101-01-01T00:00:00Z"`})), bare(string(departure(`{"port":"X","departed_at":"2206-03-01T08:00:00Z"}`).Value))},
		"control character":   {structured(with{"data": strings.Replace(createdData, "Étoile", `\u0000`, 1)})},
	} {
		for i, r := range records {
			if letter := judged(t, r).DeadLetter; letter == nil {
				t.Errorf("%s, case %d: not refused", want, i)
			} else if !strings.Contains(letter.Reason, want) {
				t.Errorf("%s, case %d: got %s", want, i, letter.Reason)
			}
		}
	}
}

func TestAWrappedEventGivesItsSubjectToTheDeadLetter(t *testing.T) {
	v := judged(t, structured(with{"type": `"bus.sent"`, "data": value(with{"subject": quoted(otherSubject)})}))
	if v.DeadLetter == nil || v.DeadLetter.Subject.String() != otherSubject {
		t.Errorf("got %+v", v.DeadLetter)
	}
}

func TestOthersEventsStayForeignInAnyDisguise(t *testing.T) {
	const berth = `"berth.booked"`
	for i, r := range []events.Record{
		structured(with{"type": `"bus.sent"`, "data": value(with{"type": berth})}),
		structured(with{"type": berth, "data": `{"type":"vessel","subject":"Ada","tags":["specversion","1.0"]}`}),
		structured(with{"type": berth, "data": `{"after":{"type":"vessel.created"}}`}),
		withHeader(withHeader(structured(with{"type": berth}), "content-type", "application/cloudevents+json"), "ce_type", "vessel.deleted"),
		withValues(binary("berth.booked", nil), b64),
		withValues(binary("berth.booked", nil), quoted),
		binary("java.lang.String", []byte(hideData)),
		binary("berth.booked", []byte(confluent+"\x06Ada")),
		bare(glue + value(with{"type": berth})),
	} {
		if v := judged(t, r); v.ForeignType == "" {
			t.Errorf("case %d: got %+v", i, v.DeadLetter)
		}
	}
}
