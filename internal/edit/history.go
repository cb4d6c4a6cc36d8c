package edit

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/operate/deadletter"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// History is what is known of one vessel's past.
type History struct {
	Entries []Entry // in the order of time
	// Cut lists the partitions whose first records have expired.
	Cut []int
}

// Entry is one of a vessel's records.
type Entry struct {
	store.RecordID
	// If the record was refused, Event has no data, and its time is the record's.
	Event    events.Event
	Type     string
	Recorded time.Time // when it reached the topic, if that is known
	Refusal  string
	Hides    bool // it was refused, but counts as a hide
	Imported bool
	InEffect bool // it decides something that the tables show
	Waiting  bool // it is not projected yet
	Gone     bool // the topic no longer has it, and the keyspace keeps only this
}

// History reads the whole topic, because a producer may have used any partition.
func (ed Editor) History(ctx context.Context, id uuid.UUID) (History, error) {
	partitions, err := ed.partitions(ctx)
	if err != nil {
		return History{}, err
	}
	// The keyspace remembers a little of some records. The topic has the rest.
	entries, err := ed.storedEntries(ctx, id)
	if err != nil {
		return History{}, err
	}
	var h History
	for i, p := range partitions {
		if p.Start > 0 {
			h.Cut = append(h.Cut, i)
		}
	}
	scan := ed.scan()
	scan.Only = id
	err = scan.Run(ctx, store.Ranges(partitions, store.Partition.Held), func(records []ingest.Judged) error {
		for _, r := range records {
			entry := topicEntry(r)
			stored, isStored := entries[entry.RecordID]
			entry.InEffect = stored.InEffect
			entry.Waiting = !isStored && entry.Offset >= partitions[entry.Partition].Next
			entries[entry.RecordID] = entry
		}
		return nil
	})
	if err != nil {
		return History{}, err
	}
	for _, e := range entries {
		e.Gone = e.Era > 0 || e.Partition >= len(partitions) || e.Offset < partitions[e.Partition].Start
		h.Entries = append(h.Entries, e)
	}
	slices.SortFunc(h.Entries, func(a, b Entry) int {
		return cmp.Or(a.Event.Time.Compare(b.Event.Time), cmp.Compare(b.Era, a.Era),
			cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Offset, b.Offset))
	})
	return h, nil
}

// storedEntries returns what the dead letters and the journal have.
func (ed Editor) storedEntries(ctx context.Context, id uuid.UUID) (map[store.RecordID]Entry, error) {
	journals, err := ed.Keyspace.Journal.Read(ctx, []uuid.UUID{id})
	if err != nil {
		return nil, err
	}
	deadLetters, err := ed.Keyspace.DeadLetters.Of(ctx, id)
	if err != nil {
		return nil, err
	}
	entries := map[store.RecordID]Entry{}
	for _, d := range deadLetters {
		e := deadletter.Describe(d).Event(id)
		entries[d.ID()] = refusedEntry(&d, events.Event{ID: e.ID, Source: e.Source}, e.Type)
	}
	f := journals[id].Merged()
	for _, fact := range factsIn(f) {
		era, offset := fact.Origin()
		at := store.RecordID{Era: era, Partition: int(fact.Partition), Offset: offset}
		entry, refused := entries[at]
		if !refused {
			entry = Entry{RecordID: at, Event: events.Event{Time: fact.When(), Data: fact.data}}
			entry.Type = string(fact.data.Type())
		}
		entry.Hides = refused && fact.Mark == f.Hidden
		entry.Imported = fact.Mark == f.Created.Mark && isImported(f.Created)
		entry.InEffect = decides(f, fact.Mark)
		entries[at] = entry
	}
	return entries, nil
}

// decides reports whether the event with that mark decides something that the tables show.
func decides(f projection.Facts, m projection.Mark) bool {
	v, exists := f.Vessel(uuid.Nil)
	if !exists {
		return m == f.Deleted
	}
	switch left := f.LastDeparture(); m {
	case f.Hidden:
		return f.HideStands()
	case f.Revealed:
		return f.Public()
	case left.Mark:
		return left.Port == v.LastDeparturePort
	}
	return m == f.Created.Mark
}

func topicEntry(r ingest.Judged) Entry {
	if r.DeadLetter != nil {
		entry := refusedEntry(r.DeadLetter, r.Event, r.Type)
		entry.Hides = r.Applies()
		return entry
	}
	created := r.Facts.Created
	return Entry{
		RecordID: store.RecordID{Partition: r.Record.Partition, Offset: r.Record.Offset},
		Event:    r.Event, Type: string(r.Event.Data.Type()), Recorded: r.Record.Timestamp,
		Imported: strings.HasPrefix(r.Event.ID, events.ImportIDPrefix) || created.Set() && isImported(created),
	}
}

func refusedEntry(d *store.DeadLetter, e events.Event, kind events.Type) Entry {
	e.Time = d.Timestamp
	return Entry{RecordID: d.ID(), Event: e, Type: string(kind), Recorded: d.Timestamp, Refusal: d.Reason}
}
