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

// nullable is a set of the columns that a put may leave out.
type nullable uint8

const (
	departureColumns nullable = 1 << iota
	attributesColumn
)

// leftOut returns the columns that have no new value and no old value to clear.
// A put leaves them out, because a null would be a tombstone.
func leftOut(p *projection.Plan) (left nullable) {
	if p.SkipNulls && !p.Vessel.Departed() {
		left |= departureColumns
	}
	if !p.ClearAttributes && p.Vessel.Attributes == "" {
		left |= attributesColumn
	}
	return left
}

// writeCQL is one table's statements.
type writeCQL struct {
	puts   [departureColumns | attributesColumn + 1]put // by the columns that are left out
	delete string
}

type put struct {
	cql     string
	regular columns
}

func (r *rows) writeCQL() []writeCQL {
	all := make([]writeCQL, len(r.tables))
	for i, t := range r.tables {
		if t.base != nil {
			continue
		}
		all[i].delete = r.cql(t.delete())
		for left := range nullable(len(all[i].puts)) {
			narrow := *t
			if left&departureColumns != 0 {
				narrow.regular = narrow.regular.without(port).without(departedAt)
			}
			if left&attributesColumn != 0 {
				narrow.regular = narrow.regular.without(attributes)
			}
			all[i].puts[left] = put{r.cql(narrow.insert()), narrow.regular}
			if t.expires {
				all[i].puts[left].cql += " AND TTL ?"
			}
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

// load fills row, and returns its table and, for a put, the statement.
func (c *rowChanges) load(row *cells, i int) (t *table, p put) {
	change := c.list[i]
	t = c.tables[change.key.Table]
	if change.put {
		p = c.writes()[change.key.Table].puts[leftOut(change.plan)]
	}
	if len(p.regular) > 0 {
		*row = cellsOf(&change.plan.Vessel)
		if c.folded {
			row.folded = projection.Fold(row.name)
		}
	}
	row.id = gocql.UUID(change.plan.ID)
	t.setKey(row, change.key)
	return t, p
}

func (c *rowChanges) measure(i int) (partition, int) {
	row := &c.scratch
	t, put := c.load(row, i)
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
	for j := range put.regular {
		bytes += cellBytes + row.size(&put.regular[j])
	}
	if t.expires {
		bytes += expiryBytes
	}
	return p, bytes
}

func (c *rowChanges) bind(a *args, i int) string {
	change, row := c.list[i], &a.scratch
	t, put := c.load(row, i)
	if !change.put {
		a.bigint(change.plan.Stamp)
	}
	row.bind(a, t.partition)
	row.bind(a, t.clustering)
	if !change.put {
		return c.writes()[change.key.Table].delete
	}
	for j := range put.regular {
		if row.size(&put.regular[j]) > 0 {
			row.bind(a, put.regular[j:j+1])
		} else {
			a.any(nil)
		}
	}
	a.bigint(change.plan.Stamp)
	if t.expires {
		a.int(change.plan.TTL)
	}
	return put.cql
}

// WriteIndex sends the rows roughly in clustering order, so that Cassandra need not sort them.
func (r *rows) WriteIndex(ctx context.Context, plans []projection.Plan) error {
	type sortKey struct {
		scope, at int32
		suffix    uint64 // its first bytes
	}
	c := r.newChanges(plans)
	for i := range plans {
		c.add(&plans[i])
	}
	order, scopes := make([]sortKey, len(c.list)), map[string]int32{}
	for i, change := range c.list {
		scope, known := scopes[change.key.Scope]
		if !known {
			scope = int32(len(scopes))
			scopes[change.key.Scope] = scope
		}
		var prefix [8]byte
		copy(prefix[:], cmp.Or(change.key.Misfiled, change.key.Text))
		order[i] = sortKey{scope, int32(i), binary.BigEndian.Uint64(prefix[:])}
	}
	slices.SortFunc(order, func(a, b sortKey) int {
		if a.scope != b.scope {
			return int(a.scope - b.scope)
		}
		if a.suffix != b.suffix {
			return cmp.Compare(a.suffix, b.suffix)
		}
		return int(a.at - b.at)
	})
	sorted := make([]rowChange, len(order))
	for i, key := range order {
		sorted[i] = c.list[key.at]
	}
	c.list = sorted
	return r.writeUnlogged(ctx, c, len(sorted), func(i, j int) bool {
		a, b := order[i], order[j]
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
			strings.Compare(x.LastDeparturePort, y.LastDeparturePort), strings.Compare(lastDeleted(a), lastDeleted(b)),
			bytes.Compare(a.ID[:], b.ID[:]))
	})
	return order
}

// lastDeleted names the partition of a plan's last delete, which is the port that a vessel left before.
func lastDeleted(p *projection.Plan) string {
	if len(p.Deletes) == 0 {
		return ""
	}
	return p.Deletes[len(p.Deletes)-1].Text
}

// largeWrite is the number of vessels from which batches are filled past the size that Cassandra warns of.
// Each logged batch costs writes on two more nodes, and so many vessels at once mean that events are waiting.
const largeWrite = 256

func (r *rows) Write(ctx context.Context, plans []projection.Plan) (sent []store.Batch, err error) {
	err = r.withBatchSize(ctx, len(plans) >= largeWrite, func(maxBytes int) error {
		sent, err = r.write(ctx, plans, maxBytes)
		return err
	})
	return sent, err
}

func (r *rows) write(ctx context.Context, plans []projection.Plan, maxBytes int) ([]store.Batch, error) {
	c, quiet := r.newChanges(plans), r.batchSizes(ctx).quiet
	whole := packer{changes: c, maxBytes: maxBytes, maxPartitions: math.MaxInt}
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
			sent = append(sent, store.Batch{Bytes: b.bytes, Took: b.took, Warned: maxBytes > quiet && b.bytes > quiet})
		}
	}
	return sent, nil
}
