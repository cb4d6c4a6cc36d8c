package watch

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/read/changelog"
	"github.com/vesselprojector/vessel-projector/internal/read/reader"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
	"github.com/vesselprojector/vessel-projector/query"
)

func compareIDs(a, b uuid.UUID) int { return bytes.Compare(a[:], b[:]) }

// reportBatch reports, once each and in order, the vessels that have changed up to the head. If the position is
// within a batch, it finishes that batch instead.
func (w *watcher) reportBatch(ctx context.Context, k *store.Readable, head store.Head) error {
	mayBeGone, end, err := w.changed(ctx, k, head)
	if err != nil {
		return err
	}
	if w.position.Batch != nil {
		end = *w.position.Batch
	}
	within, done := w.position, w.position
	within.Batch = &end
	done.Log, done.Batch, done.last = end, nil, uuid.Nil

	ids := slices.SortedFunc(maps.Keys(mayBeGone), compareIDs)
	var rows map[uuid.UUID]projection.Vessel
	var fetchedAt time.Time
	var fetched int   // how many of the ids have been fetched
	var shared string // the start of every token of this batch
	for i, id := range ids {
		if i == fetched || time.Since(fetchedAt) > reader.KeepRowsFor {
			fetched = min(i+store.MaxKeys, len(ids))
			rows, err = w.rows(ctx, k, head, ids[i:fetched])
			if err != nil {
				return err
			}
			fetchedAt = time.Now()
		}
		change := Change{UUID: id, Gone: true}
		row, found := rows[id]
		if vessel := query.Vessel(row); found && (w.Unrestricted || vessel.VisibleTo(w.Center)) {
			change.Gone, change.Vessel = false, vessel
		}
		if change.Gone && !mayBeGone[id] {
			continue
		}
		if shared == "" {
			shared = w.tokens.encode(within)
		}
		within.last, change.Token = id, withLast(shared, id)
		w.position = within
		if i == len(ids)-1 {
			w.position, change.Token = done, w.tokens.encode(done)
		}
		if !w.yield(change) {
			return errStopped
		}
	}
	w.position = done
	return nil
}

// changed returns the vessels that are yet to be reported, and the head's position. A vessel's value is true if its
// events could have taken it out of this watch's sight.
func (w *watcher) changed(
	ctx context.Context, k *store.Readable, head store.Head,
) (map[uuid.UUID]bool, changelog.Position, error) {
	ctx, cancel := w.bound(ctx)
	defer cancel()
	mayBeGone := map[uuid.UUID]bool{}
	end, err := changelog.Since(ctx, k.Changes, w.position.Log, head, func(c store.Change) error {
		if w.position.Batch == nil || compareIDs(c.UUID, w.position.last) > 0 {
			mayBeGone[c.UUID] = mayBeGone[c.UUID] || w.Unrestricted && c.Audience != "" || c.Audience.Includes(w.Center)
		}
		return nil
	})
	return mayBeGone, end, err
}

func (w *watcher) rows(
	ctx context.Context, k *store.Readable, head store.Head, ids []uuid.UUID,
) (map[uuid.UUID]projection.Vessel, error) {
	ctx, cancel := w.bound(ctx)
	defer cancel()
	rows, err := k.Rows.Vessels(ctx, ids)
	if err != nil {
		return nil, err
	}
	// A keyspace that readers have left is out of date, or has been emptied.
	if _, err := w.currentKeyspace(ctx); err != nil {
		return nil, err
	}
	return rows, changelog.CheckNotGoneBack(ctx, k.Changes, k.Topic, head)
}
