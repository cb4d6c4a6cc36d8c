// Package querytest gives a service's tests the reads of package query in
// memory, with no Kafka or Cassandra.
//
// Events go through the product's own decoder and projection rules, and reads
// through its own paging and filtering, so a test sees what production would.
package querytest

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/memory"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/projection"
	"github.com/vesselprojector/vessel-projector/query"
)

// New returns a DB that has projected the events, as a keyspace with default
// settings would. An event that the projector would refuse fails the test.
func New(t testing.TB, history ...events.Event) *query.DB {
	t.Helper()
	p := NewProjector(t, projection.DefaultLayout().DepartureTTL)
	p.Publish(history...)
	return p.DB
}

// Projector is for a test that publishes as it goes, or needs another TTL.
type Projector struct {
	DB *query.DB

	t        testing.TB
	keyspace *store.Keyspace
	mu       sync.Mutex
	next     int64 // offset
}

// NewProjector returns empty tables that keep departures for departureTTL, or
// for ever if that is 0.
func NewProjector(t testing.TB, departureTTL time.Duration) *Projector {
	t.Helper()
	cluster := memory.NewCluster()
	cluster.Create(keyspaceName, departureTTL)
	k, err := cluster.Connect().Open(context.Background(), keyspaceName)
	if err == nil {
		err = k.Claim(context.Background(), topicName)
	}
	if err != nil {
		t.Fatal("querytest:", err)
	}
	p := &Projector{t: t, keyspace: k}
	p.DB = query.On(live{cluster.Connect(), p}, keyspaceName, true)
	return p
}

const topicName, keyspaceName = "vessel-events", "vessel"

// live shows readers a projector that is never behind.
type live struct {
	store.Cluster
	projector *Projector
}

func (l live) Open(ctx context.Context, name string) (*store.Keyspace, error) {
	k, err := l.Cluster.Open(ctx, name)
	if err == nil {
		k.Checkpoints = liveCheckpoints{k.Checkpoints, l.projector}
	}
	return k, err
}

type liveCheckpoints struct {
	store.Checkpoints
	projector *Projector
}

func (l liveCheckpoints) Load(ctx context.Context, _ string) (map[int]store.Checkpoint, error) {
	l.projector.mu.Lock()
	defer l.projector.mu.Unlock()
	return map[int]store.Checkpoint{0: {Position: topic.Position{Next: l.projector.next}, CurrentAt: time.Now()}}, ctx.Err()
}

// Publish projects the events at once, in a topic of one partition, and returns
// their receipts. An event that the projector would refuse fails the test.
func (p *Projector) Publish(batch ...events.Event) []events.Receipt {
	p.t.Helper()
	receipts := make([]events.Receipt, len(batch))
	for i, e := range batch {
		var err error
		if receipts[i], err = p.project(context.Background(), e); err != nil {
			p.t.Fatalf("querytest: event %d of %d: %v", i+1, len(batch), err)
		}
	}
	return receipts
}

func (p *Projector) project(ctx context.Context, e events.Event) (events.Receipt, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	receipt, k := events.Receipt{Topic: topicName, Offset: p.next}, p.keyspace
	value, err := e.MarshalJSON()
	if err != nil {
		return receipt, err
	}
	if e, err = events.Decode(events.Record{Value: value, Timestamp: time.Now()}); err != nil {
		return receipt, fmt.Errorf("it would be a dead letter: %w", err)
	}
	journals, err := k.Journal.Read(ctx, []uuid.UUID{e.Subject})
	if err != nil {
		return receipt, err
	}
	// The only writer need not record its entry, and never restamps.
	j := journals[e.Subject]
	w := projection.Write{Vessel: e.Subject, Facts: projection.FactsOf(e, 0, p.next), Above: j.Stamp}
	w.Begin(k.Now(), 0)
	j.Pending = []projection.Entry{w.Entry()}
	plan, _ := w.Decide(j, k.Layout, k.Now())
	p.next++
	_, err = k.Rows.Write(ctx, []projection.Plan{plan})
	return receipt, errors.Join(err, k.Journal.Settle(ctx, []projection.Plan{plan}))
}
