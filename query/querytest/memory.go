package querytest

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/projection"
	"github.com/vesselprojector/vessel-projector/query"
	"github.com/vesselprojector/vessel-projector/query/internal/store"
)

const topic = "vessel-events"

// memory holds each vessel's facts, and derives rows as they are read.
type memory struct {
	layout projection.Layout

	mu    sync.RWMutex
	facts map[uuid.UUID]projection.Facts
	next  int64
}

func newMemory(layout projection.Layout) *memory {
	return &memory{layout: layout, facts: map[uuid.UUID]projection.Facts{}}
}

func (m *memory) apply(e events.Event) events.Receipt {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.facts[e.Subject] = m.facts[e.Subject].Merge(projection.FactsOf(e, 0, m.next))
	m.next++
	return events.Receipt{Topic: topic, Offset: m.next - 1}
}

func (m *memory) Current(ctx context.Context) (store.Tables, error) { return m, ctx.Err() }

func (m *memory) Close() {}

func (m *memory) Settings() projection.Layout { return m.layout }

func (m *memory) Vessel(_ context.Context, id uuid.UUID) (projection.Vessel, bool, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	v, found := m.facts[id].Vessel(id)
	return v, found, nil
}

func (m *memory) Select(ctx context.Context, sel projection.Selection, after *projection.Position, limit int) (projection.Chunk, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	var chunk projection.Chunk
	for id, facts := range m.facts {
		if v, exists := facts.Vessel(id); exists {
			if at, ok := m.locate(v, sel); ok && (after == nil || at.Compare(*after) > 0) {
				chunk.Hits = append(chunk.Hits, projection.Hit{Position: at, Vessel: v})
			}
		}
	}
	slices.SortFunc(chunk.Hits, func(a, b projection.Hit) int { return a.Position.Compare(b.Position) })
	if len(chunk.Hits) > limit {
		chunk.Hits, chunk.Next = chunk.Hits[:limit], &chunk.Hits[limit-1].Position
	}
	return chunk, ctx.Err()
}

// locate returns where v stands in a selection, if it is in it.
func (m *memory) locate(v projection.Vessel, sel projection.Selection) (at projection.Position, ok bool) {
	at.UUID = v.UUID
	switch sel.Table {
	case projection.ByDeparturePort:
		at.At = v.LastDepartureTime.UnixMilli()
		_, live := m.layout.TTL(v.LastDepartureTime, time.Now())
		return at, live && v.LastDeparturePort == sel.Text && sel.Since <= at.At && at.At <= sel.Until
	case projection.ByName:
		at.Suffix, ok = projection.Match(v.Name, sel.Text)
	case projection.ByCategory:
		ok = v.Category == sel.Text
	default:
		ok = true
	}
	return at, ok && v.Scope() == sel.Scope
}

func (m *memory) Passed(_ context.Context, receipts []events.Receipt) (bool, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	passed := true
	for _, r := range receipts {
		if r.Topic != topic {
			return false, fmt.Errorf("%w: receipt %s is not of topic %q", query.ErrInvalid, r, topic)
		}
		passed = passed && r.Partition == 0 && r.Offset < m.next
	}
	return passed, nil
}

func (m *memory) Refusal(context.Context, events.Receipt) (string, error) { return "", nil }

func (m *memory) CurrentAt(context.Context) (time.Time, error) { return time.Now(), nil }
