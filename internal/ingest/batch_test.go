package ingest_test

import (
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/ingest/registry"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

func numbered(n int) uuid.UUID { return uuid.NewSHA1(vessel, fmt.Append(nil, n)) }

func eventOf(n int, kind events.Type, data any) object {
	e := envelope(kind, data)
	e["subject"] = numbered(n).String()
	return e
}

func hiddenBy(v ingest.Verdict) (all []uuid.UUID) {
	for _, hide := range append([]ingest.Verdict{v}, v.OtherHides...) {
		if hide.Facts.Hidden.Time == eight.UnixMicro() {
			all = append(all, hide.Vessel)
		}
	}
	return all
}

func TestEveryHideInABatchHides(t *testing.T) {
	all := []object{
		eventOf(0, events.TypeDepartureRecorded, object{"port": "X"}),
		eventOf(1, events.TypeVisibilityChanged, object{"visibility": "creation_center_only"}),
		eventOf(2, events.TypeVisibilityChanged, object{"visibility": "all_centers"}),
		eventOf(3, "berth.deleted", nil),
		eventOf(4, events.TypeVisibilityChanged, object{"visibility": "private"}),
		eventOf(5, events.TypeDeleted, nil),
	}
	var lines, encoded []string
	for _, e := range all {
		lines, encoded = append(lines, string(toJSON(t, e))), append(encoded, b64(string(toJSON(t, e))))
	}
	array, jsonLines := string(toJSON(t, all)), strings.Join(lines, "\n")
	indented, _ := json.MarshalIndent(all, "", "  ")
	fake := harness.NewRegistry(t)
	o := connect(t, registry.Config{URL: fake.URL()})
	avro := fake.Register(arrayOf(record("E", "specversion", `"string"`, "type", `"string"`, "subject", `"string"`,
		"data", `["null",{"type":"map","values":"string"}]`)))
	var inAvro []any
	for _, e := range all {
		inAvro = append(inAvro, e)
	}

	records := map[string]*topic.Record{
		"an array":                      withHeader(text(array), "content-type", "application/cloudevents-batch+json"),
		"indented":                      text("\ufeff", string(indented)),
		"one a line":                    withHeader(text(jsonLines), "content-type", events.ContentType),
		"concatenated":                  text(lines...),
		"a JSON text sequence":          text("\x1e", strings.Join(lines, "\n\x1e")),
		"strings":                       whole(toJSON(t, lines)),
		"in a string":                   whole(toJSON(t, jsonLines)),
		"in base64":                     text(b64(array)),
		"each in base64":                whole(toJSON(t, object{"records": encoded})),
		"in someone else's event":       whole(toJSON(t, envelope("bus.sent", all))),
		"in an event of its own":        whole(toJSON(t, envelope("vessel.batch", all))),
		"under a deletion's headers":    binary(events.TypeDeleted, []byte(array)),
		"under someone else's headers":  binary("bus.sent", []byte(jsonLines)),
		"after a foreign event":         text(lines[3], "\n", jsonLines),
		"cut off":                       text(strings.TrimSuffix(array, "}]")),
		"past what a dead letter keeps": text(strings.Repeat(lines[0]+"\n", 10_000), jsonLines),
		"Avro":                          whole(avro(inAvro)),
		"Avro under foreign headers":    binary("bus.sent", avro(inAvro)),
		"in a string that is cut off":   text(strings.TrimSuffix(string(toJSON(t, jsonLines)), `}"`)),
		"in base64 that is cut off":     text(b64(array + strings.Repeat(" ", 9))[:len(array)/3*4+5]),
	}
	for cut := 1; cut < len(lines[0]); cut++ {
		records[fmt.Sprint("after a line cut at ", cut)] = text(lines[0][:cut], "\n", jsonLines[len(lines[0])+1:])
	}
	for name, r := range records {
		v, want := judge(t, r, o), []uuid.UUID{numbered(1), numbered(5)}
		if v.DeadLetter == nil {
			t.Errorf("%s: not refused", name)
			continue
		}
		if got := hiddenBy(v); !slices.Equal(got, want) || !strings.Contains(v.DeadLetter.Reason, "several events") {
			t.Errorf("%s: hides %v, because %s", name, got, v.DeadLetter.Reason)
		}
		if got := hiddenBy(judge(t, &v.DeadLetter.Record, o)); !slices.Equal(got, want) {
			t.Errorf("%s: its dead letter hides %v", name, got)
		}
		if _, effect := ingest.Reread(v.DeadLetter); !slices.Equal(effect.Doubts, []uuid.UUID{numbered(4)}) || effect.Unread {
			t.Errorf("%s: its dead letter has the effect %+v", name, effect)
		}
		s, _ := newScan(t, r)
		s.Registry, s.Only = o.Registry, numbered(5)
		var seen []ingest.Judged
		err := s.Run(t.Context(), []topic.Range{{Until: 1}}, func(j []ingest.Judged) error { seen = slices.Clone(j); return nil })
		if err != nil || len(seen) != 1 || seen[0].Vessel != s.Only || !seen[0].Applies() || seen[0].Type != events.TypeDeleted {
			t.Errorf("%s: a scan for the last vessel gave %d records (%v)", name, len(seen), err)
		}
	}
}

func TestAnEventQuotedInDataIsOnlyInDoubt(t *testing.T) {
	v := judge(t, text(hideStart, `,"data":{"visibility":"all_centers","undoes":`, bareHide, "}}"), ingest.Options{})
	if _, effect := ingest.Reread(v.DeadLetter); v.Applies() || !slices.Equal(effect.Doubts, []uuid.UUID{vessel}) {
		t.Errorf("got %+v", effect)
	}
}

func TestADamagedBatchLosesNoDeletionInSilence(t *testing.T) {
	first := string(toJSON(t, eventOf(0, events.TypeDeleted, nil)))
	last := string(toJSON(t, eventOf(1, events.TypeDeleted, nil)))
	array := "[" + first + "," + last + "]"
	oddQuote := strings.Replace(last, `"source":"`, `"source":"12" `, 1)
	for name, value := range map[string]string{
		"single quotes":    strings.ReplaceAll(array, `"`, `'`),
		"UTF-16":           "\xff\xfe" + strings.Join(strings.Split(array, ""), "\x00"),
		"an odd quote":     "[" + first + "," + oddQuote + "]",
		"that quote first": oddQuote + "\n" + first,
		"a lost brace":     first + "\n" + last[1:],
		"Avro":             fmt.Sprintf("\x00\x00\x00\x00\x01\x04\x1cvessel.deletedH%s\x1cvessel.deletedH%s", numbered(0), numbered(1)),
	} {
		v := judge(t, text(value), ingest.Options{})
		v.DeadLetter.Headers = nil // as an earlier release stored it
		_, effect := ingest.Reread(v.DeadLetter)
		if !effect.Unread && !slices.Contains(slices.Concat(hiddenBy(v), effect.Doubts), numbered(1)) {
			t.Errorf("%s: %+v", name, effect)
		}
	}
}

func TestAHideDatedAfterItsRecordIsInDoubtToo(t *testing.T) {
	ahead := eventOf(1, events.TypeDeleted, nil)
	ahead["time"] = eight.Add(time.Minute)
	v := judge(t, whole(toJSON(t, []object{eventOf(0, events.TypeDeleted, nil), ahead})), ingest.Options{})
	if _, effect := ingest.Reread(v.DeadLetter); len(effect.Hides) != 2 || !slices.Equal(effect.Doubts, []uuid.UUID{numbered(1)}) {
		t.Errorf("%+v", effect)
	}
}

func TestWhatIsPastALimitIsUnread(t *testing.T) {
	fake := harness.NewRegistry(t)
	o := connect(t, registry.Config{URL: fake.URL()})
	avro := fake.Register(arrayOf(record("E", "type", `"string"`, "subject", `"string"`)))
	for name, r := range map[string]*topic.Record{
		"bytes":       text(strings.Repeat(" ", 16<<20), bareDeletion),
		"events":      text(strings.Repeat(`{"subject":1}`, 100_000), bareDeletion),
		"depth":       text(strings.Repeat(`{"a":`, 200_000), bareDeletion),
		"headers":     {Headers: append(make([]topic.Header, topic.MaxHeaders), binary(events.TypeDeleted, nil).Headers...)},
		"Avro values": whole(avro(slices.Repeat([]any{envelope(events.TypeDepartureRecorded, nil)}, 10_000))),
	} {
		if _, effect := ingest.Reread(judge(t, r, o).DeadLetter); !effect.Unread {
			t.Errorf("%s: got %+v", name, effect)
		}
	}
}

func BenchmarkJudgeForeign(b *testing.B) {
	value, _ := json.Marshal(envelope("berth.booked", object{"berth": "North 4", "agent": "Quay Services", "nights": 2}))
	b.ReportAllocs()
	for r := whole(value); b.Loop(); {
		if v, err := ingest.Judge(b.Context(), r, ingest.Options{}); err != nil || v.ForeignType == "" {
			b.Fatal(v.DeadLetter, err)
		}
	}
}

func TestAProducerCannotWriteTheEffect(t *testing.T) {
	r := withHeader(text(hideStart, `,"data":{"visibility":"private"}}`), "projector-effect", "{}")
	if _, effect := ingest.Reread(judge(t, r, ingest.Options{}).DeadLetter); len(effect.Doubts) != 1 {
		t.Errorf("got %+v", effect)
	}
}

func TestAMillionHeadersAreRefusedCheaply(t *testing.T) {
	r := whole(toJSON(t, envelope(events.TypeDeleted, nil)))
	r.Headers = make([]topic.Header, 1_000_000)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	v := judge(t, r, ingest.Options{})
	runtime.ReadMemStats(&after)
	if v.DeadLetter == nil || !strings.Contains(v.DeadLetter.Reason, "1000 headers") || len(hiddenBy(v)) != 1 {
		t.Fatalf("it hides %v, and is refused: %t", hiddenBy(v), v.DeadLetter != nil)
	}
	if kept, used := ingest.Size(&v.DeadLetter.Record), after.TotalAlloc-before.TotalAlloc; kept > events.MaxValueBytes || used > 2<<20 {
		t.Errorf("it keeps %d bytes, and took %d", kept, used)
	}
}
