package cassandra

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/gocql/gocql"

	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// writeCQL is one table's statements.
type writeCQL struct{ insert, delete string }

func (r *rows) writeCQL() []writeCQL {
	all := make([]writeCQL, len(r.tables))
	for i, t := range r.tables {
		if t.base == nil {
			all[i] = writeCQL{r.cql(t.insert()), r.cql(t.delete())}
		}
		if t.expires {
			all[i].insert += " AND TTL ?"
		}
	}
	return all
}

// changes appends a plan's puts, and then its deletes.
func (r *rows) changes(all []change, p *projection.Plan) []change {
	for _, key := range p.Puts {
		all = append(all, r.change(p, key, &p.Vessel))
	}
	for _, key := range p.Deletes {
		all = append(all, r.change(p, key, nil))
	}
	return all
}

// change puts a row of that vessel or, with none, deletes the row.
func (r *rows) change(p *projection.Plan, key projection.Key, put *projection.Vessel) change {
	t, cql := r.tables[key.Table], r.writes()[key.Table]
	cells := t.cellsOf(key, cmp.Or(put, &projection.Vessel{UUID: p.ID}))
	c := change{partition: partition{table: t}, bytes: rowBytes}
	for i, col := range t.partition {
		if col.text != nil {
			c.partition.text[i] = *col.text(&cells)
		} else {
			c.partition.id = cells.id
		}
	}
	// The stamp comes first in a delete, and last in an insert.
	c.args = cells.values(append(make([]any, 0, len(t.regular)+7), p.Stamp), t.partition)
	for i := range t.clustering {
		value, size := cells.value(&t.clustering[i])
		c.args, c.bytes = append(c.args, value), c.bytes+size
	}
	if t.expires {
		c.bytes += expiryBytes
	}
	if put == nil {
		c.cql = cql.delete
		return c
	}
	for i := range t.regular {
		switch value, size := cells.value(&t.regular[i]); {
		case size > 0:
			c.args, c.bytes = append(c.args, value), c.bytes+cellBytes+size
		case p.SkipNulls:
			c.args = append(c.args, gocql.UnsetValue)
		default:
			c.args, c.bytes = append(c.args, nil), c.bytes+cellBytes
		}
	}
	c.cql, c.args = cql.insert, append(c.args[1:], c.args[0])
	if t.expires {
		c.args = append(c.args, p.TTL)
	}
	return c
}

func (r *rows) WriteIndex(ctx context.Context, plans []projection.Plan) error {
	var changes []change
	for i := range plans {
		changes = r.changes(changes, &plans[i])
	}
	return r.writeUnlogged(ctx, changes)
}

func (r *rows) Write(ctx context.Context, plans []projection.Plan) ([]store.Batch, error) {
	// Neighbors in this order write to the same partitions.
	order := make([]*projection.Plan, len(plans))
	for i := range plans {
		order[i] = &plans[i]
	}
	slices.SortFunc(order, func(a, b *projection.Plan) int {
		return cmp.Or(cmp.Compare(a.Vessel.Scope(), b.Vessel.Scope()), cmp.Compare(a.Vessel.Category, b.Vessel.Category),
			cmp.Compare(a.Vessel.LastDeparturePort, b.Vessel.LastDeparturePort))
	})
	packed := batches{maxBytes: r.batchBytes(ctx), maxPartitions: math.MaxInt}
	excess := packed
	var changes []change
	for _, p := range order {
		changes = r.changes(changes[:0], p)
		// Only the deletes that many crashed writers left can be too much for one batch.
		fit := 0
		for size := 0; fit < len(changes) && (size < MaxBatchBytes || fit < len(p.Puts)); fit++ {
			size += changes[fit].bytes + partitionBytes
		}
		packed.add(changes[:fit]...)
		for _, c := range changes[fit:] {
			excess.add(c)
		}
	}
	var sent []store.Batch
	for _, all := range [][]batch{excess.all, packed.all} {
		err := concurrently(ctx, r.requester, all, func(ctx context.Context, b *batch) error {
			began := time.Now()
			err := r.batch(ctx, gocql.LoggedBatch, b.statements)
			b.took = time.Since(began)
			return err
		})
		if err != nil {
			return nil, err
		}
		for _, b := range all {
			sent = append(sent, store.Batch{Bytes: b.bytes, Took: b.took})
		}
	}
	return sent, nil
}
