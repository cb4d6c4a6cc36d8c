package cassandra

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/gocql/gocql"
	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/projection"
)

// vesselColumns are the columns of a whole vessel, as scanVessel reads them.
const vesselColumns = "uuid, name, category, visibility, creation_center, last_departure_port, last_departure_time"

// shape is a table's columns by role.
type shape struct {
	partition, clustering, regular []string
}

func (s shape) key() []string { return slices.Concat(s.partition, s.clustering) }

func (k *Keyspace) shape(t projection.Table) shape {
	var s shape
	switch t {
	case projection.Vessels:
		s = shape{partition: []string{"scope"}, clustering: []string{"uuid"}}
	case projection.ByUUID:
		s = shape{partition: []string{"uuid"}}
	case projection.ByName:
		return shape{partition: []string{"scope", "initial"}, clustering: []string{"suffix", "uuid"}}
	case projection.ByCategory:
		s = shape{partition: []string{"scope", "category"}, clustering: []string{"uuid"}}
	case projection.ByDeparturePort:
		s = shape{partition: []string{"last_departure_port"}, clustering: []string{"last_departure_time", "uuid"}}
	}
	key := s.key()
	s.regular = slices.DeleteFunc(strings.Split(vesselColumns, ", "), func(c string) bool { return slices.Contains(key, c) })
	if t == projection.Vessels && k.Indexing == projection.Native {
		s.regular = append(s.regular, "folded_name")
	}
	return s
}

// appendKey binds a row's primary key, in the order of shape.key.
func appendKey(args []any, id uuid.UUID, key projection.Key) []any {
	switch id := gocql.UUID(id); key.Table {
	case projection.Vessels:
		return append(args, key.Scope, id)
	case projection.ByName:
		return append(args, key.Scope, initialOf(key), key.Text, id)
	case projection.ByCategory:
		return append(args, key.Scope, key.Text, id)
	case projection.ByDeparturePort:
		return append(args, key.Text, key.At, id)
	default:
		return append(args, id)
	}
}

func initialOf(key projection.Key) string { return cmp.Or(key.Misfiled, projection.Initial(key.Text)) }

// matching returns a WHERE clause's equalities on columns.
func matching(columns []string) string { return strings.Join(columns, " = ? AND ") + " = ?" }

func scanVessel(iter *gocql.Iter) (projection.Vessel, bool) { return scanVesselAnd(iter) }

// scanVesselAnd reads vesselColumns, and then more.
func scanVesselAnd(iter *gocql.Iter, more ...any) (projection.Vessel, bool) {
	var row struct {
		projection.Vessel
		visibility string
		departed   int64
	}
	ok := iter.Scan(append([]any{
		(*gocql.UUID)(&row.UUID), &row.Name, &row.Category, &row.visibility, &row.CreationCenter, &row.LastDeparturePort, &row.departed,
	}, more...)...)
	row.Visibility = events.Visibility(row.visibility)
	if row.departed != 0 {
		row.LastDepartureTime = time.UnixMilli(row.departed).UTC()
	}
	return row.Vessel, ok
}
