package cassandra

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/gocql/gocql"
	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// rows implements [store.Rows].
type rows struct {
	*keyspace
	tables []*table // by projection.Table
	writes func() []writeCQL

	vessel                      columns // the columns of a whole vessel
	selectByUUID, selectInScope string
}

func newRows(k *keyspace) *rows {
	r := &rows{keyspace: k, tables: vesselTables[k.Indexing]}
	r.vessel = wholeVessel.in(k.WriteFormat)
	r.selectByUUID = r.cql("SELECT " + r.vessel.String() + " FROM ks.vessels_by_uuid WHERE uuid IN ?")
	r.selectInScope = r.cql("SELECT " + r.vessel.String() + " FROM ks.vessels WHERE scope = ? AND uuid IN ?")
	r.writes = sync.OnceValue(r.writeCQL)
	return r
}

// reader returns the columns that select a whole row of a table, the targets to scan them
// into, and a function that builds the row from the targets.
func (r *rows) reader(which projection.Table) (selected string, targets []any, row func() store.Row) {
	t := r.tables[which]
	var c cells
	var ttl int
	all := t.columns().in(r.WriteFormat)
	selected, targets = all.String(), c.targets(all)
	if t.expires {
		selected, targets = selected+", TTL(name)", append(targets, &ttl)
	}
	return selected, targets, func() store.Row {
		return store.Row{Key: t.keyOf(which, &c), Vessel: c.vessel(), Folded: c.folded, TTL: ttl}
	}
}

func (r *rows) Row(ctx context.Context, id uuid.UUID, key projection.Key) (row store.Row, found bool, err error) {
	t := r.tables[key.Table]
	selected, targets, scanned := r.reader(key.Table)
	written := make([]int64, len(t.regular)+1)
	for i, c := range t.regular.in(r.WriteFormat) {
		selected, targets = selected+", WRITETIME("+c.name+")", append(targets, &written[i])
	}
	row = store.Row{Key: key, Vessel: projection.Vessel{UUID: id}}
	err = r.each(ctx, r.bind(t.selectBy(selected, t.key()), t.keyArgs(id, key, t.key())...), targets, func() {
		row, found = scanned(), true
		row.Written = slices.Max(written)
	})
	return row, found, err
}

func (r *rows) Scan(ctx context.Context, which projection.Table) iter.Seq2[[]store.Row, error] {
	s := tableScan[store.Row]{table: r.tables[which], position: func(row store.Row) projection.Position {
		return projection.Position{Suffix: row.Key.Text, At: row.Key.At, UUID: row.Vessel.UUID}
	}}
	s.selected, _, _ = r.reader(which)
	s.reader = func() ([]any, func() store.Row) {
		_, targets, row := r.reader(which)
		return targets, row
	}
	if s.table.keyOnly {
		s.pageRows = 5 * store.PageRows // small rows, with no nulls
	}
	return s.pages(ctx, r.keyspace)
}

func (r *rows) Vessels(ctx context.Context, ids []uuid.UUID) (map[uuid.UUID]projection.Vessel, error) {
	return r.vessels(ctx, statement{cql: r.selectByUUID}, ids)
}

// readsAtOnce is how many requests one call has in flight to read vessels by their ids.
const readsAtOnce = 8

// vessels runs a statement whose last value is a list of ids. It splits a long list among several requests.
func (r *rows) vessels(ctx context.Context, s statement, ids []uuid.UUID) (map[uuid.UUID]projection.Vessel, error) {
	var mu sync.Mutex
	vessels := make(map[uuid.UUID]projection.Vessel, len(ids))
	read := func(ctx context.Context, some []uuid.UUID) error {
		var c cells
		return r.each(ctx, s.and("", driverIDs(some)), c.targets(r.vessel), func() {
			mu.Lock()
			defer mu.Unlock()
			vessels[uuid.UUID(c.id)] = c.vessel()
		})
	}
	if len(ids) == 1 { // a Get should not pay for a goroutine
		return vessels, read(ctx, ids)
	}
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(readsAtOnce)
	for some := range slices.Chunk(ids, store.MaxKeys) {
		readers.Go(func() error { return read(ctx, some) })
	}
	return vessels, readers.Wait()
}

