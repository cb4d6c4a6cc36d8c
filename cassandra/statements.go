package cassandra

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gocql/gocql"
	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/projection"
)

// writeStatements is a keyspace's write CQL, built once.
type writeStatements struct {
	shapes         [5]shape
	puts, deletes  [5]string
	recordEntry    string
	storeState     string
	discardPending string
}

func (k *Keyspace) writeStatements() *writeStatements {
	w := &writeStatements{
		recordEntry: k.cql(`UPDATE ks.journal USING TIMESTAMP ? SET pending[?] = ? WHERE uuid = ?`),
		storeState:  k.cql(`UPDATE ks.journal USING TIMESTAMP ? SET state = ?, stamp = ? WHERE uuid = ?`),
		// SET pending = null would delete below the stamp, and leave my own entry.
		discardPending: k.cql(`DELETE pending FROM ks.journal USING TIMESTAMP ? WHERE uuid = ?`),
	}
	for t := projection.Vessels; t <= projection.ByDeparturePort; t++ {
		s := k.shape(t)
		columns := slices.Concat(s.key(), s.regular)
		w.shapes[t] = s
		w.deletes[t] = k.cql(fmt.Sprintf(`DELETE FROM ks.%s USING TIMESTAMP ? WHERE %s`, t, matching(s.key())))
		w.puts[t] = k.cql(fmt.Sprintf(`INSERT INTO ks.%s (%s) VALUES (?%s) USING TIMESTAMP ?`,
			t, strings.Join(columns, ", "), strings.Repeat(", ?", len(columns)-1)))
	}
	w.puts[projection.ByDeparturePort] += ` AND TTL ?`
	return w
}

func (w *writeStatements) record(id uuid.UUID, e projection.Entry) statement {
	return bind(w.recordEntry, e.ID.Stamp, encodeEntryID(e.ID), e.Facts.Encode(), gocql.UUID(id))
}

// settle returns statements for one batch, where Cassandra makes each vessel's
// two into a single mutation.
func (w *writeStatements) settle(plans []projection.Plan) []statement {
	statements := make([]statement, 0, 2*len(plans))
	for _, p := range plans {
		statements = append(statements,
			bind(w.storeState, p.Stamp, p.State.Encode(), p.Stamp, gocql.UUID(p.ID)),
			bind(w.discardPending, p.Stamp, gocql.UUID(p.ID)))
	}
	return statements
}

// change is a put or a delete of one row.
type change struct {
	statement
	partition partition
	bytes     int // as Cassandra counts the row
}

func (w *writeStatements) delete(p projection.Plan, key projection.Key) change {
	return change{bind(w.deletes[key.Table], appendKey(append(make([]any, 0, 5), p.Stamp), p.ID, key)...), partitionOf(p.ID, key), keyBytes(key)}
}

func (w *writeStatements) put(p projection.Plan, key projection.Key) change {
	s := &w.shapes[key.Table]
	args, bytes := appendKey(make([]any, 0, len(s.regular)+5), p.ID, key), keyBytes(key)
	for _, column := range s.regular {
		if value, size := cell(p.Vessel, column); value == nil && p.SkipNulls {
			args = append(args, gocql.UnsetValue)
		} else {
			args, bytes = append(args, value), bytes+cellBytes+size
		}
	}
	if args = append(args, p.Stamp); key.Table == projection.ByDeparturePort {
		args = append(args, p.TTL)
	}
	return change{bind(w.puts[key.Table], args...), partitionOf(p.ID, key), bytes}
}

// cell returns the value of one of v's columns, and its size.
func cell(v projection.Vessel, column string) (any, int) {
	var text string
	switch column {
	case "name":
		text = v.Name
	case "folded_name":
		text = projection.Fold(v.Name)
	case "category":
		text = v.Category
	case "visibility":
		text = string(v.Visibility)
	case "creation_center":
		text = v.CreationCenter
	case "last_departure_port":
		text = v.LastDeparturePort
	case "last_departure_time":
		if v.Departed() {
			return v.LastDepartureTime.UnixMilli(), 8
		}
	}
	if text == "" {
		return nil, 0 // the driver would write an empty value, not a null
	}
	return text, len(text)
}
