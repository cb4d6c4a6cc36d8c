package cassandra

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// table is the one description of a table, a view or an index. Its CQL, its
// diagram, its statements, its scans and the size of its rows all follow from it.
// Statements say ks for the keyspace.
type table struct {
	name, comment                  string
	partition, clustering, regular columns
	static                         columns // no insert sets these
	since                          int     // the write format that added it; an upgrade goes by this

	keyText func(*cells) *string // the cell that holds a projection.Key's text
	keyOnly bool
	expires bool

	base     *table  // of a view or an index, which Cassandra writes
	indexed  *column // of an index
	inReader bool    // Cassandra has nothing: readers derive it from the base
}

type column struct {
	name, kind string
	since      int                  // the write format that added it to an existing table
	descending bool                 // its order, in a table that clusters by it
	text       func(*cells) *string // of a text column of the five tables
}

type columns []column

func textColumn(name string, cell func(*cells) *string) column {
	return column{name: name, kind: "text", text: cell}
}

// plain makes columns from definitions of the form "name type".
func plain(definitions ...string) (all columns) {
	for _, definition := range definitions {
		name, kind, _ := strings.Cut(definition, " ")
		all = append(all, column{name: name, kind: kind})
	}
	return all
}

// and appends the columns that a later write format added.
func (all columns) and(format int, definitions ...string) columns {
	for _, c := range plain(definitions...) {
		c.since = format
		all = append(all, c)
	}
	return all
}

// in returns the columns that a keyspace of that write format has.
func (all columns) in(format int) columns {
	return slices.DeleteFunc(slices.Clone(all), func(c column) bool { return c.since > format })
}

func (all columns) has(c column) bool {
	return slices.ContainsFunc(all, func(o column) bool { return o.name == c.name })
}

func (all columns) without(c column) columns {
	return slices.DeleteFunc(slices.Clone(all), func(o column) bool { return o.name == c.name })
}

// join lists the names, each with a suffix.
func (all columns) join(suffix, separator string) string {
	names := make([]string, len(all))
	for i, c := range all {
		names[i] = c.name + suffix
	}
	return strings.Join(names, separator)
}

func (all columns) String() string { return all.join("", ", ") }

func (t *table) byTime() bool { return len(t.clustering) > 0 && t.clustering[0].descending }

func (t *table) key() columns { return slices.Concat(t.partition, t.clustering) }

func (t *table) columns() columns { return slices.Concat(t.partition, t.clustering, t.regular) }

// selectBy returns a SELECT that binds a value to each of the columns in by.
func (t *table) selectBy(what string, by columns) string {
	return "SELECT " + what + " FROM ks." + t.name + " WHERE " + by.join(" = ?", " AND ")
}

// insert binds every column, and then the stamp.
func (t *table) insert() string { return t.insertOf(t.columns()) }

func (t *table) insertOf(all columns) string {
	return fmt.Sprintf("INSERT INTO ks.%s (%s) VALUES (?%s) USING TIMESTAMP ?", t.name, all, strings.Repeat(", ?", len(all)-1))
}

// delete binds the stamp, and then the key.
func (t *table) delete() string {
	return "DELETE FROM ks." + t.name + " USING TIMESTAMP ? WHERE " + t.key().join(" = ?", " AND ")
}

func (t *table) create(ttl time.Duration) string {
	var cql strings.Builder
	fmt.Fprintf(&cql, "-- %s\n", t.comment)
	primaryKey := "PRIMARY KEY ((" + t.partition.String() + ")" + strings.TrimSuffix(", "+t.clustering.String(), ", ") + ")"
	switch {
	case t.indexed != nil:
		fmt.Fprintf(&cql, "CREATE CUSTOM INDEX IF NOT EXISTS %s ON ks.%s (%s)\n"+
			"  USING 'org.apache.cassandra.index.sasi.SASIIndex' "+
			"WITH OPTIONS = {'mode': 'CONTAINS'}", t.name, t.base.name, t.indexed.name)
	case t.base != nil:
		fmt.Fprintf(&cql, "CREATE MATERIALIZED VIEW IF NOT EXISTS ks.%s AS\n  SELECT %s\n  FROM ks.%s\n  WHERE %s\n  %s",
			t.name, t.columns(), t.base.name, t.key().join(" IS NOT NULL", " AND "), primaryKey)
	default:
		fmt.Fprintf(&cql, "CREATE TABLE IF NOT EXISTS ks.%s (\n", t.name)
		for _, c := range t.columns() {
			fmt.Fprintf(&cql, "  %s %s,\n", c.name, c.kind)
		}
		for _, c := range t.static {
			fmt.Fprintf(&cql, "  %s %s STATIC,\n", c.name, c.kind)
		}
		fmt.Fprintf(&cql, "  %s\n)", primaryKey)
	}
	var options []string
	if t.byTime() {
		options = append(options, fmt.Sprintf("CLUSTERING ORDER BY (%s DESC, %s)",
			t.clustering[0].name, t.clustering[1:].join(" ASC", ", ")))
	}
	if t.expires {
		options = append(options, fmt.Sprintf("default_time_to_live = %.0f", ttl.Seconds()))
	}
	if len(options) > 0 {
		cql.WriteString(" WITH " + strings.Join(options, "\n  AND "))
	}
	return cql.String()
}
