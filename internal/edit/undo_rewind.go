package edit

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/projection"
)

// An undo's events say nothing of their own: they restate what was left once some events were taken out. So a
// later undo leaves out both an earlier undo's events and the events that it undid. Otherwise an undo with a wider
// window would keep the mistakes that the first one had restated. Each event's ID says what its undo took out.

// undone is the events of one source, from one millisecond to another.
type undone struct {
	source       uint64 // its hash
	since, until int64
}

const undoneFormat = "undo.%x.%d.%d."

func (u undone) idPrefix() string { return fmt.Sprintf(undoneFormat, u.source, u.since, u.until) }

// undoneBy reports whether an undo published the event, and what that undo took out.
func undoneBy(e events.Event) (u undone, isUndo bool) {
	id := strings.TrimPrefix(e.ID, events.ImportIDPrefix)
	if !strings.HasPrefix(id, "undo.") || e.Data == nil {
		return u, false
	}
	_, err := fmt.Sscanf(id, undoneFormat, &u.source, &u.since, &u.until)
	return u, err == nil
}

// origin is who sent a record, and when it was recorded.
type origin struct {
	source   uint64
	recorded int64
}

func originOf(r ingest.Judged) origin {
	hash := fnv.New64a()
	hash.Write([]byte(PlainSource(r.Event.Source)))
	return origin{hash.Sum64(), r.Record.Timestamp.UnixMilli()}
}

func (u undone) covers(o origin) bool {
	return o.source == u.source && u.since <= o.recorded && o.recorded <= u.until
}

// earlierUndo is an event that an undo published.
type earlierUndo struct {
	origin
	offset int64
	undone undone
}

// rewind is what the topic says of some vessels, without the events that are undone.
type rewind struct {
	undone  undone
	vessels idSet
	pasts   []past // indexed as the vessels are
	// earlier has, for the vessels that have any, what the earlier undos that still stand took out.
	earlier map[uuid.UUID][]undone
	read    []store.Partition // as far as they were read
	// firstRecorded is the earliest timestamp of the records that were read.
	firstRecorded int64
}

// past is one vessel's part of a [rewind].
type past struct {
	kept projection.PackedFacts
	// wrongAt is when the first chosen event was recorded that a Created could repeat, and describedAt when the
	// kept Created was. Each is 0 if there is none.
	wrongAt, describedAt int64
	// byUndos has the hides and reveals of the undos that stand, and undoSince is where the earliest one's events began.
	byUndos      projection.PackedFacts
	undoSince    int64
	restricts    bool // a chosen event restricts it
	chosen       bool // it has a chosen event
	created      bool // it has a Created, kept or not
	undoneBefore bool // an undo of these same events has published for it
	due          bool // it has to be planned
}

// choose finds the vessels that the chosen events name.
func (u *undoer) choose(ctx context.Context, of Selection, ids []ID) error {
	partitions, err := u.partitions(ctx)
	if err != nil {
		return err
	}
	u.chooser, u.chosenFrom = u.scan(), partitions
	u.chooser.Window = of.Window
	var named idSet
	for _, id := range ids {
		named.add(id)
		u.chooser.Wanted = named.has
	}
	count := 0
	err = eachChange(ctx, u.chooser, store.Ranges(partitions, store.Partition.Held), func(r ingest.Judged) {
		if !of.hasSource(r.Event.Source) {
			return
		}
		o := originOf(r)
		if count++; count == 1 {
			u.undone = undone{o.source, o.recorded, o.recorded}
		}
		u.undone.since, u.undone.until = min(u.undone.since, o.recorded), max(u.undone.until, o.recorded)
		u.vessels.add(ID{UUID: r.Vessel})
	})
	if err != nil {
		return err
	}
	if cut, err := u.cutWithin(ctx, partitions, of.Window); err != nil {
		return err
	} else if cut != nil {
		u.Say("warning: retention has cut %d of the topic's partitions, perhaps within this window. "+
			"Events that are gone cannot be chosen.", len(cut))
	}
	if count == 0 {
		return fault.Errorf(ErrNotAsAsked, `no event of source %q is chosen; "projector history" shows the sources`, of.Source)
	}
	u.Say("Undoing %d events of %q, on %d vessels.", count, PlainSource(of.Source), len(u.vessels.ids))
	if len(ids) == 0 { // partitions are read at once, so the vessels came in no fixed order
		slices.SortFunc(u.vessels.ids, func(a, b ID) int { return bytes.Compare(a.UUID[:], b.UUID[:]) })
		for _, id := range u.vessels.ids {
			named.add(id)
		}
	}
	u.vessels = named
	return nil
}

