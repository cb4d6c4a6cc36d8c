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
func (r *rows) changes(all []change, a *args, p *projection.Plan) []change {
	c := cellsOf(&p.Vessel)
	c.id = gocql.UUID(p.ID)
	if r.Indexing == projection.Native {
		c.folded = projection.Fold(c.name)
	}
	for i := range p.Puts {
		all = append(all, r.put(a, &c, p, &p.Puts[i]))
	}
	for i := range p.Deletes {
		a.bigint(p.Stamp)
		deletion := r.keyed(a, &c, &p.Deletes[i])
		deletion.statement = statement{r.writes()[p.Deletes[i].Table].delete, a.take()}
		all = append(all, deletion)
	}
	return all
}

// keyed starts a change by binding its row's key.
func (r *rows) keyed(a *args, c *cells, key *projection.Key) change {
	t := r.tables[key.Table]
	t.setKey(c, key)
	c.bind(a, t.partition...)
	keyed := change{partition: partition{table: t}, bytes: rowBytes + c.bind(a, t.clustering...)}
	for i := range t.partition {
		if text := t.partition[i].text; text != nil {
			keyed.partition.text[i] = *text(c)
		} else {
			keyed.partition.id = c.id
		}
	}
	if t.expires {
		keyed.bytes += expiryBytes
	}
	return keyed
}

func (r *rows) put(a *args, c *cells, p *projection.Plan, key *projection.Key) change {
	t, put := r.tables[key.Table], r.keyed(a, c, key)
	for i := range t.regular {
		switch {
		case !c.null(&t.regular[i]):
			put.bytes += cellBytes + c.bind(a, t.regular[i:i+1]...)
		case p.SkipNulls:
			a.any(gocql.UnsetValue)
		default:
			a.any(nil)
			put.bytes += cellBytes
		}
	}
	a.bigint(p.Stamp)
	if t.expires {
		a.int(p.TTL)
	}
	put.statement = statement{r.writes()[key.Table].insert, a.take()}
	return put
}

func (r *rows) WriteIndex(ctx context.Context, plans []projection.Plan) error {
	n := 0
	for i := range plans {
		n += len(plans[i].Puts) + len(plans[i].Deletes)
	}
	changes, a := make([]change, 0, n), new(args)
	for i := range plans {
		changes = r.changes(changes, a, &plans[i])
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
	a := new(args)
	for _, p := range order {
		changes = r.changes(changes[:0], a, p)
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
			err := r.batch(ctx, gocql.LoggedBatch, b.entries)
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
