package cassandra

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strings"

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

// rowChanges implements changes for the five tables.
type rowChanges struct {
	*rows
	list    []rowChange
	scratch cells // for measure
	folded  bool  // there is a folded_name column
}

type rowChange struct {
	plan *projection.Plan
	key  *projection.Key
	put  bool
}

// add appends a plan's puts, and then its deletes.
func (c *rowChanges) add(p *projection.Plan) {
	for i := range p.Puts {
		c.list = append(c.list, rowChange{p, &p.Puts[i], true})
	}
	for i := range p.Deletes {
		c.list = append(c.list, rowChange{p, &p.Deletes[i], false})
	}
}

func (r *rows) newChanges(plans []projection.Plan) *rowChanges {
	n := 0
	for i := range plans {
		n += len(plans[i].Puts) + len(plans[i].Deletes)
	}
	return &rowChanges{rows: r, list: make([]rowChange, 0, n), folded: r.KeptBy(projection.ByName) == projection.Cassandra}
}

// load fills row, and returns its table and the regular columns that are put.
func (c *rowChanges) load(row *cells, i int) (*table, columns) {
	change := c.list[i]
	t := c.tables[change.key.Table]
	var regular columns
	if change.put && !t.keyOnly {
		*row, regular = cellsOf(&change.plan.Vessel), t.regular
		if c.folded {
			row.folded = projection.Fold(row.name)
		}
	}
	row.id = gocql.UUID(change.plan.ID)
	t.setKey(row, change.key)
	return t, regular
}

// needsNull reports whether a column with no value may hold one that must be cleared.
func needsNull(p *projection.Plan, col *column) bool {
	if col.name == attributes.name {
		return p.ClearAttributes
	}
	return !p.SkipNulls
}

func (c *rowChanges) measure(i int) (partition, int) {
	row := &c.scratch
	t, regular := c.load(row, i)
	p, bytes := partition{table: t}, rowBytes
	for j := range t.partition {
		if text := t.partition[j].text; text != nil {
			p.text[j] = *text(row)
		} else {
			p.id = row.id
		}
	}
	for j := range t.clustering {
		bytes += row.size(&t.clustering[j])
	}
	for j := range regular {
		if size := row.size(&regular[j]); size > 0 || needsNull(c.list[i].plan, &regular[j]) {
			bytes += cellBytes + size
		}
	}
	if t.expires {
		bytes += expiryBytes
	}
	return p, bytes
}

func (c *rowChanges) bind(a *args, i int) string {
	change, row := c.list[i], &a.scratch
	t, regular := c.load(row, i)
	cql := c.writes()[change.key.Table]
	if !change.put {
		a.bigint(change.plan.Stamp)
	}
	row.bind(a, t.partition)
	row.bind(a, t.clustering)
	if !change.put {
		return cql.delete
	}
	for j := range regular {
		switch {
		case row.size(&regular[j]) > 0:
			row.bind(a, regular[j:j+1])
		case needsNull(change.plan, &regular[j]):
			a.any(nil)
		default:
			a.any(gocql.UnsetValue)
		}
	}
	a.bigint(change.plan.Stamp)
	if t.expires {
		a.int(change.plan.TTL)
	}
	return cql.insert
}

// WriteIndex sends the rows roughly in clustering order, so that Cassandra need not sort them.
func (r *rows) WriteIndex(ctx context.Context, plans []projection.Plan) error {
	type place struct {
		scope, at int32
		suffix    uint64 // its first bytes
	}
	c := r.newChanges(plans)
	for i := range plans {
		c.add(&plans[i])
	}
	places, scopes := make([]place, len(c.list)), map[string]int32{}
	for i, change := range c.list {
		scope, known := scopes[change.key.Scope]
		if !known {
			scope = int32(len(scopes))
			scopes[change.key.Scope] = scope
		}
		var prefix [8]byte
		copy(prefix[:], cmp.Or(change.key.Misfiled, change.key.Text))
		places[i] = place{scope, int32(i), binary.BigEndian.Uint64(prefix[:])}
	}
	slices.SortFunc(places, func(a, b place) int {
		if a.scope != b.scope {
			return int(a.scope - b.scope)
		}
		if a.suffix != b.suffix {
			return cmp.Compare(a.suffix, b.suffix)
		}
		return int(a.at - b.at)
	})
	sorted := make([]rowChange, len(places))
	for i, p := range places {
		sorted[i] = c.list[p.at]
	}
	c.list = sorted
	return r.writeUnlogged(ctx, c, len(sorted), func(i, j int) bool {
		a, b := places[i], places[j]
		// UTF-8 has a character's length in its first byte.
		after := 64 - 8*max(1, bits.LeadingZeros64(^a.suffix))
		return a.scope == b.scope && a.suffix>>after == b.suffix>>after
	})
}

// byPartitions orders plans so that neighbors write to the same partitions, and
// to rows near each other.
func byPartitions(plans []projection.Plan) []*projection.Plan {
	order := make([]*projection.Plan, len(plans))
	for i := range plans {
		order[i] = &plans[i]
	}
	slices.SortFunc(order, func(a, b *projection.Plan) int {
		x, y := &a.Vessel, &b.Vessel
		return cmp.Or(strings.Compare(x.Scope(), y.Scope()), strings.Compare(x.Category, y.Category),
			strings.Compare(x.LastDeparturePort, y.LastDeparturePort), bytes.Compare(a.ID[:], b.ID[:]))
	})
	return order
}

func (r *rows) Write(ctx context.Context, plans []projection.Plan) ([]store.Batch, error) {
	c := r.newChanges(plans)
	whole := packer{changes: c, maxBytes: r.batchBytes(ctx), maxPartitions: math.MaxInt}
	excess := whole
	for _, p := range byPartitions(plans) {
		from := len(c.list)
		c.add(p)
		// One vessel is too large for a batch only if many crashed writers left rows to delete.
		const mostRows = 400
		fit := min(len(c.list), from+max(mostRows, len(p.Puts)))
		if fit > from {
			whole.add(from, fit)
		}
		for i := fit; i < len(c.list); i++ {
			excess.add(i, i+1)
		}
	}
	var sent []store.Batch
	for _, p := range []*packer{&excess, &whole} {
		if err := r.send(ctx, gocql.LoggedBatch, p); err != nil {
			return nil, err
		}
		for _, b := range p.batches {
			sent = append(sent, store.Batch{Bytes: b.bytes, Took: b.took})
		}
	}
	return sent, nil
}
