// Package querytest gives a service's tests the reads of package query in
// memory, with no Kafka or Cassandra.
//
// Events go through the product's own decoder and projection rules, and reads
// through its own paging and filtering, so a test sees what production would.
package querytest

import (
	"fmt"
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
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

	t      testing.TB
	memory *memory
}

// NewProjector returns empty tables that keep departures for departureTTL, or
// for ever if that is 0.
func NewProjector(t testing.TB, departureTTL time.Duration) *Projector {
	m := newMemory(projection.Layout{Indexing: projection.Tables, DepartureTTL: departureTTL})
	return &Projector{DB: query.On(m), t: t, memory: m}
}

// Publish projects the events at once, in a topic of one partition, and returns
// their receipts. An event that the projector would refuse fails the test.
func (p *Projector) Publish(batch ...events.Event) []events.Receipt {
	p.t.Helper()
	receipts := make([]events.Receipt, len(batch))
	for i, e := range batch {
		e, err := deliver(e)
		if err != nil {
			p.t.Fatalf("querytest: event %d of %d: %v", i+1, len(batch), err)
		}
		receipts[i] = p.memory.apply(e)
	}
	return receipts
}

func deliver(e events.Event) (events.Event, error) {
	value, err := e.MarshalJSON()
	if err != nil {
		return e, err
	}
	if e, err = events.Decode(events.Record{Value: value, Timestamp: time.Now()}); err != nil {
		return e, fmt.Errorf("it would be a dead letter: %w", err)
	}
	return e, nil
}