// checkSourceStopped fails if more events would be chosen by now.
func (u *undoer) checkSourceStopped(ctx context.Context, of Selection) error {
	more := false
	err := eachChange(ctx, u.chooser, addedSince(u.chosenFrom, u.read), func(r ingest.Judged) {
		more = more || of.hasSource(r.Event.Source)
	})
	if more {
		return fault.Errorf(ErrNotAsAsked, "source %q has sent more events meanwhile; stop it, and run this again", of.Source)
	}
	if err != nil {
		return fmt.Errorf("checking that source %q has stopped: %w", of.Source, err)
	}
	return nil
}

// catchUp reads the topic as far as the view does: at first all of it, and then only what is new.
func (w *rewind) catchUp(ctx context.Context, v *view) error {
	ranges, before := store.Ranges(v.partitions, store.Partition.Held), w.read
	w.read = v.partitions
	if before != nil {
		return v.scan(ctx, addedSince(before, v.partitions), false, func(r ingest.Judged) { w.add(r) })
	}
	undos := map[uuid.UUID][]earlierUndo{}
	w.reset()
	err := v.scan(ctx, ranges, false, func(r ingest.Judged) {
		if what, isUndo := w.add(r); isUndo {
			undos[r.Vessel] = append(undos[r.Vessel], earlierUndo{originOf(r), r.Record.Offset, what})
		}
	})
	if err != nil || len(undos) == 0 {
		return err
	}
	// Only now is it known which other events to leave out. An undo that was itself undone takes out nothing.
	w.earlier = map[uuid.UUID][]undone{}
	for vessel, all := range undos {
		slices.SortFunc(all, func(a, b earlierUndo) int {
			return cmp.Or(cmp.Compare(b.recorded, a.recorded), cmp.Compare(b.offset, a.offset))
		})
		for _, e := range all {
			if !w.leavesOut(vessel, e.origin) && !slices.Contains(w.earlier[vessel], e.undone) {
				w.earlier[vessel] = append(w.earlier[vessel], e.undone)
			}
		}
	}
	w.reset()
	return v.scan(ctx, ranges, false, func(r ingest.Judged) { w.add(r) })
}

// addedSince returns the ranges of the records that the topic has got between two looks at it.
func addedSince(before, now []store.Partition) []topic.Range {
	ranges := store.Ranges(now, store.Partition.Held)
	for i, p := range before {
		ranges[i].From = topic.Position{Next: p.End}
	}
	return ranges
}

func (w *rewind) reset() { w.pasts = slices.Repeat([]past{{due: true}}, len(w.vessels.ids)) }

func (w *rewind) pastOf(vessel uuid.UUID) *past { return &w.pasts[w.vessels.index[vessel]] }

func (w *rewind) leavesOut(vessel uuid.UUID, o origin) bool {
	return w.undone.covers(o) || slices.ContainsFunc(w.earlier[vessel], func(u undone) bool { return u.covers(o) })
}

// add takes a record into its vessel's past, and returns what [undoneBy] does.
func (w *rewind) add(r ingest.Judged) (what undone, isUndo bool) {
	p, o := w.pastOf(r.Vessel), originOf(r)
	what, isUndo = undoneBy(r.Event)
	p.created = p.created || r.Facts.EverCreated
	w.firstRecorded = min(cmp.Or(w.firstRecorded, o.recorded), o.recorded)
	switch {
	case w.undone.covers(o):
		p.chosen, p.restricts = true, p.restricts || r.Facts.Restriction().Set()
		if r.Type != events.TypeDepartureRecorded {
			p.wrongAt = min(cmp.Or(p.wrongAt, o.recorded), o.recorded)
		}
	case w.leavesOut(r.Vessel, o):
	case isUndo:
		p.undoneBefore = p.undoneBefore || what == w.undone
		if r.Type == events.TypeVisibilityChanged {
			p.byUndos = p.byUndos.Unpack().Merge(r.Facts).Pack()
			p.undoSince = min(cmp.Or(p.undoSince, what.since), what.since)
		}
	default:
		kept := p.kept.Unpack().Merge(r.Facts)
		if r.Facts.Created.Set() && kept.Created.Mark == r.Facts.Created.Mark {
			p.describedAt = o.recorded
		}
		p.kept, p.due = kept.Pack(), true
	}
	return what, isUndo
}

func (w *rewind) takeDue() (due []ID) {
	for i, id := range w.vessels.ids {
		if w.pasts[i].due {
			due, w.pasts[i].due = append(due, id), false
		}
	}
	return due
}

// unread returns those of a vessel's facts whose records were not read, because they are gone or are too new.
func (w *rewind) unread(f projection.Facts) (unread projection.Facts) {
	for _, fact := range factsIn(f) {
		at := recordOf(fact.Mark)
		if isGone(w.read, at) || at.Offset >= w.read[at.Partition].End {
			unread = unread.Merge(projection.FactsOf(events.Event{Time: fact.When(), Data: fact.data}, at.Partition, fact.Offset))
		}
	}
	return unread
}
