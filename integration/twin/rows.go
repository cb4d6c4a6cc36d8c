package twin

import (
	"context"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// rows implements [store.Rows].
type rows struct{ *keyspace }

type rowKey struct {
	projection.Key
	id uuid.UUID
}

// row follows Cassandra's rule for each cell: the greater stamp wins, whatever
// the order of arrival, and a delete wins a tie.
type row struct {
	vessel           projection.Vessel
	written, deleted int64
	// A put may leave these cells alone.
	departureWritten, attributesWritten int64
	expires                             time.Time
}

func (r row) put(key projection.Key, p *projection.Plan) row {
	port, departed := r.vessel.LastDeparturePort, r.vessel.LastDepartureTime
	if p.Stamp > r.departureWritten && (p.Vessel.Departed() || !p.SkipNulls) {
		port, departed, r.departureWritten = p.Vessel.LastDeparturePort, p.Vessel.LastDepartureTime, p.Stamp
	}
	attributes := r.vessel.Attributes
	if p.Stamp > r.attributesWritten && (p.Vessel.Attributes != "" || p.ClearAttributes) {
		attributes, r.attributesWritten = p.Vessel.Attributes, p.Stamp
	}
	if p.Stamp > r.written {
		r.vessel, r.written, r.expires = p.Vessel, p.Stamp, time.Time{}
		if key.Table == projection.ByDeparturePort && p.TTL != 0 {
			r.expires = time.Now().Add(time.Duration(p.TTL) * time.Second)
		}
	}
	r.vessel.LastDeparturePort, r.vessel.LastDepartureTime, r.vessel.Attributes = port, departed, attributes
	return r
}

func (r row) live(key rowKey) (_ store.Row, found bool) {
	out := store.Row{Key: key.Key, Vessel: projection.Vessel{UUID: key.id}}
	if r.written <= r.deleted || !r.expires.IsZero() && !r.expires.After(time.Now()) {
		return out, false
	}
	if key.Table == projection.ByName {
		return out, true
	}
	out.Vessel, out.Written = r.vessel, r.written
	if r.departureWritten <= r.deleted {
		out.Vessel.LastDeparturePort, out.Vessel.LastDepartureTime = "", time.Time{}
	}
	if r.attributesWritten <= r.deleted {
		out.Vessel.Attributes = ""
	}
	if !r.expires.IsZero() {
		out.TTL = int((time.Until(r.expires) + time.Second - 1) / time.Second)
	}
	return out, true
}

func (k rows) Write(ctx context.Context, plans []projection.Plan) ([]store.Batch, error) {
	return k.apply(ctx, "Rows.Write", plans)
}

func (k rows) WriteIndex(ctx context.Context, plans []projection.Plan) error {
	_, err := k.apply(ctx, "Rows.WriteIndex", plans)
	return err
}

func (k rows) apply(ctx context.Context, name string, plans []projection.Plan) ([]store.Batch, error) {
	type change struct {
		rowKey
		plan *projection.Plan
		put  bool
	}
	var changes []change
	for _, p := range plans {
		for i, key := range slices.Concat(p.Puts, p.Deletes) {
			changes = append(changes, change{rowKey{key, p.ID}, &p, i < len(p.Puts)})
		}
	}
	began := time.Now()
	err := write(ctx, k.keyspace, name, changes, func(t *tables, c change) {
		r := t.rows[c.rowKey]
		if c.put {
			r = r.put(c.Key, c.plan)
		} else {
			r.deleted = max(r.deleted, c.plan.Stamp)
		}
		t.rows[c.rowKey] = r
	})
	return []store.Batch{{Took: time.Since(began)}}[:min(1, len(changes))], err
}

func (k rows) Row(ctx context.Context, id uuid.UUID, key projection.Key) (r store.Row, found bool, err error) {
	err = k.read(ctx, "Rows.Row", func(t *tables) { r, found = t.row(id, key) })
	return r, found, err
}

func (t *tables) row(id uuid.UUID, key projection.Key) (store.Row, bool) {
	return t.rows[rowKey{key, id}].live(rowKey{key, id})
}

func (k rows) Vessels(ctx context.Context, ids []uuid.UUID) (map[uuid.UUID]projection.Vessel, error) {
	found := map[uuid.UUID]projection.Vessel{}
	return found, k.read(ctx, "Rows.Vessels", func(t *tables) {
		for _, id := range ids {
			if r, ok := t.row(id, projection.Key{Table: projection.ByUUID}); ok {
				found[id] = r.Vessel
			}
		}
	})
}

func (k rows) Scan(ctx context.Context, table projection.Table) iter.Seq2[[]store.Row, error] {
	return scan(ctx, k.keyspace, "Rows.Scan", func(t *tables) [][]store.Row {
		var all []store.Row
		for key, r := range t.rows {
			if live, ok := r.live(key); ok && key.Table == table {
				live.Written = 0
				all = append(all, live)
			}
		}
		return slices.Collect(slices.Chunk(all, store.PageRows))
	})
}

func (k rows) Select(ctx context.Context, sel projection.Selection, after *projection.Position, limit int) (chunk projection.Chunk, err error) {
	err = k.read(ctx, "Rows.Select", func(t *tables) {
		for key := range t.rows {
			if hit, ok := t.hit(sel, key); ok && (after == nil || hit.Position.Compare(*after) > 0) {
				chunk.Hits = append(chunk.Hits, hit)
			}
		}
	})
	slices.SortFunc(chunk.Hits, func(a, b projection.Hit) int { return a.Position.Compare(b.Position) })
	if len(chunk.Hits) > limit {
		chunk.Hits, chunk.Next = chunk.Hits[:limit], &chunk.Hits[limit-1].Position
	}
	return chunk, err
}

func (t *tables) hit(sel projection.Selection, key rowKey) (projection.Hit, bool) {
	byName := sel.Table == projection.ByName
	if key.Table != sel.Table || key.Scope != sel.Scope || !byName && key.Text != sel.Text || byName && !strings.HasPrefix(key.Text, projection.Clip(sel.Text)) {
		return projection.Hit{}, false
	}
	r, ok := t.row(key.id, key.Key)
	at := projection.Position{At: key.At, UUID: key.id}
	switch {
	case ok && byName:
		r, _ = t.row(key.id, projection.Key{Table: projection.Vessels, Scope: sel.Scope})
		at.Suffix, ok = projection.Match(r.Vessel.Name, sel.Text)
		ok = ok && at.Suffix == key.Text
	case sel.Table == projection.ByDeparturePort:
		ok = ok && sel.Since <= key.At && key.At <= sel.Until
	}
	return projection.Hit{Position: at, Vessel: r.Vessel}, ok
}
