package model

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gocql/gocql"
)

// pageSize keeps the nulls in a page under Cassandra's tombstone warning.
const pageSize = 400

// Read returns every row that the vessels' tables of the named keyspace hold.
func (k Keyspace) Read(ctx context.Context, session *gocql.Session, name string) (Rows, error) {
	rows := Rows{}
	for _, t := range k.tables() {
		if err := rows.read(ctx, session, name, t); err != nil {
			return nil, fmt.Errorf("reading %s.%s: %w", name, t.name, err)
		}
	}
	return rows, nil
}

func (r Rows) read(ctx context.Context, session *gocql.Session, keyspace string, t table) error {
	// A keyspace that an earlier release made has no attributes until it is migrated.
	var found int
	const count = `SELECT COUNT(*) FROM system_schema.columns WHERE keyspace_name = ? AND table_name = ? AND column_name = 'attributes'`
	if err := session.Query(count, keyspace, t.name).WithContext(ctx).Scan(&found); err != nil {
		return err
	}
	columns := slices.DeleteFunc(slices.Clone(t.all), func(column string) bool { return column == "attributes" && found == 0 })

	// Pointers tell a null from an empty value.
	var departed *time.Time
	var attributes map[string]string
	texts := make([]*string, len(columns))
	targets := make([]any, len(columns))
	for i, column := range columns {
		switch column {
		case "last_departure_time":
			targets[i] = &departed
		case "attributes":
			targets[i] = &attributes
		default:
			targets[i] = &texts[i]
		}
	}

	cql := fmt.Sprintf("SELECT %s FROM %s.%s", strings.Join(columns, ", "), keyspace, t.name)
	iter := session.Query(cql).WithContext(ctx).Consistency(gocql.Quorum).PageSize(pageSize).Iter()
	cells := map[string]string{}
	for iter.Scan(targets...) {
		for i, column := range columns {
			cells[column] = null
			if texts[i] != nil {
				cells[column] = *texts[i]
			}
		}
		if departed != nil {
			cells["last_departure_time"] = instant(*departed)
		}
		cells["attributes"] = cmp.Or(AttributeText(attributes), null)
		r.add(t, cells)
	}
	return iter.Close()
}
