package follower

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/read/changelog"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

const (
	// With no fleet, a refresh reads about this many rows for the feeds, and the follower holds up to mostRows.
	rowsAtOnce, mostRows = 1000, 10_000
	// A feed catches up by parts of this many vessels, which bounds its memory. The latest parts are kept.
	partChanges, keepParts = 8192, 32
	// This many feeds may read the change log at once.
	mostCatchUps = 4
)

// shared is what the feeds of one era have in common.
type shared struct {
	catchUps chan struct{}

	mu sync.RWMutex
	// rows stands for the fleet while there is none. A vessel that does not exist has the zero row. Only refreshes
	// change it, and each replaces or drops the rows that have changed, so all are as current as the latest state.
	rows  map[uuid.UUID]projection.Vessel
	parts []part // after a switch, for one, every feed needs the same parts
}

// part is some of the changes between two positions.
type part struct {
	key     string
	changes []store.Change
	partial bool
}

func newShared() *shared {
	return &shared{catchUps: make(chan struct{}, mostCatchUps), rows: map[uuid.UUID]projection.Vessel{}}
}

func (h *shared) row(id uuid.UUID) (projection.Vessel, bool) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	row, held := h.rows[id]
	return row, held
}

// missing returns the rows to read: the first of the stale vessels, and those that feeds have asked for.
func (h *shared) missing(stale []uuid.UUID, asked map[uuid.UUID]bool) []uuid.UUID {
	ids := maps.Clone(asked)
	maps.DeleteFunc(ids, func(id uuid.UUID, _ bool) bool {
		_, held := h.row(id)
		return held
	})
	for _, id := range stale[:min(len(stale), rowsAtOnce)] {
		ids[id] = true
	}
	return slices.SortedFunc(maps.Keys(ids), compareIDs)
}

// replaceRows drops the stale rows, and holds the rows that were read for ids.
func (h *shared) replaceRows(stale, ids []uuid.UUID, rows map[uuid.UUID]projection.Vessel) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.rows)+len(ids) > mostRows {
		clear(h.rows)
	}
	for _, id := range stale {
		delete(h.rows, id)
	}
	for _, id := range ids {
		h.rows[id] = rows[id]
	}
}

func (h *shared) dropRows() {
	h.mu.Lock()
	defer h.mu.Unlock()
	clear(h.rows)
}

// catchUp returns the first part of the changes between two positions that come after a vessel.
func (h *shared) catchUp(ctx context.Context, s *State, from, to changelog.Position, after uuid.UUID) (part, error) {
	if from.Keyspace != to.Keyspace {
		from = changelog.Position{}
	}
	p := part{key: fmt.Sprint(from.Offsets, from.Rewrites, to.Offsets, to.Rewrites, after)}
	select {
	case h.catchUps <- struct{}{}:
		defer func() { <-h.catchUps }()
	case <-ctx.Done():
		return p, context.Cause(ctx)
	}
	h.mu.RLock()
	kept := h.parts
	h.mu.RUnlock()
	if i := slices.IndexFunc(kept, func(k part) bool { return k.key == p.key }); i >= 0 {
		return kept[i], nil
	}

	found, ceiling := changeSet{}, uuid.Max
	trim := func() {
		if p.changes = found.sorted(); len(p.changes) > partChanges {
			p.changes, p.partial = slices.Clone(p.changes[:partChanges]), true
			ceiling = p.changes[partChanges-1].UUID
			maps.DeleteFunc(found, func(id uuid.UUID, _ projection.Audience) bool { return compareIDs(id, ceiling) > 0 })
		}
	}
	err := changelog.Between(ctx, s.Keyspace.Changes, from, to, s.head, func(c store.Change) error {
		if compareIDs(c.UUID, after) > 0 && compareIDs(c.UUID, ceiling) <= 0 {
			found.add(c)
		}
		if len(found) > 2*partChanges {
			trim()
		}
		return nil
	})
	if err != nil {
		return p, err
	}
	trim()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.parts = slices.Concat(h.parts[max(0, len(h.parts)-keepParts+1):], []part{p})
	return p, nil
}