func (r *rows) Select(
	ctx context.Context, sel projection.Selection, after *projection.Position, limit int,
) (chunk projection.Chunk, err error) {
	limit = min(limit, store.PageRows)
	t := r.tables[sel.Table]
	key := projection.Key{Scope: sel.Scope, Text: sel.Text}
	// An index or a view can be stale, so its hits are read again from vessels.
	selected, matches := r.vessel, (func(projection.Hit) bool)(nil)
	var filter statement
	whole := wholeSlice(t)
	switch {
	case t.inReader:
		return chunk, fmt.Errorf("keyspace %q has no table for %s", r.name, t.comment)
	case t.indexed != nil:
		filter = statement{" AND " + t.indexed.name + " LIKE ?", []any{"%" + sel.Text + "%"}}
		t, whole, selected = t.base, wholeSlice(t.base), t.base.clustering
		matches = func(h projection.Hit) bool { return strings.Contains(projection.Fold(h.Vessel.Name), sel.Text) }
	case t.base != nil:
		selected = t.clustering
		matches = func(h projection.Hit) bool { return h.Vessel.Category == sel.Text }
	case t.keyOnly:
		prefix := projection.Clip(sel.Text)
		whole, selected = suffixSlice{from: prefix, to: prefix + pastSuffixes}, t.clustering
		matches = func(h projection.Hit) bool {
			least, ok := projection.Match(h.Vessel.Name, sel.Text)
			return ok && least == h.Position.Suffix
		}
	case t.expires:
		whole = timeSlice{sel.Until, sel.Since}
	}
	from := r.bind(t.selectBy(selected.String(), t.partition), t.keyArgs(uuid.Nil, key, t.partition)...)
	from = from.and(filter.cql, filter.args...)

	left := []slice{whole}
	if after != nil {
		left = whole.after(*after)
	}
	var c cells
	targets := c.targets(selected)
	chunk.Hits = make([]projection.Hit, 0, min(limit, 64))
	for len(left) > 0 && len(chunk.Hits) < limit {
		where, args := left[0].where()
		err := r.each(ctx, from.and(where+` LIMIT ?`, append(args, limit-len(chunk.Hits))...), targets, func() {
			chunk.Hits = append(chunk.Hits, projection.Hit{Position: t.position(&c), Vessel: c.vessel()})
		})
		var parts []slice
		if errors.Is(err, errTombstones) {
			parts = left[0].split()
		}
		if err != nil && parts == nil {
			return projection.Chunk{}, err
		}
		left = append(parts, left[1:]...)
	}
	if len(chunk.Hits) == limit {
		chunk.Next = new(chunk.Hits[limit-1].Position)
	}
	if matches != nil {
		chunk.Hits, err = r.loadHits(ctx, sel.Scope, chunk.Hits, matches)
	}
	return chunk, err
}

// loadHits reads the hits' vessels in the same scope, and keeps the hits that still
// match. So a stale index row can never show a vessel that has moved.
func (r *rows) loadHits(
	ctx context.Context, scope string, hits []projection.Hit, matches func(projection.Hit) bool,
) ([]projection.Hit, error) {
	ids := make([]uuid.UUID, len(hits))
	for i, h := range hits {
		ids[i] = h.Position.UUID
	}
	vessels, err := r.vessels(ctx, statement{r.selectInScope, []any{scope}}, ids)
	if err != nil {
		return nil, err
	}
	for i, id := range ids {
		hits[i].Vessel = vessels[id]
	}
	return slices.DeleteFunc(hits, func(h projection.Hit) bool { return h.Vessel.Name == "" || !matches(h) }), nil
}

func driverIDs(ids []uuid.UUID) []gocql.UUID {
	converted := make([]gocql.UUID, len(ids))
	for i, id := range ids {
		converted[i] = gocql.UUID(id)
	}
	return converted
}
