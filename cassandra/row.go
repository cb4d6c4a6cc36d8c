package cassandra

import (
	"context"
	"fmt"
	"slices"

	"github.com/gocql/gocql"
	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/projection"
)

// Row is a row as it is stored, right or wrong.
type Row struct {
	Key     projection.Key
	Vessel  projection.Vessel // only the UUID, in a name row
	Folded  string            // the folded_name column, where there is one
	TTL     int               // seconds left; 0 for no expiry
	Written int64             // the latest write time of its cells, if read by key and it has any
}

// rowReader returns the columns that make a Row of table t, and their reader.
func (k *Keyspace) rowReader(t projection.Table, writeTimes bool) (string, rowFunc[Row]) {
	if t == projection.ByName {
		return "scope, initial, suffix, uuid", func(iter *gocql.Iter, more ...any) (Row, bool) {
			r := Row{Key: projection.Key{Table: t}}
			ok := iter.Scan(append([]any{&r.Key.Scope, &r.Key.Misfiled, &r.Key.Text, (*gocql.UUID)(&r.Vessel.UUID)}, more...)...)
			if r.Key.Misfiled == projection.Initial(r.Key.Text) {
				r.Key.Misfiled = ""
			}
			return r, ok
		}
	}
	s := k.shape(t)
	var r Row
	columns, targets := vesselColumns, []any{}
	also := func(column string, target any) { columns, targets = columns+", "+column, append(targets, target) }
	if s.partition[0] == "scope" {
		also("scope", &r.Key.Scope)
	}
	if slices.Contains(s.regular, "folded_name") {
		also("folded_name", &r.Folded)
	}
	if t == projection.ByDeparturePort {
		also("TTL(name)", &r.TTL)
	}
	written := make([]int64, len(s.regular))
	for i := 0; writeTimes && i < len(written); i++ {
		also("WRITETIME("+s.regular[i]+")", &written[i])
	}
	return columns, func(iter *gocql.Iter, more ...any) (Row, bool) {
		v, ok := scanVesselAnd(iter, append(targets, more...)...)
		r.Vessel, r.Key.Table, r.Written = v, t, slices.Max(written)
		switch t {
		case projection.ByCategory:
			r.Key.Text = v.Category
		case projection.ByDeparturePort:
			r.Key.Text, r.Key.At = v.LastDeparturePort, positionOf(t, v).At
			if v.LastDepartureTime.IsZero() {
				r.Key.At = 0
			}
		}
		return r, ok
	}
}

// ReadRow reads one row by its key.
func (k *Keyspace) ReadRow(ctx context.Context, id uuid.UUID, key projection.Key) (row Row, found bool, err error) {
	columns, scan := k.rowReader(key.Table, true)
	s := k.bind(fmt.Sprintf(`SELECT %s FROM ks.%s WHERE %s`, columns, key.Table, matching(k.shape(key.Table).key())), appendKey(nil, id, key)...)
	rows, err := fetch(ctx, k.requester, s, scan.alone)
	if err != nil || len(rows) == 0 {
		return row, false, err
	}
	return rows[0], true, nil
}

// ScanTable visits a whole table, a page at a time, past any number of tombstones.
func (k *Keyspace) ScanTable(ctx context.Context, t projection.Table, visit func([]Row) error) error {
	s := tableScan[Row]{table: t.String(), partition: k.shape(t).partition, rows: wholeSlice(t), page: PageRows}
	s.columns, s.read = k.rowReader(t, false)
	s.position = func(r Row) projection.Position {
		return projection.Position{Suffix: r.Key.Text, At: r.Key.At, UUID: r.Vessel.UUID}
	}
	if t == projection.ByName {
		s.page *= 5 // small rows, with no nulls
	}
	return s.run(ctx, k, visit)
}
