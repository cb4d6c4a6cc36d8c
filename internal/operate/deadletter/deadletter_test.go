package deadletter_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/twin"
	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/operate/deadletter"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/projection"
)

var eight = time.Date(2026, 3, 1, 8, 0, 0, 0, time.UTC)

// refuse stores the dead letters of some records, and returns them all.
func refuse(t *testing.T, k *store.Keyspace, records ...topic.Record) []deadletter.Refusal {
	t.Helper()
	for _, r := range records {
		if err := k.DeadLetters.Store(t.Context(), []store.DeadLetter{{Record: r, Reason: "refused"}}); err != nil {
			t.Fatal(err)
		}
	}
	return choose(t, k, deadletter.Filter{})
}

func choose(t *testing.T, k *store.Keyspace, filter deadletter.Filter) []deadletter.Refusal {
	t.Helper()
	chosen, err := filter.Choose(t.Context(), k.DeadLetters)
	if err != nil {
		t.Fatal(err)
	}
	return chosen
}

func offsets(chosen []deadletter.Refusal) string {
	var all []int64
	for _, r := range chosen {
		all = append(all, r.Offset)
	}
	return fmt.Sprint(all)
}

func emptyKeyspace(t *testing.T, cluster *twin.Cluster, name string) *store.Keyspace {
	t.Helper()
	cluster.Create(name, 0)
	k, err := cluster.Connect().Open(t.Context(), name)
	if err != nil {
		t.Fatal(err)
	}
	return k
}

func putVessel(t *testing.T, k *store.Keyspace, visibility events.Visibility) uuid.UUID {
	t.Helper()
	v := projection.Vessel{UUID: uuid.New(), Name: "Ada", Category: "cargo", CreationCenter: "oslo", Visibility: visibility}
	if _, err := k.Rows.Write(t.Context(), []projection.Plan{{ID: v.UUID, Stamp: 1, Vessel: v, Puts: k.Keys(v)}}); err != nil {
		t.Fatal(err)
	}
	return v.UUID
}

func headers(pairs ...string) (all []topic.Header) {
	for pair := range slices.Chunk(pairs, 2) {
		all = append(all, topic.Header{Key: pair[0], Value: []byte(pair[1])})
	}
	return all
}

func TestOnlyWhatDidNotCountAsAHideCanLeaveAVesselShowing(t *testing.T) {
	k := emptyKeyspace(t, twin.NewCluster(), "vessel")
	public, hidden := putVessel(t, k, events.AllCenters), putVessel(t, k, events.CreationCenterOnly)
	event := func(kind string, id uuid.UUID, data string) []byte {
		return fmt.Appendf(nil, `{"type":%q,"subject":"%s","data":%s}`, kind, id, data)
	}
	const hide = `{"visibility":"creation_center_only"}`
	for name, c := range map[string]struct {
		record  topic.Record
		showing bool
	}{
		"a hide":                     {topic.Record{Value: event("vessel.visibility_changed", public, hide), Timestamp: eight}, false},
		"a hide with no timestamp":   {topic.Record{Value: event("vessel.visibility_changed", public, hide)}, true},
		"a misspelt visibility":      {topic.Record{Value: event("vessel.visibility_changed", public, `{"visibility":"private"}`)}, true},
		"a misspelt deletion":        {topic.Record{Value: event("VesselDeleted", public, "null")}, true},
		"that of a hidden vessel":    {topic.Record{Value: event("VesselDeleted", hidden, "null")}, false},
		"that of no vessel":          {topic.Record{Value: event("VesselDeleted", uuid.New(), "null")}, false},
		"a deletion with only a key": {topic.Record{Value: event("vessel.deleted", uuid.Nil, "null"), Key: []byte(public.String())}, true},
		"a null value":               {topic.Record{Key: []byte(public.String())}, true},
		"a reveal":                   {topic.Record{Value: event("vessel.visibility_changed", public, `{"visibility":"all_centers"}`)}, false},
		"a name like a deletion":     {topic.Record{Value: event("vessel.created", public, `{"name":"Deleted Orchid","visibility":"all_centers"}`)}, false},
		"a batch of a reveal and a hide": {topic.Record{Value: slices.Concat(
			event("vessel.visibility_changed", public, `{"visibility":"all_centers"}`), event("vessel.deleted", hidden, "null")), Timestamp: eight}, false},
		"a misspelt deletion after a hide": {topic.Record{Value: slices.Concat(
			event("vessel.deleted", hidden, "null"), event("VesselDeleted", public, "null")), Timestamp: eight}, true},
		"one that an earlier release clipped": {topic.Record{Value: slices.Repeat([]byte(" "), events.MaxValueBytes), Truncated: true}, true},
		"a deletion that only headers name": {topic.Record{Value: []byte(`{"specversion":"1.0","type":"vessel.deleted"`), Timestamp: eight,
			Headers: headers("ce_type", "vessel.deleted", "ce_subject", public.String())}, true},
		"a Created that hides": {topic.Record{Value: event("vessel.created", public, "{}")}, true},
	} {
		showing, err := deadletter.StillShowing(t.Context(), k.Rows, []deadletter.Refusal{deadletter.Describe(store.DeadLetter{Record: c.record})})
		if err != nil || len(showing) > 0 != c.showing {
			t.Errorf("%s: %d still showing (%v)", name, len(showing), err)
		}
		for _, force := range []bool{false, true} {
			chosen := []deadletter.Refusal{deadletter.Describe(store.DeadLetter{Record: c.record})}
			doubts, err := deadletter.Dismiss(t.Context(), k, chosen, force, nil)
			if refuse := c.showing && !force; (err != nil) != refuse || len(doubts) > 0 != refuse {
				t.Errorf("%s: with force %t, Dismiss has %d doubts (%v)", name, force, len(doubts), err)
			}
		}
	}
}

