package cassandra

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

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
func (k *Keyspace) rowReader(t projection.Table, writeTimes bool) (string, scanFunc[Row]) {
	if t == projection.ByName {
		return "scope, initial, suffix, uuid", func(iter *gocql.Iter) (Row, bool) {
			r := Row{Key: projection.Key{Table: t}}
			ok := iter.Scan(&r.Key.Scope, &r.Key.Misfiled, &r.Key.Text, (*gocql.UUID)(&r.Vessel.UUID))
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
	return columns, func(iter *gocql.Iter) (Row, bool) {
		v, ok := scanVesselAnd(iter, targets...)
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
	rows, err := fetch(ctx, k.requester, s, scan)
	if err != nil || len(rows) == 0 {
		return row, false, err
	}
	return rows[0], true, nil
}

// ScanTable visits a whole table, a page at a time, by token range. It stops
// with [ErrTombstones] at a long enough run of deleted rows.
func (k *Keyspace) ScanTable(ctx context.Context, t projection.Table, visit func([]Row) error) error {
	columns, scan := k.rowReader(t, false)
	token := "token(" + strings.Join(k.shape(t).partition, ", ") + ")"
	cql := k.cql(fmt.Sprintf(`SELECT %s FROM ks.%s WHERE %s >= ? AND %[3]s <= ?`, columns, t, token))
	page := PageRows
	if t == projection.ByName {
		page *= 5 // small rows, with no nulls
	}
	const ranges, span = 16, 1 << 60
	for i := range int64(ranges) {
		low := math.MinInt64 + i*span
		if err := eachPage(ctx, k.requester, bind(cql, low, low+(span-1)), page, scan, visit); err != nil {
			return fmt.Errorf("scanning %s: %w", t, err)
		}
	}
	return nil
}

// ScanPartition visits the partition of Q1, Q4 or Q5 that holds key. Unlike
// ScanTable it gets past any run of deleted rows.
func (k *Keyspace) ScanPartition(ctx context.Context, key projection.Key, visit func([]Row) error) error {
	sel := projection.Selection{Table: key.Table, Scope: key.Scope, Text: key.Text, Since: -projection.EndOfTime, Until: projection.EndOfTime}
	columns, scan := k.rowReader(key.Table, false)
	var after *projection.Position
	for {
		rows, err := readPartition(ctx, k, sel, columns, after, PageRows, scan)
		if err == nil {
			err = visit(rows)
		}
		if err != nil || len(rows) < PageRows {
			return err
		}
		after = new(positionOf(key.Table, rows[len(rows)-1].Vessel))
	}
}
