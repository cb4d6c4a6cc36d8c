package deadletter_test

import (
	"encoding/base64"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/deadletter"
	"github.com/vesselprojector/vessel-projector/internal/memory"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/projection"
)

func emptyKeyspace(t *testing.T, cluster *memory.Cluster, name string) *store.Keyspace {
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

func TestARefusedHideOrDeletionIsKnownInAnyDisguise(t *testing.T) {
	k := emptyKeyspace(t, memory.NewCluster(), "vessel")
	public, hidden := putVessel(t, k, events.AllCenters), putVessel(t, k, events.CreationCenterOnly)
	event := func(kind string, id uuid.UUID, data string) []byte {
		return fmt.Appendf(nil, `{"type":%q,"subject":"%s","data":%s}`, kind, id, data)
	}
	encoded := func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }
	const hide = `{"visibility":"creation_center_only"}`
	for name, c := range map[string]struct {
		record  topic.Record
		showing bool
	}{
		"a hide":                    {topic.Record{Value: event("vessel.visibility_changed", public, hide)}, true},
		"a misspelt visibility":     {topic.Record{Value: event("vessel.visibility_changed", public, `{"visibility":"private"}`)}, true},
		"a misspelt deletion":       {topic.Record{Value: event("VesselDeleted", hidden, "null")}, true},
		"a wrapped deletion":        {topic.Record{Value: event("com.dapr.event.sent", uuid.Nil, string(event("vessel.deleted", public, "null"))), Key: []byte(public.String())}, true},
		"a null value":              {topic.Record{Key: []byte(public.String())}, true},
		"encoded headers":           {topic.Record{Value: []byte("{}"), Headers: headers("ce_specversion", encoded("1.0"), "ce_type", encoded("vessel.deleted"), "ce_subject", encoded(public.String()))}, true},
		"a hide of a hidden vessel": {topic.Record{Value: event("vessel.visibility_changed", hidden, hide)}, false},
		"a deletion of no vessel":   {topic.Record{Value: event("vessel.deleted", uuid.New(), "null")}, false},
		"a reveal":                  {topic.Record{Value: event("vessel.visibility_changed", public, `{"visibility":"all_centers"}`)}, false},
		"a name like a deletion":    {topic.Record{Value: event("vessel.created", public, `{"name":"Deleted Orchid","visibility":"all_centers"}`)}, false},
		"a Created that hides":      {topic.Record{Value: event("vessel.created", public, "{}")}, true},
	} {
		showing, err := deadletter.StillShowing(t.Context(), k, []deadletter.Refusal{deadletter.Describe(store.DeadLetter{Record: c.record})})
		if err != nil || len(showing) > 0 != c.showing {
			t.Errorf("%s: %d still showing (%v)", name, len(showing), err)
		}
	}
}

func TestAnEnvelopeIsWhatPublishReads(t *testing.T) {
	id := uuid.New()
	attributes := []string{"ce_specversion", "1.0", "ce_id", "1", "ce_source", "/a", "ce_type", "vessel.visibility_changed", "ce_subject", id.String(), "ce_time", "2026-03-01T08:00:00Z"}
	want := events.Event{ID: "1", Source: "/a", Subject: id, Time: time.Date(2026, 3, 1, 8, 0, 0, 0, time.UTC), Data: events.VisibilityChanged{Visibility: events.AllCenters}}
	structured, _ := want.MarshalJSON()
	for name, r := range map[string]topic.Record{
		"binary":          {Value: []byte("{\n\"visibility\": \"all_centers\"}"), Headers: headers(attributes...)},
		"on many lines":   {Value: append([]byte("{\n"), structured[1:]...)},
		"behind a prefix": {Value: append([]byte("\x00\x00\x00\x00{"), structured...)},
		"stale headers":   {Value: structured, Headers: headers("ce_specversion", "1.0", "Content-Type", "application/cloudevents+json")},
	} {
		line, ok := deadletter.Envelope(store.DeadLetter{Record: r})
		if got, err := events.Decode(events.Record{Value: line}); !ok || err != nil || got != want || slices.Contains(line, '\n') {
			t.Errorf("%s: %s (%v)", name, line, err)
		}
	}
	for _, r := range []topic.Record{{}, {Value: []byte("garbage")}, {Value: []byte("[1]")}, {Value: structured, Truncated: true}} {
		if line, ok := deadletter.Envelope(store.DeadLetter{Record: r}); ok {
			t.Errorf("%q became %s", r.Value, line)
		}
	}
}

func TestFiltersChooseInTheTopicsOrder(t *testing.T) {
	k, ada := emptyKeyspace(t, memory.NewCluster(), "vessel"), uuid.New()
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
		chosen, err := deadletter.Refusals(t.Context(), k, filter)
		var offsets []int64
		for _, r := range chosen {
			offsets = append(offsets, r.Offset)
		}
		if fmt.Sprint(offsets) != want || err != nil {
			t.Errorf("%+v chose %v (%v), want %s", filter, offsets, err, want)
		}
	}
}
