package integration_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
)

func TestStatusAndInspect(t *testing.T) {
	s := harness.New(t).Create(1)
	created, gone := s.Traffic.Cargo("Belle Étoile", model.Public), s.Traffic.Cargo("Gone", model.Public)
	s.Topic.Send(created, s.Traffic.Hide(created), gone, s.Traffic.After(gone, model.Deleted))
	nameless := created
	nameless.Name = ""
	s.Topic.Producer().SendRaw(harness.Structured(nameless))

	s.Run("status").Exits(1).Says("no projector")
	s.Project()
	s.Converge()
	type partition struct {
		Checkpoint, End, Lag int64
		Alive                bool
	}
	type status struct {
		Topic, Indexing string
		OpenLetters     int `json:"open_dead_letters"`
		Partitions      []partition
	}
	want := []status{{s.Topic.Name, "memory", 1, []partition{{Checkpoint: 5, End: 5, Alive: true}}}}
	if diff := cmp.Diff(want, harness.Lines[status](s.OK("status", "--output", "json"))); diff != "" {
		t.Error("status:", diff)
	}

	s.OK("inspect", created.Vessel.String()).Says("Belle Étoile", "hidden", "vessels_by_uuid", s.DeadLetters()[0].Reason)
	s.OK("inspect", gone.Vessel.String()).Says("deleted")
	s.Run("inspect", s.Traffic.NewVessel().String()).Exits(1)
	s.Run("inspect", "no-uuid").Exits(2)
}

func TestInspectSeesWaitingEventsAndStrayRows(t *testing.T) {
	s := harness.New(t).Create(1)
	belle, gone := s.Traffic.Cargo("Belle", model.Public), s.Traffic.Cargo("Gone", model.Public)
	s.Topic.Send(belle, gone, s.Traffic.After(gone, model.Deleted))
	s.OK("replay")
	s.OK("inspect", belle.Vessel.String()).Says("nothing hid it")

	s.Topic.Send(s.Traffic.Hide(belle))
	waiting := s.OK("inspect", belle.Vessel.String()).Says("waiting", "a VisibilityChanged hid it")
	if strings.Contains(waiting.Stdout, "nothing hid it") {
		t.Errorf("with a hide in the topic: %s", waiting)
	}
	noKafka := *s
	noKafka.Brokers = nil
	noKafka.OK("inspect", belle.Vessel.String()).Notes("events may be waiting")

	for _, table := range []string{"vessels", "vessels_by_category"} {
		s.CQL(`INSERT INTO %s.`+table+` (scope, uuid, name, category, visibility, creation_center)
			VALUES ('_ALL', ?, 'Gone', 'tug', 'all_centers', 'oslo')`, gone.Vessel.String())
	}
	s.OK("inspect", gone.Vessel.String()).Says(`scope="_ALL" (stray`, `category="tug" (stray`)
}

func TestMetricsAndProbes(t *testing.T) {
	s := harness.New(t).Create(1)
	address := s.FreeAddress()
	projector := s.Project("--listen", address)
	s.AwaitStatus(address, "/livez", http.StatusOK)
	s.AwaitStatus(address, "/readyz", http.StatusOK)

	created := s.Traffic.Cargo("Belle", model.Public)
	foreign := created
	foreign.Type = "invoice.paid"
	s.Topic.Send(created)
	s.Topic.Producer().SendRaw(harness.Structured(foreign), &kgo.Record{Value: []byte("garbage")})
	s.Converge()

	// A deletion from a slow clock loses, and that must not go unnoticed.
	tooEarly := s.Traffic.After(created, model.Deleted)
	tooEarly.Time = created.Time.Add(-time.Minute)
	s.Topic.Send(tooEarly)
	s.Converge()
	projector.AwaitLog(created.Vessel.String())
	projector.AwaitLog(tooEarly.Time.UTC().Format(time.RFC3339Nano))

	for series, want := range map[string]float64{
		`projector_records_total`:                        4,
		`projector_records_total{outcome="applied"}`:     2,
		`projector_records_total{outcome="dead_letter"}`: 1,
		`projector_events_total`:                         2,
		`projector_events_total{type="deletion"}`:        1,
		`projector_unkeyed_records_total`:                2,
		`projector_overruled_total`:                      1,
		`projector_dead_letters_open`:                    1,
		`projector_lag_records`:                          0,
	} {
		s.AwaitMetric(address, series, func(got float64) bool { return got == want })
	}
	for _, histogram := range []string{"event_age_seconds", "round_seconds", "round_vessels", "batch_seconds", "batch_bytes"} {
		s.AwaitMetric(address, "projector_"+histogram+"_count", func(got float64) bool { return got > 0 })
	}

	// A new process knows the fleet without having seen its events.
	projector.Terminate()
	s.Project("--listen", address)
	s.AwaitStatus(address, "/livez", http.StatusOK)
	s.AwaitMetric(address, "projector_vessels", func(got float64) bool { return got == 1 })
}

func TestASkippedTypeIsLoggedOnce(t *testing.T) {
	s := harness.New(t).Create(2)
	projector := s.Project()
	types := []string{"vesel.deleted", "invoice.paid"}
	for partition := range int32(2) {
		for _, kind := range types {
			record := harness.Structured(s.Traffic.Event(kind, s.Traffic.NewVessel()))
			record.Partition = partition
			s.Topic.Producer().SendRaw(record)
		}
		s.CatchUp()
	}
	projector.Terminate()
	for _, kind := range types {
		if times := strings.Count(projector.Log(), kind); times != 1 {
			t.Errorf("%s is logged %d times:\n%s", kind, times, projector.Log())
		}
	}
}
