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

// History is what is known of the past.
type History struct {
	Rows []HistoryRow // in the order of time
	// Cut lists the partitions that may have lost some of the chosen records to retention.
	Cut []int
}

// HistoryRow is one of a vessel's records.
type HistoryRow struct {
	store.RecordID
	// If the record was refused, Event has no data, and its time is the record's.
	Event    events.Event
	Type     string
	Recorded time.Time // when it reached the topic, if that is known
	Refusal  string
	Hides    bool // it was refused, but counts as a hide
	Imported bool
	Restored bool // an undo published it
	InEffect bool // it decides something that the tables show
	Waiting  bool // it is not projected yet
	Gone     bool // the topic no longer has it, and the keyspace keeps only this
}

// History returns a vessel's chosen records. It reads every partition, because a producer may have used any.
func (ed Editor) History(ctx context.Context, id uuid.UUID, of Selection) (History, error) {
	partitions, err := ed.partitions(ctx)
	if err != nil {
		return History{}, err
	}
	// The keyspace remembers a little of some records. The topic has the rest.
	rows, err := ed.storedRows(ctx, id)
	if err != nil {
		return History{}, err
	}
	var h History
	if h.Cut, err = ed.cutWithin(ctx, partitions, of.Window); err != nil {
		return History{}, err
	}
	scan := ed.scan()
	scan.Only, scan.Window = id, of.Window
	err = scan.Run(ctx, store.Ranges(partitions, store.Partition.Held), func(records []ingest.Judged) error {
		for _, r := range records {
			row := topicRow(r)
			stored, isStored := rows[row.RecordID]
			row.InEffect = stored.InEffect
			row.Waiting = !isStored && row.Offset >= partitions[row.Partition].Next
			rows[row.RecordID] = row
		}
		return nil
	})
	if err != nil {
		return History{}, err
	}
	for _, e := range rows {
		e.Gone, e.Event.Subject = isGone(partitions, e.RecordID), id
		if of.has(e) {
			h.Rows = append(h.Rows, e)
		}
	}
	slices.SortFunc(h.Rows, func(a, b HistoryRow) int {
		return cmp.Or(a.Event.Time.Compare(b.Event.Time), cmp.Compare(b.Era, a.Era),
			cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Offset, b.Offset))
	})
	return h, nil
}

// cutWithin returns the partitions that may have lost records of the window to retention.
func (ed Editor) cutWithin(ctx context.Context, partitions []store.Partition, w ingest.Window) (cut []int, _ error) {
	first, err := ed.Log.OffsetsAt(ctx, w.Since)
	if err != nil {
		return nil, err
	}
	for i, p := range partitions {
		if p.Start > 0 && (w.Since.IsZero() || min(first[i], p.End) <= p.Start) {
			cut = append(cut, i)
		}
	}
	return cut, nil
}

func recordOf(m projection.Mark) store.RecordID {
	era, offset := m.Origin()
	return store.RecordID{Era: era, Partition: int(m.Partition), Offset: offset}
}

// isGone reports whether the topic no longer has a record.
func isGone(partitions []store.Partition, r store.RecordID) bool {
	return r.Era > 0 || r.Partition >= len(partitions) || r.Offset < partitions[r.Partition].Start
}

// storedRows returns what the dead letters and the journal have.
func (ed Editor) storedRows(ctx context.Context, id uuid.UUID) (map[store.RecordID]HistoryRow, error) {
	journals, err := ed.Keyspace.Journal.Read(ctx, []uuid.UUID{id})
	if err != nil {
		return nil, err
	}
	deadLetters, err := ed.Keyspace.DeadLetters.Of(ctx, id)
	if err != nil {
		return nil, err
	}
	rows := map[store.RecordID]HistoryRow{}
	for _, d := range deadLetters {
		e := deadletter.Describe(d).Event(id)
		rows[d.ID()] = refusedRow(&d, events.Event{ID: e.ID, Source: e.Source}, e.Type)
	}
	f := journals[id].Merged()
	for _, fact := range factsIn(f) {
		at := recordOf(fact.Mark)
		row, refused := rows[at]
		if !refused {
			row = HistoryRow{RecordID: at, Event: events.Event{Time: fact.When(), Data: fact.data}}
			row.Type = string(fact.data.Type())
		}
		row.Hides = refused && fact.Mark == f.Hidden
		row.Imported = fact.Mark == f.Created.Mark && isImported(f.Created)
		row.InEffect = decides(f, fact.Mark)
		rows[at] = row
	}
	return rows, nil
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

func topicRow(r ingest.Judged) HistoryRow {
	if r.DeadLetter != nil {
		row := refusedRow(r.DeadLetter, r.Event, r.Type)
		row.Hides, row.Event.Subject = r.Applies(), r.Vessel
		return row
	}
	created := r.Facts.Created
	_, isUndo := undoneBy(r.Event)
	return HistoryRow{
		RecordID: store.RecordID{Partition: r.Record.Partition, Offset: r.Record.Offset},
		Event:    r.Event, Type: string(r.Event.Data.Type()), Recorded: r.Record.Timestamp, Restored: isUndo,
		Imported: strings.HasPrefix(r.Event.ID, events.ImportIDPrefix) || created.Set() && isImported(created),
	}
}

func refusedRow(d *store.DeadLetter, e events.Event, kind events.Type) HistoryRow {
	e.Time = d.Timestamp
	return HistoryRow{RecordID: d.ID(), Event: e, Type: string(kind), Recorded: d.Timestamp, Refusal: d.Reason}
}
