package ingest_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/twin"
	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

func newScan(t *testing.T, records ...*topic.Record) (ingest.Scan, store.DeadLetters) {
	t.Helper()
	log, cluster := twin.NewTopic("events", 1), twin.NewCluster()
	for _, r := range records {
		log.Append(0, *r)
	}
	cluster.Create("vessel", 0)
	k, err := cluster.Connect().Open(t.Context(), "vessel")
	if err != nil {
		t.Fatal(err)
	}
	return ingest.Scan{Log: log.Open(), DeadLetters: k.DeadLetters}, k.DeadLetters
}

func scanned(t *testing.T, s ingest.Scan, until int64) (offsets []int64, err error) {
	err = s.Run(t.Context(), []topic.Range{{Until: until}}, func(judged []ingest.Judged) error {
		for _, j := range judged {
			offsets = append(offsets, j.Record.Offset)
		}
		return nil
	})
	return offsets, err
}

func TestAScanFindsAVesselHoweverItIsNamed(t *testing.T) {
	id, _ := events.VesselID("imo", "9074729")
	var records []*topic.Record
	for _, subject := range []string{id.String(), strings.ToUpper(strings.ReplaceAll(id.String(), "-", "")), "urn:uuid:" + id.String(), "IMO: 9074729"} {
		e := envelope(events.TypeDeleted, nil)
		e["subject"] = subject
		records = append(records, whole(toJSON(t, e)), text(`{"type":"vessel.deleted", "Subject" : "`, subject, `"}`),
			edited(binary(events.TypeDeleted, nil), func(key, value string) (string, string) {
				return key, strings.Replace(value, vessel.String(), subject, 1)
			}))
	}
	its := len(records)
	records = append(records, binary(events.TypeDeleted, nil), text(bareHide), binary("berth.booked", nil), records[0])
	s, _ := newScan(t, records...)
	only, wanted := s, s
	only.Only, wanted.Wanted = id, func(v uuid.UUID) bool { return v == id }
	var progress string
	var mu sync.Mutex
	var most int64
	s.Progress = func(_ string, done, total int64) {
		mu.Lock()
		defer mu.Unlock()
		most = max(most, done)
		progress = fmt.Sprint(most, total)
	}

	for name, c := range map[string]struct {
		scan ingest.Scan
		want int
	}{"only": {only, its}, "wanted": {wanted, its}, "all": {s, its + 2}} {
		if got, err := scanned(t, c.scan, int64(len(records)-1)); len(got) != c.want || err != nil {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
	if progress != "15 15" {
		t.Errorf("its progress ended at %s", progress)
	}
}

func TestAScanThatLacksASchemaFailsUnlessTheProjectorRefusedTheRecord(t *testing.T) {
	s, letters := newScan(t, binary(events.TypeCreated, harness.Framed(7, 0)), whole(harness.Framed(7, 0)))
	other := s
	other.Only = uuid.New()
	if _, err := scanned(t, other, 1); err != nil {
		t.Errorf("the headers name another vessel, but got %v", err)
	}
	for scan, until := range map[*ingest.Scan]int64{&s: 1, &other: 2} {
		if _, err := scanned(t, *scan, until); !errors.Is(err, ingest.ErrNeedsSchema) {
			t.Errorf("until %d: got %v", until, err)
		}
	}
	if err := letters.Store(t.Context(), []store.DeadLetter{{Reason: "refused"}}); err != nil {
		t.Fatal(err)
	}
	if got, err := scanned(t, s, 1); len(got) != 1 || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
}

func BenchmarkJudge(b *testing.B) {
	for name, data := range map[string]events.Data{
		"departure": events.DepartureRecorded{Port: "FRLEH", DepartedAt: eight.Add(123 * time.Millisecond)},
		"created":   events.Created{Name: "Belle Aurore", Category: "cargo", CreationCenter: "le-havre", Visibility: events.AllCenters},
		"hide":      events.VisibilityChanged{Visibility: events.CreationCenterOnly},
	} {
		value, _ := events.Event{ID: "123456", Source: "/centers/le-havre", Subject: vessel, Time: eight.Add(123 * time.Millisecond), Data: data}.MarshalJSON()
		r := withHeader(whole(value), "content-type", events.ContentType)
		r.Key = []byte(vessel.String())
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for ctx := b.Context(); b.Loop(); {
				if v, err := ingest.Judge(ctx, r, ingest.Options{}); err != nil || v.DeadLetter != nil {
					b.Fatal(v.DeadLetter, err)
				}
			}
		})
	}
}
