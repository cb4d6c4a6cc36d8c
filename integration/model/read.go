package model

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/gocql/gocql"
)

// pageSize keeps the nulls in a page under Cassandra's tombstone warning.
const pageSize = 400

// Read returns every row that the five tables of the named keyspace hold.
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
	// Pointers tell a null from an empty value.
	var departed *time.Time
	texts := make([]*string, len(t.all))
	targets := make([]any, len(t.all))
	for i, column := range t.all {
		if targets[i] = &texts[i]; column == "last_departure_time" {
			targets[i] = &departed
		}
	}

	cql := fmt.Sprintf("SELECT %s FROM %s.%s", strings.Join(t.all, ", "), keyspace, t.name)
	iter := session.Query(cql).WithContext(ctx).Consistency(gocql.Quorum).PageSize(pageSize).Iter()
	cells := map[string]string{}
	for iter.Scan(targets...) {
		for i, column := range t.all {
			if cells[column] = null; texts[i] != nil {
				cells[column] = *texts[i]
			}
		}
		if departed != nil {
			cells["last_departure_time"] = instant(*departed)
		}
		r.add(t, cells)
	}
	return iter.Close()
}
