package edit

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/deadletter"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/projection"
)

// History is what is known of one vessel's past.
type History struct {
	Entries []Entry // in the order of time
	// Cut is the partitions whose first records have expired.
	Cut []int
}

// Entry is one of a vessel's records.
type Entry struct {
	store.RecordID
	// Event has no data if the record was refused, and then the record's time.
	Event    events.Event
	Type     string
	Recorded time.Time // when it reached the topic, if that is known
	Refusal  string
	InEffect bool // it decides something that the tables show
	Waiting  bool // it is not projected yet
	Gone     bool // the topic no longer has it, and the keyspace keeps only this
}

// History reads the whole topic, as a producer may have used any partition.
func (r Register) History(ctx context.Context, id uuid.UUID) (History, error) {
	ids := []uuid.UUID{id}
	facts, partitions, err := r.projected(ctx, ids)
	if err != nil {
		return History{}, err
	}
	deadLetters, err := r.Keyspace.DeadLetters.Of(ctx, id)
	if err != nil {
		return History{}, err
	}
	// The keyspace remembers a little of some records. The topic has the rest.
	entries := map[store.RecordID]Entry{}
	for _, d := range deadLetters {
		entries[d.ID()] = refusedEntry(d, "")
	}
	for _, e := range registers(facts[id]) {
		entries[e.RecordID] = e
	}

	var h History
	ranges := make([]topic.Range, len(partitions))
	for i, p := range partitions {
		ranges[i] = topic.Range{Partition: i, From: topic.Position{Next: p.Start}, Until: p.End}
		if p.Start > 0 {
			h.Cut = append(h.Cut, i)
		}
	}
	err = r.scan(ctx, ranges, ids, func(record *topic.Record, e events.Event, refusal error) {
		at := store.RecordID{Partition: record.Partition, Offset: record.Offset}
		kept, isKept := entries[at]
		var entry Entry
		if refusal == nil {
			entry = Entry{RecordID: at, Event: e, Type: string(e.Data.Type()), Recorded: record.Timestamp}
		} else {
			entry = refusedEntry(store.DeadLetter{Record: *record, Reason: refusal.Error()}, e.ID)
		}
		entry.InEffect, entry.Waiting = kept.InEffect, !isKept && at.Offset >= partitions[at.Partition].Next
		entries[at] = entry
	})
	if err != nil {
		return History{}, err
	}
	for _, e := range entries {
		e.Gone = e.Era > 0 || e.Partition >= len(partitions) || e.Offset < partitions[e.Partition].Start
		h.Entries = append(h.Entries, e)
	}
	slices.SortFunc(h.Entries, func(a, b Entry) int {
		return cmp.Or(a.Event.Time.Compare(b.Event.Time), cmp.Compare(b.Era, a.Era), cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Offset, b.Offset))
	})
	return h, nil
}

func refusedEntry(d store.DeadLetter, eventID string) Entry {
	r := deadletter.Describe(d)
	return Entry{
		RecordID: d.ID(), Event: events.Event{ID: eventID, Source: r.Source, Time: d.Timestamp},
		Type: r.Type, Recorded: d.Timestamp, Refusal: d.Reason,
	}
}

// registers returns the events that the facts hold, without their ids and sources.
func registers(f projection.Facts) (entries []Entry) {
	add := func(m projection.Mark, data events.Data, inEffect bool) {
		if era, offset := m.Origin(); m.Set() {
			entries = append(entries, Entry{
				RecordID: store.RecordID{Era: era, Partition: int(m.Partition), Offset: offset},
				Event:    events.Event{Time: m.When(), Data: data}, Type: string(data.Type()), InEffect: inEffect,
			})
		}
	}
	v, exists := f.Vessel(uuid.Nil)
	created := events.Created{Name: f.Created.Name, Category: f.Created.Category, CreationCenter: f.Created.Center, Visibility: events.CreationCenterOnly}
	if f.Created.Public {
		created.Visibility = events.AllCenters
	}
	add(f.Created.Mark, created, exists)
	add(f.Deleted, events.Deleted{}, !exists)
	add(f.Hidden, events.VisibilityChanged{Visibility: events.CreationCenterOnly}, exists && f.HideStands())
	add(f.Revealed, events.VisibilityChanged{Visibility: events.AllCenters}, exists && f.Public())
	for _, d := range []projection.Departure{f.Departure, f.Correction} {
		data := events.DepartureRecorded{Port: d.Port, Correction: d == f.Correction}
		if d.Port != "" {
			data.DepartedAt = time.UnixMilli(d.At).UTC()
		}
		add(d.Mark, data, exists && d == f.LastDeparture() && d.Port == v.LastDeparturePort)
	}
	return entries
}
