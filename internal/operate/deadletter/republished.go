package deadletter

import (
	"context"
	"net/url"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// identity tells an event from others. It has only the fields that could be read of a refused
// event. The rest are zero, because the correction may have changed them.
type identity struct {
	id, source string
	subject    uuid.UUID
	kind       events.Type
	time       int64 // only if there is no id, because a wrong time is often the fault
}

// identityOf reports false if too little could be read to know the event again.
// It also reports false for a batch, because one republished event does not mend a batch.
func identityOf(r Refusal) (identity, bool) {
	if r.several {
		return identity{}, false
	}
	e := r.events[0]
	known := identity{id: e.ID, source: unescape(e.Source), subject: e.Subject}
	switch e.Type {
	case events.TypeCreated, events.TypeDepartureRecorded, events.TypeVisibilityChanged, events.TypeDeleted:
		known.kind = e.Type
	}
	if e.ID != "" {
		return known, e.Source != "" || e.Subject != uuid.Nil
	}
	known.time = e.Time().UnixMicro()
	return known, e.Subject != uuid.Nil && known.kind != "" && !e.Time().IsZero()
}

// unescape undoes the percent-encoding that publishing gives a source.
func unescape(source string) string {
	if plain, err := url.PathUnescape(source); err == nil {
		return plain
	}
	return source
}

// shape says which fields of an identity are set. There are few shapes, so each
// event on the topic costs few look-ups, however many dead letters there are.
type shape struct{ id, source, subject, kind bool }

func (i identity) shape() shape {
	return shape{i.id != "", i.source != "", i.subject != uuid.Nil, i.kind != ""}
}

func (s shape) of(e events.Event) (i identity) {
	if s.id {
		i.id = e.ID
	} else {
		i.time = e.Time.UnixMicro()
	}
	if s.source {
		i.source = unescape(e.Source)
	}
	if s.subject {
		i.subject = e.Subject
	}
	if s.kind {
		i.kind = e.Data.Type()
	}
	return i
}

// republished returns the dead letters whose event the topic has accepted since.
func republished(ctx context.Context, scan ingest.Scan, all []Refusal) (found []Refusal, err error) {
	latest, shapes := map[identity]topic.Record{}, map[shape]bool{}
	for _, r := range all {
		if i, ok := identityOf(r); ok {
			latest[i], shapes[i.shape()] = topic.Record{Offset: -1}, true
		}
	}
	bounds, err := scan.Log.Bounds(ctx)
	if err != nil {
		return nil, err
	}
	ranges := make([]topic.Range, len(bounds))
	for partition, b := range bounds {
		ranges[partition] = store.Partition{Partition: partition, Bounds: b}.Held()
	}
	err = scan.Run(ctx, ranges, func(judged []ingest.Judged) error {
		for _, j := range judged {
			if j.DeadLetter != nil {
				continue
			}
			for s := range shapes {
				i := s.of(j.Event)
				if last, wanted := latest[i]; wanted && !precedes(j.Record, &last) {
					latest[i] = topic.Record{Partition: j.Record.Partition, Offset: j.Record.Offset, Timestamp: j.Record.Timestamp}
				}
			}
		}
		return nil
	})
	for _, r := range all {
		i, ok := identityOf(r)
		if last := latest[i]; ok && last.Offset >= 0 && (r.Era > 0 || !precedes(&last, &r.Record)) {
			found = append(found, r)
		}
	}
	return found, err
}

// precedes reports whether a reached the topic before b.
func precedes(a, b *topic.Record) bool {
	if a.Partition == b.Partition {
		return a.Offset < b.Offset
	}
	return a.Timestamp.Before(b.Timestamp)
}