func TestAnExportIsWhatPublishReads(t *testing.T) {
	id := uuid.New()
	attributes := []string{"ce_specversion", "1.0", "ce_id", "1", "ce_source", "/a", "ce_type", "vessel.visibility_changed", "ce_subject", id.String(), "ce_time", "1772352000"}
	encoded := slices.Clone(attributes)
	for i := 1; i < len(encoded); i += 2 {
		encoded[i] = base64.StdEncoding.EncodeToString([]byte(encoded[i]))
	}
	want := events.Event{ID: "1", Source: "/a", Subject: id, Time: eight, Data: events.VisibilityChanged{Visibility: events.AllCenters}, Unknown: `{"by":"Ann"}`}
	structured, _ := want.MarshalJSON()
	data := []byte("{\n\"visibility\": \"all_centers\", \"by\": \"Ann\"}")
	k := emptyKeyspace(t, twin.NewCluster(), "vessel")
	chosen := refuse(t, k,
		topic.Record{Offset: 0, Value: data, Headers: headers(attributes...)},
		topic.Record{Offset: 1, Value: data, Headers: headers(encoded...)},
		topic.Record{Offset: 2, Value: append([]byte("{\n"), structured[1:]...)},
		topic.Record{Offset: 3, Value: append([]byte("\x00\x00\x00\x00{"), structured...)},
		topic.Record{Offset: 4, Value: structured, Headers: headers("ce_specversion", "1.0", "Content-Type", "application/cloudevents+json")},
		topic.Record{Offset: 5}, topic.Record{Offset: 6, Value: []byte("garbage")}, topic.Record{Offset: 7, Value: []byte("[1]")},
		topic.Record{Offset: 8, Value: structured, Truncated: true},
	)
	lines := 0
	left, err := deadletter.Export(t.Context(), k.DeadLetters, chosen, func(line []byte) {
		lines++
		var got events.Event
		if err := got.UnmarshalJSON(line); err != nil || got != want || slices.Contains(line, '\n') {
			t.Errorf("%s (%v)", line, err)
		}
	})
	if lines != 5 || offsets(left) != "[5 6 7 8]" || err != nil {
		t.Errorf("it wrote %d lines, and left %s (%v)", lines, offsets(left), err)
	}
}

