// Package querytest gives a service's tests the reads of package query in memory, with no Kafka or
// Cassandra. Packages watch and register run on its DB too.
//
// Events go through the product's own decoder and projection rules, and reads
// through its own paging and filtering, so a test sees what production would.
package querytest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/ingest/salvage"
	"github.com/vesselprojector/vessel-projector/internal/memory"
	"github.com/vesselprojector/vessel-projector/internal/reader"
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

// Projector is a topic of one partition, its projector and its tables. It is
// for a test that publishes as it goes, needs another TTL, or tries failures.
// It is safe for concurrent use.
type Projector struct {
	DB *query.DB

	t        testing.TB
	keyspace *store.Keyspace
	topic    *memory.Topic // which package register reads

	mu       sync.Mutex
	recorded int64     // the latest timestamp that is projected
	waiting  []record  // published, and not yet projected
	pausedAt time.Time // zero while it runs
	refusals []string  // for the next events
	failure  error
}

// record is a published event.
type record struct {
	topic.Record
	event   events.Event
	refusal string
}

const topicName, keyspaceName = "vessel-events", "vessel"

// NewProjector returns empty tables that keep departures for departureTTL, or
// for ever if that is 0.
func NewProjector(t testing.TB, departureTTL time.Duration) *Projector {
	t.Helper()
	cluster := memory.NewCluster()
	layout := projection.DefaultLayout()
	layout.DepartureTTL = departureTTL
	cluster.CreateWith(keyspaceName, layout)
	k, err := cluster.Connect().Open(context.Background(), keyspaceName)
	if err == nil {
		err = k.Claim(context.Background(), topicName)
	}
	if err != nil {
		t.Fatal("querytest:", err)
	}
	p := &Projector{t: t, keyspace: k, topic: memory.NewTopic(topicName, 1)}
	client := cluster.Connect()
	client.Network = p.serve
	p.DB = reader.Wrap[query.DB](reader.New(live{client, p.Publisher()}, keyspaceName, true))
	t.Cleanup(p.DB.Close)
	return p
}

// Publish projects the events at once, unless paused, and returns their
// receipts. An event that is not valid fails the test.
func (p *Projector) Publish(batch ...events.Event) []events.Receipt {
	p.t.Helper()
	receipts, err := p.Publisher().Publish(context.Background(), batch...)
	if err != nil {
		p.t.Fatal("querytest:", err)
	}
	return receipts
}

// Publisher stands in for a publish.Publisher, behind an interface of the service's own.
type Publisher struct{ projector *Projector }

// Publisher returns one that publishes to this projector.
func (p *Projector) Publisher() Publisher { return Publisher{p} }

// Publish returns a receipt for each event. If any is invalid, none is sent,
// and the error holds an [*events.FieldError].
func (pub Publisher) Publish(ctx context.Context, batch ...events.Event) ([]events.Receipt, error) {
	records := make([]record, len(batch))
	for i, e := range batch {
		var err error
		records[i], err = encode(e)
		if err != nil {
			return nil, fmt.Errorf("event %d of %d: %w", i+1, len(batch), err)
		}
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	p := pub.projector
	p.mu.Lock()
	defer p.mu.Unlock()
	receipts := make([]events.Receipt, len(records))
	for i, r := range records {
		r.Offset = p.topic.Append(0, r.Record)
		if len(p.refusals) > 0 {
			r.refusal, p.refusals = p.refusals[0], p.refusals[1:]
		}
		p.waiting = append(p.waiting, r)
		receipts[i] = events.Receipt{Topic: topicName, Offset: r.Offset, Recorded: r.Timestamp.UnixMilli()}
	}
	return receipts, p.catchUp()
}

func encode(e events.Event) (record, error) {
	value, err := e.MarshalJSON()
	if err != nil {
		return record{}, err
	}
	r := record{Record: topic.Record{Key: []byte(e.Subject.String()), Value: value, Timestamp: time.Now()}}
	r.event, err = events.Decode(events.Record{Value: value, Timestamp: r.Timestamp})
	return r, err
}

// catchUp needs the lock.
func (p *Projector) catchUp() error {
	for len(p.waiting) > 0 && p.pausedAt.IsZero() {
		if err := p.project(context.Background(), p.waiting[0]); err != nil {
			return err
		}
		p.waiting = p.waiting[1:]
	}
	return nil
}

// project takes one record as far as the checkpoint.
func (p *Projector) project(ctx context.Context, r record) error {
	k := p.keyspace
	changes, err := p.write(ctx, r)
	if err != nil {
		return err
	}
	p.recorded = max(p.recorded, r.Timestamp.UnixMilli())
	entry := store.Entry{From: r.Offset, To: r.Offset + 1, Changes: changes}
	checkpoint := store.Checkpoint{Position: topic.Position{Next: entry.To}, Recorded: p.recorded, Stamp: entry.To}
	return errors.Join(k.Changes.Append(ctx, []store.Entry{entry}), k.Checkpoints.Store(ctx, topicName, map[int]store.Checkpoint{0: checkpoint}))
}

func (p *Projector) write(ctx context.Context, r record) ([]store.Change, error) {
	k, id := p.keyspace, r.event.Subject
	facts := projection.FactsOf(r.event, 0, r.Offset)
	if r.refusal != "" {
		if err := k.DeadLetters.Store(ctx, []store.DeadLetter{{Record: r.Record, Reason: r.refusal, Subject: id}}); err != nil {
			return nil, err
		}
		// A refused hide or deletion still hides.
		hides := salvage.Read(&r.Record).Effect(id).Hides
		i := slices.IndexFunc(hides, func(h salvage.Hide) bool { return h.Vessel == id })
		if i < 0 {
			return nil, nil
		}
		facts = hides[i].Facts(&r.Record)
	}
	journals, err := k.Journal.Read(ctx, []uuid.UUID{id})
	if err != nil {
		return nil, err
	}
	// The only writer need not announce its entry, and never restamps.
	j := journals[id]
	w := projection.Write{Vessel: id, Facts: facts, Above: j.Stamp}
	w.Begin(k.Now(), 0)
	j.Pending = []projection.Entry{w.Entry()}
	plan, _ := w.Decide(j, k.Layout, k.Now())
	change := store.Change{UUID: id}
	if facts.MayConceal() {
		change.Audience = plan.Audience
	}
	_, err = k.Rows.Write(ctx, []projection.Plan{plan})
	return []store.Change{change}, errors.Join(err, k.Journal.Settle(ctx, []projection.Plan{plan}))
}
