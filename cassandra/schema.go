package cassandra

import (
	"errors"
	"fmt"
	"html"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// MaxDepartureTTL keeps every expiry well before 2038, which Cassandra refuses.
const MaxDepartureTTL = 366 * 24 * time.Hour

// These errors say which setting of a schema or a migration was refused.
var (
	ErrIndexing     = errors.New("indexing")
	ErrDepartureTTL = errors.New("departure TTL")
	ErrReplication  = errors.New("replication")
)

// Schema is one keyspace's CQL.
type Schema struct {
	Keyspace string
	projection.Layout
	// Replication gives the replicas in each data center, or in all of them
	// under the key "replication_factor".
	Replication map[string]int
}

// CQL returns the statements that create the keyspace, each safe to repeat.
func (s Schema) CQL() (string, error) {
	name, err := keyspaceName(s.Keyspace)
	if err == nil {
		err = s.check()
	}
	if err != nil {
		return "", err
	}
	statements := slices.Concat([]string{s.createKeyspace(name)}, s.createMetadata(), s.createTables())
	return (&keyspace{name: name}).cql(strings.Join(statements, ";\n\n") + ";\n"), nil
}

func (s Schema) check() error {
	switch ttl := s.DepartureTTL; {
	case vesselTables[s.Indexing] == nil:
		return fault.Errorf(ErrIndexing, "indexing is %s, %s or %s, not %q",
			projection.Memory, projection.Tables, projection.Native, s.Indexing)
	case ttl < 0 || ttl > MaxDepartureTTL || ttl%time.Second != 0:
		return fault.Errorf(ErrDepartureTTL, "the departure TTL must be whole seconds up to a year, or 0 for never; %s is not", ttl)
	case slices.ContainsFunc(slices.Collect(maps.Values(s.Replication)), func(n int) bool { return n < 1 }):
		return fault.Errorf(ErrReplication, "replication must be at least 1")
	}
	return nil
}

func (s Schema) createKeyspace(name string) string {
	replication := replicationOf(map[string]string{"class": "NetworkTopologyStrategy"}, s.Replication)
	return fmt.Sprintf("CREATE KEYSPACE IF NOT EXISTS %q\n  WITH replication = %s", name, replication)
}

var setWriteFormat = fmt.Sprintf(
	"INSERT INTO ks.write_format (singleton, format, finished) VALUES (true, %d, %[1]d)", store.WriteFormat)

// createMetadata comes before the tables, so that a resumed migration keeps its settings.
func (s Schema) createMetadata() []string {
	insert := fmt.Sprintf("INSERT INTO ks.keyspace_record (singleton, format, id, indexing, departure_ttl)\n"+
		"  VALUES (true, 0, uuid(), '%s', %.0f) IF NOT EXISTS", s.Indexing, s.DepartureTTL.Seconds())
	return []string{metadataTable.create(0) + wholeComment(s.Replication), insert}
}

func (s Schema) createTables() (statements []string) {
	for _, t := range allTables(s.Indexing)[1:] {
		statements = append(statements, t.create(s.DepartureTTL))
	}
	const setReadFormat = "UPDATE ks.keyspace_record SET format = %d WHERE singleton = true IF format = 0"
	return append(statements, setWriteFormat, fmt.Sprintf(setReadFormat, s.Indexing.ReadFormat()))
}

// Diagram draws the queries and their tables as a Chebotko diagram, in Mermaid.
func (s Schema) Diagram() (string, error) {
	var nodes, edges strings.Builder
	tables := vesselTables[s.Indexing]
	for _, t := range tables {
		query, _, _ := strings.Cut(t.comment, ".")
		if t.indexed != nil || t.inReader {
			fmt.Fprintf(&edges, "  %s([%q]) --> %s\n", query, t.comment, t.base.name)
			continue
		}
		fmt.Fprintf(&edges, "  %s([%q]) --> %s\n", query, t.comment, t.name)
		fmt.Fprintf(&nodes, "  %s[\"<b>%[1]s</b>", t.name)
		if t.base != nil {
			nodes.WriteString(" (MV)")
			fmt.Fprintf(&edges, "  %s -. view .-> %s\n", t.base.name, t.name)
		}
		for _, c := range t.columns() {
			fmt.Fprintf(&nodes, "<br/>%s %s%s", c.name, html.EscapeString(c.kind), role(t, c, tables))
		}
		nodes.WriteString("\"]\n")
	}
	return "flowchart TB\n" + nodes.String() + edges.String(), s.check()
}

func role(t *table, c column, tables []*table) string {
	switch {
	case t.partition.has(c):
		return " <b>K</b>"
	case t.clustering.has(c) && c.descending:
		return " <b>C↓</b>"
	case t.clustering.has(c):
		return " <b>C↑</b>"
	case slices.ContainsFunc(tables, func(index *table) bool {
		return index.base == t && index.indexed != nil && index.indexed.name == c.name
	}):
		return " <b>IDX</b>"
	}
	return ""
}
