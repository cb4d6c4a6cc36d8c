package cassandra

import (
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// rows implements [store.Rows].
type rows struct {
	*keyspace
	tables []*table // by projection.Table
	writes func() []writeCQL

	vessel                      columns // of a whole one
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

// reader returns what selects a whole row of a table, where to scan that, and
// a function that takes the row from there.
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