func TestRepublishedChoosesOnlyThoseThatWereMended(t *testing.T) {
	k, log, ada := emptyKeyspace(t, twin.NewCluster(), "vessel"), twin.NewTopic("events", 2), uuid.NewString()
	const departed, zoneless, good = "vessel.departure_recorded", "2026-03-01T08:00:00", "2026-03-01T08:00:00Z"
	event := func(id, source, kind, subject, at string) topic.Record {
		return topic.Record{Timestamp: eight, Value: fmt.Appendf(nil,
			`{"specversion":"1.0","id":%q,"source":%q,"type":%q,"subject":%q,"time":%q,"data":{"port":"X","departed_at":%q}}`,
			id, source, kind, subject, at, good)}
	}
	log.Append(0, event("before", "/a", departed, ada, good))
	var mended []int64
	for _, c := range []struct {
		refused, then topic.Record
		mends         bool
	}{
		{event("1", "/a", departed, ada, zoneless), event("1", "/a", departed, ada, good), true},
		{event("2", "Le Havre", departed, "ada", good), event("2", "Le%20Havre", departed, ada, good), true},
		{event("3", "", "VesselLeft", ada, good), event("3", "/a", departed, ada, good), true},
		{event("", "/b", departed, ada, good), event("4", "/b", departed, ada, good), true},
		{event("5", "/a", departed, ada, zoneless), event("5", "/a", departed, ada, "soon"), false},
		{event("6", "/a", departed, ada, zoneless), event("6", "/c", departed, ada, good), false},
		{event("7", "/a", departed, ada, zoneless), event("7", "/a", departed, uuid.NewString(), good), false},
		{event("8", "/a", "vessel.created", ada, good), event("8", "/a", departed, ada, good), false},
		{event("", "/d", departed, ada, good), event("9", "/d", departed, ada, "2026-03-01T07:00:00Z"), false},
		{event("before", "/a", departed, ada, zoneless), topic.Record{}, false},
		{topic.Record{Value: []byte("garbage")}, topic.Record{}, false},
	} {
		c.refused.Offset = log.Append(0, c.refused)
		refuse(t, k, c.refused)
		log.Append(1, c.then)
		if c.mends {
			mended = append(mended, c.refused.Offset)
		}
	}
	filter := deadletter.Filter{Republished: &ingest.Scan{Log: log.Open(), DeadLetters: k.DeadLetters}}
	chosen := choose(t, k, filter)
	if offsets(chosen) != fmt.Sprint(mended) {
		t.Fatalf("it chose %s, want %v", offsets(chosen), mended)
	}
	done := 0
	_, err := deadletter.Dismiss(t.Context(), k, chosen, false, func(_ string, n, _ int64) { done = int(n) })
	if open := choose(t, k, deadletter.Filter{}); err != nil || done != 4 || offsets(open) != "[5 6 7 8 9 10 11]" {
		t.Errorf("it dismissed %d (%v), and left %s", done, err, offsets(open))
	}
	log.Delete()
	if _, err := filter.Choose(t.Context(), k.DeadLetters); !errors.Is(err, topic.ErrNotFound) {
		t.Errorf("with no topic: got %v", err)
	}
}

func TestFiltersChooseInTheTopicsOrder(t *testing.T) {
	k, ada := emptyKeyspace(t, twin.NewCluster(), "vessel"), uuid.New()
	var all []store.DeadLetter
	for offset := range int64(6) {
		d := store.DeadLetter{Reason: []string{"name: missing", "time: no zone"}[offset%2], Dismissed: offset == 5}
		d.Offset, d.Value = offset, fmt.Appendf(nil, `{"source":"/%d"}`, offset%3)
		all = append(all, d)
	}
	all[2].Subject = ada
	if err := k.DeadLetters.Store(t.Context(), all); err != nil {
		t.Fatal(err)
	}
	for want, filter := range map[string]deadletter.Filter{
		"[0 1 2 3 4]": {}, "[0 3]": {Source: "/0"}, "[1 3 5]": {Reason: "ZONE", Dismissed: true}, "[2]": {Subject: &ada}, "[0 2]": {Reason: "name", Limit: 2},
	} {
		if got := offsets(choose(t, k, filter)); got != want {
			t.Errorf("%+v chose %s, want %s", filter, got, want)
		}
	}
}
