// Package memory is a topic of one partition and the keyspace that projects it, in
// memory, for package querytest. It has one writer and no faults of its own, so a
// vessel's rows are simply what its facts give.
package memory

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/ingest/salvage"
	"github.com/vesselprojector/vessel-projector/internal/read/fleet"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/projection"
)

// TopicName is the name of every site's topic.
const TopicName = "vessel-events"

// Record is a published record, and the verdict on it.
type Record struct {
	topic.Record
	Event   events.Event
	Refusal string // the reason, if it is to be a dead letter

	changes []store.Change // set once it is projected
}

// Site is the topic and its keyspace. It is safe for concurrent use.
type Site struct {
	info  store.Info
	fleet *fleet.Fleet // stands for the tables

	mu        sync.Mutex
	records   []Record
	projected int   // the checkpoint
	recorded  int64 // the latest timestamp that is projected
	facts     map[uuid.UUID]projection.Facts
	pausedAt  time.Time // zero while records are projected
	failure   error
}

// New returns an empty site.
func New(layout projection.Layout) *Site {
	metadata := store.Metadata{
		Format: layout.Indexing.ReadFormat(), WriteFormat: store.WriteFormat,
		ID: uuid.New(), Layout: layout, Topic: TopicName,
	}
	return &Site{
		info:  store.Info{Name: "vessel", Metadata: metadata, Now: time.Now},
		fleet: fleet.NewFleet(layout), facts: map[uuid.UUID]projection.Facts{},
	}
}

// Append publishes a record, projects it unless the site is paused, and returns its offset.
func (s *Site) Append(r Record) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	r.Offset = int64(len(s.records))
	s.records = append(s.records, r)
	s.catchUp()
	return r.Offset
}

// SetPaused stops or resumes the projection.
func (s *Site) SetPaused(paused bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pausedAt = cmp.Or(s.pausedAt, time.Now())
	if !paused {
		s.pausedAt = time.Time{}
		s.catchUp()
	}
}

// Fail makes every read of the keyspace return err, until it is called with nil.
func (s *Site) Fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure = err
}

// catchUp projects the waiting records, unless the site is paused. The caller must hold the lock.
func (s *Site) catchUp() {
	for ; s.projected < len(s.records) && s.pausedAt.IsZero(); s.projected++ {
		r := &s.records[s.projected]
		s.recorded = max(s.recorded, r.Timestamp.UnixMilli())
		if r.Refusal == "" {
			s.apply(r, r.Event.Subject, projection.FactsOf(r.Event, 0, r.Offset))
			continue
		}
		// A refused hide or deletion still hides.
		for _, hide := range salvage.Read(&r.Record).Effect(r.Event.Subject).Hides {
			s.apply(r, hide.Vessel, hide.Facts(&r.Record))
		}
	}
}

func (s *Site) apply(r *Record, id uuid.UUID, facts projection.Facts) {
	s.facts[id] = s.facts[id].Merge(facts)
	change := store.Change{UUID: id}
	if facts.MayLeaveScope() {
		change.Audience = s.facts[id].Audience
	}
	r.changes = append(r.changes, change)
	if v, exists := s.facts[id].Vessel(id); exists {
		s.fleet.Apply([]projection.Vessel{v}, nil)
	} else {
		s.fleet.Apply(nil, []uuid.UUID{id})
	}
}

// read runs one request, under the lock.
func read[T any](ctx context.Context, s *Site, answer func() T) (result T, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := cmp.Or(context.Cause(ctx), s.failure); err != nil {
		return result, err
	}
	return answer(), nil
}
