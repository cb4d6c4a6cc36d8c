package edit

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/projection"
)

// The register's history is read and sorted a page at a time, so its memory does not grow with the topic.
const (
	pageOffsets = 50_000
	pageBytes   = 64 << 20 // ends a page early
)

// RegisterHistory gives visit the chosen records of all vessels, a page at a time, in the order that they were
// recorded. On a topic that producers date, that order holds only within a page. The result has no rows.
func (ed Editor) RegisterHistory(ctx context.Context, of Selection, visit func([]HistoryRow) error) (History, error) {
	partitions, err := ed.partitions(ctx)
	if err != nil {
		return History{}, err
	}
	p := pager{Editor: ed, partitions: partitions}
	if err := p.paginate(ctx, of.Window); err != nil {
		return History{}, err
	}
	var h History
	if h.Cut, err = ed.cutWithin(ctx, partitions, of.Window); err != nil {
		return h, err
	}
	var rows []HistoryRow
	size := 0
	flush := func() error {
		slices.SortFunc(rows, func(a, b HistoryRow) int {
			return cmp.Or(a.Recorded.Compare(b.Recorded), cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Offset, b.Offset))
		})
		page := rows
		rows, size = rows[:0], 0
		if err := ed.markInEffect(ctx, page); err != nil {
			return err
		}
		return visit(page)
	}
	scan := ed.scan()
	scan.Window = of.Window
	for page := range p.starts {
		err := scan.Run(ctx, p.ranges(page), func(records []ingest.Judged) error {
			for _, r := range records {
				if row := topicRow(r); of.has(row) {
					row.Waiting = row.Offset >= partitions[row.Partition].Next
					rows, size = append(rows, row), size+ingest.Size(r.Record)
				}
			}
			if size < pageBytes {
				return nil
			}
			return flush()
		})
		if err == nil {
			err = flush()
		}
		if err != nil {
			return h, err
		}
	}
	return h, nil
}

// markInEffect compares the rows with their vessels' journals.
func (ed Editor) markInEffect(ctx context.Context, rows []HistoryRow) error {
	var vessels idSet
	for _, r := range rows {
		vessels.add(ID{UUID: r.Event.Subject})
	}
	deciding := make([][]store.RecordID, 0, len(vessels.ids))
	err := (&view{editor: ed}).read(ctx, vessels.ids, func(_ ID, f projection.Facts) error {
		var records []store.RecordID
		for _, fact := range factsIn(f) {
			if decides(f, fact.Mark) {
				records = append(records, recordOf(fact.Mark))
			}
		}
		deciding = append(deciding, records)
		return nil
	})
	if err != nil {
		return err
	}
	for i, r := range rows {
		rows[i].InEffect = slices.Contains(deciding[vessels.index[r.Event.Subject]], r.RecordID)
	}
	return nil
}

// pager cuts all partitions at the same times.
type pager struct {
	Editor
	partitions []store.Partition
	starts     [][]int64 // of each page, by partition
}

func (p *pager) paginate(ctx context.Context, w ingest.Window) error {
	first, last := cmp.Or(w.Since, time.Unix(0, 0)), cmp.Or(w.Until, p.Keyspace.Now())
	from, err := p.offsetsAt(ctx, first)
	if err != nil {
		return err
	}
	if w.Since.IsZero() { // a record may have no timestamp
		for i, partition := range p.partitions {
			from[i] = partition.Start
		}
	}
	to, err := p.offsetsAt(ctx, last)
	if err != nil {
		return err
	}
	return p.split(ctx, first, last, from, to)
}

// split halves a span of time until each part fits a page.
func (p *pager) split(ctx context.Context, first, last time.Time, from, to []int64) error {
	var offsets int64
	for i := range from {
		offsets += to[i] - from[i]
	}
	if offsets <= pageOffsets || last.Sub(first) <= time.Millisecond {
		p.starts = append(p.starts, from)
		return nil
	}
	middle := first.Add(last.Sub(first) / 2)
	at, err := p.offsetsAt(ctx, middle)
	if err != nil {
		return err
	}
	for i := range at {
		at[i] = max(from[i], min(at[i], to[i]))
	}
	if err := p.split(ctx, first, middle, from, at); err != nil {
		return err
	}
	return p.split(ctx, middle, last, at, to)
}

func (p *pager) offsetsAt(ctx context.Context, t time.Time) ([]int64, error) {
	offsets, err := p.Log.OffsetsAt(ctx, t)
	if err != nil {
		return nil, err
	}
	for i, partition := range p.partitions {
		offsets[i] = min(offsets[i], partition.End)
	}
	return offsets[:len(p.partitions)], nil
}

// ranges returns a page's offsets. The last page runs to the topic's end, and the scan stops where it can.
func (p *pager) ranges(page int) []topic.Range {
	return store.Ranges(p.partitions, func(partition store.Partition) topic.Range {
		r := partition.Held()
		r.From.Next = p.starts[page][r.Partition]
		if page+1 < len(p.starts) {
			r.Until = p.starts[page+1][r.Partition]
		}
		return r
	})
}
