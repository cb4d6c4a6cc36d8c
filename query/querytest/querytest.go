// Package querytest gives a service's tests the reads of package query in memory, with no Kafka or
// Cassandra. Packages watch and register run on its DB too.
//
// Events go through the product's own decoder and projection rules, and reads
// through its own paging and filtering, so a test sees what production would.
package querytest

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/memory"
	"github.com/vesselprojector/vessel-projector/internal/read/reader"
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

	t    testing.TB
	site *memory.Site

	mu       sync.Mutex
	refusals []string // for the next events
}

// servers is the cluster of a test's DB. It is also the topic, so that package register can find that through the DB.
type servers struct {
	*memory.Site
	Publisher
}

// NewProjector returns empty tables that keep departures for departureTTL, or
// for ever if that is 0.
func NewProjector(t testing.TB, departureTTL time.Duration) *Projector {
	t.Helper()
	layout := projection.DefaultLayout()
	layout.DepartureTTL = departureTTL
	p := &Projector{t: t, site: memory.New(layout)}
	p.DB = reader.Wrap[query.DB](reader.New(servers{p.site, p.Publisher()}, "vessel", true))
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

// Publisher returns a publisher that publishes to this projector.
func (p *Projector) Publisher() Publisher { return Publisher{p} }

// Publish returns a receipt for each event. If any is invalid, none is sent,
// and the error holds an [*events.FieldError].
func (pub Publisher) Publish(ctx context.Context, batch ...events.Event) ([]events.Receipt, error) {
	records := make([]memory.Record, len(batch))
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
		if len(p.refusals) > 0 {
			r.Refusal, p.refusals = p.refusals[0], p.refusals[1:]
		}
		receipts[i] = events.Receipt{Topic: memory.TopicName, Offset: p.site.Append(r), Recorded: r.Timestamp.UnixMilli()}
	}
	return receipts, nil
}

func encode(e events.Event) (r memory.Record, err error) {
	r.Key, r.Timestamp = []byte(e.Subject.String()), time.Now()
	if r.Value, err = e.MarshalJSON(); err == nil {
		r.Event, err = events.Decode(events.Record{Value: r.Value, Timestamp: r.Timestamp})
	}
	return r, err
}

// Fail makes every read of the DB return err, as when Cassandra is away, until
// it is called with nil. A cached read succeeds while it is young enough. Events
// are still published and projected.
func (p *Projector) Fail(err error) { p.site.Fail(err) }

// Pause stops the projector until [Projector.Resume]. Events are still
// published, so WaitFor and Confirm wait, and Staleness grows.
func (p *Projector) Pause() { p.site.SetPaused(true) }

// Resume projects what was published during the pause, before it returns.
func (p *Projector) Resume() { p.site.SetPaused(false) }

// Refuse makes a dead letter, with that reason, of the next event that is
// published. Each call refuses one more. A refused hide or deletion still hides.
func (p *Projector) Refuse(reason string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refusals = append(p.refusals, cmp.Or(reason, "refused by the test"))
}
