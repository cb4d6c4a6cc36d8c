package cassandra

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/gocql/gocql"

	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// What Cassandra 5.0 counts against its batch thresholds, beside the values.
const (
	partitionBytes = 29
	rowBytes       = 21
	expiryBytes    = 12
	cellBytes      = 20
)

// Stock Cassandra warns of a batch above 5 KiB, and refuses one above 50.
const (
	defaultBatchBytes = 5 << 10
	MaxBatchBytes     = 45 << 10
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

// change is a put or a delete of one row.
type change struct {
	statement
	partition partition
	bytes     int // as Cassandra counts the row
}

// partition tells the partitions in a batch apart.
type partition struct {
	table *table
	key   [2]any
}

func (r *rows) change(p *projection.Plan, key projection.Key, put bool) change {
	t, cql := r.tables[key.Table], r.writes()[key.Table]
	row := projection.Vessel{UUID: p.ID}
	if put {
		row = p.Vessel
	}
	cells := t.cellsOf(key, &row)
	c := change{partition: partition{table: t}, bytes: rowBytes}
	// The stamp comes first in a delete, and last in an insert.
	c.args = cells.values(append(make([]any, 0, len(t.regular)+7), p.Stamp), t.partition)
	copy(c.partition.key[:], c.args[1:])
	for i := range t.clustering {
		value, size := cells.value(&t.clustering[i])
		c.args, c.bytes = append(c.args, value), c.bytes+size
	}
	if t.expires {
		c.bytes += expiryBytes
	}
	if !put {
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

// batch is statements and their size as Cassandra counts it.
type batch struct {
	statements []statement
	partitions []partition
	bytes      int
}

// add takes all the changes, or none if the batch would then be above limit.
func (b *batch) add(changes []change, limit int) bool {
	grown := *b
	for _, c := range changes {
		grown.statements, grown.bytes = append(grown.statements, c.statement), grown.bytes+c.bytes
		if !slices.Contains(grown.partitions, c.partition) {
			grown.partitions, grown.bytes = append(grown.partitions, c.partition), grown.bytes+partitionBytes
		}
	}
	if grown.bytes > limit && len(b.statements) > 0 {
		return false
	}
	*b = grown
	return true
}

// pack returns batches to send in order. A vessel's changes share one, unless
// that would be refused: then its stale rows go first, name rows before the
// others, as a missing one exposes nothing.
func (r *rows) pack(plans []projection.Plan) []batch {
	limit, batches := cmp.Or(r.cluster.config.MaxBatchBytes, defaultBatchBytes), make([]batch, 1)
	add := func(changes ...change) {
		if !batches[len(batches)-1].add(changes, limit) {
			batches = append(batches, batch{})
			batches[len(batches)-1].add(changes, limit)
		}
	}
	var whole []change
	for i := range plans {
		p := &plans[i]
		whole = whole[:0]
		most := 0 // as if every row had a partition of its own
		for _, key := range p.Puts {
			c := r.change(p, key, true)
			whole, most = append(whole, c), most+c.bytes+partitionBytes
		}
		for _, names := range []bool{false, true} {
			for _, key := range p.Deletes {
				if (key.Table == projection.ByName) != names {
					continue
				}
				if c := r.change(p, key, false); most+c.bytes+partitionBytes <= MaxBatchBytes {
					whole, most = append(whole, c), most+c.bytes+partitionBytes
				} else {
					add(c)
				}
			}
		}
		add(whole...)
	}
	return slices.DeleteFunc(batches, func(b batch) bool { return len(b.statements) == 0 })
}

func (r *rows) Write(ctx context.Context, plans []projection.Plan) (sent []store.Batch, err error) {
	for _, b := range r.pack(plans) {
		began := time.Now()
		if err := r.batch(ctx, gocql.LoggedBatch, b.statements); err != nil {
			return nil, err
		}
		sent = append(sent, store.Batch{Bytes: b.bytes, Took: time.Since(began)})
	}
	return sent, nil
}
