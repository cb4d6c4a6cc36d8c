package edit_test

import (
	"context"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/twin"
	"github.com/vesselprojector/vessel-projector/internal/edit"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/internal/write/metrics"
	"github.com/vesselprojector/vessel-projector/internal/write/pipeline"
	"github.com/vesselprojector/vessel-projector/projection"
)

// desk is a topic and its tables in memory, which are projected only when a test says so.
type desk struct {
	edit.Editor
	t       *testing.T
	topic   *twin.Topic
	cluster *twin.Cluster
	client  *twin.Client
	vessel  uuid.UUID
	start   time.Time
	said    []string
	// crossing, if set, runs between a plan and its publication.
	crossing func()
}

var (
	publicAda     = events.Created{Name: "Ada", Category: "cargo", CreationCenter: "oslo", Visibility: events.AllCenters}
	restrictedAda = events.Created{Name: "Ada", Category: "cargo", CreationCenter: "oslo", Visibility: events.CreationCenterOnly}
	hiding        = events.VisibilityChanged{Visibility: events.CreationCenterOnly}
	revealing     = events.VisibilityChanged{Visibility: events.AllCenters}
)

func newDesk(t *testing.T) *desk {
	t.Helper()
	cluster := twin.NewCluster()
	cluster.Create("vessel", 0)
	d := &desk{
		t: t, topic: twin.NewTopic("events", 3), cluster: cluster, client: cluster.Connect(),
		vessel: uuid.UUID{0xab, 15: 0xcd}, start: time.Now(),
	}
	k, err := d.client.OpenReadable(t.Context(), "vessel")
	d.must(err)
	d.Editor = edit.Editor{Keyspace: k, Log: d.topic.Open()}
	return d
}

func (d *desk) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

// event is of the desk's vessel, and dated from the start of the test.
func (d *desk) event(at time.Duration, data events.Data) events.Event {
	return events.Event{ID: uuid.NewString(), Source: "upstream", Subject: d.vessel, Time: d.start.Add(at), Data: data}
}

// send gives each record its event's time, so that none is refused for the clock.
func (d *desk) send(partition int, all ...events.Event) {
	d.t.Helper()
	for _, e := range all {
		value, err := e.MarshalJSON()
		d.must(err)
		d.topic.Append(partition, topic.Record{Value: value, Timestamp: e.Time})
	}
}

// sendRefusedHide sends one whose time has no zone.
func (d *desk) sendRefusedHide(partition int) {
	d.topic.Append(partition, topic.Record{Timestamp: d.start.Add(time.Minute), Value: fmt.Appendf(nil,
		`{"specversion":"1.0","id":"7","source":"s","type":"vessel.visibility_changed","subject":"%s","time":"2026-03-01T08:00:00",`+
			`"data":{"visibility":"creation_center_only"}}`, d.vessel)})
}

func (d *desk) publish(plan *edit.Plan) {
	d.t.Helper()
	for e := range plan.Events() {
		d.must(e.CheckClock(d.Keyspace.Now()))
		d.send(0, e)
	}
	d.project()
}

func (d *desk) project() {
	d.t.Helper()
	d.replay(d.Keyspace.Name, pipeline.ReplayOptions{})
}

// moveToNewTopic carries the keyspace's past into another, whose topic is empty.
func (d *desk) moveToNewTopic() {
	d.t.Helper()
	d.project()
	d.topic.Recreate(3)
	d.cluster.Create("vessel_2", 0)
	d.replay("vessel_2", pipeline.ReplayOptions{From: "vessel", NewTopic: true})
	k, err := d.client.OpenReadable(d.t.Context(), "vessel_2")
	d.must(err)
	d.Keyspace, d.Log = k, d.topic.Open()
}

func (d *desk) replay(keyspace string, o pipeline.ReplayOptions) {
	d.t.Helper()
	_, err := pipeline.Replay(d.t.Context(), pipeline.Config{
		Topic: d.topic.Open(), Cluster: d.client, Keyspace: keyspace, Concurrency: 2, Log: slog.New(slog.DiscardHandler), Metrics: metrics.New(),
	}, o)
	d.must(err)
}

func (d *desk) row() (projection.Vessel, bool) {
	d.t.Helper()
	rows, err := d.Keyspace.Rows.Vessels(d.t.Context(), []uuid.UUID{d.vessel})
	d.must(err)
	v, exists := rows[d.vessel]
	return v, exists
}

func (d *desk) say(format string, args ...any) { d.said = append(d.said, fmt.Sprintf(format, args...)) }

// servers is a publisher that projects at once, and the readers of its tables.
type servers struct{ d *desk }

func (s servers) Publish(_ context.Context, batch ...events.Event) (receipts []events.Receipt, _ error) {
	if s.d.crossing != nil {
		s.d.crossing()
	}
	for _, e := range batch {
		value, err := e.MarshalJSON()
		s.d.must(err)
		offset := s.d.topic.Append(0, topic.Record{Value: value, Timestamp: time.Now()})
		receipts = append(receipts, events.Receipt{Topic: "events", Offset: offset})
	}
	s.d.project()
	return receipts, nil
}

func (s servers) Keyspace(context.Context) (*store.Readable, error) { return s.d.Keyspace, nil }

func (servers) Confirmed(context.Context, *store.Readable) (bool, error) { return true, nil }
