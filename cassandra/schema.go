package cassandra

import (
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/vesselprojector/vessel-projector/projection"
)

//go:embed schema/1.cql
var schemaSource string

var schemaTemplate = template.Must(template.New("1.cql").Parse(schemaSource))

// MaxDepartureTTL keeps every expiry well before 2038, which Cassandra refuses.
const MaxDepartureTTL = 366 * 24 * time.Hour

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
	name, err := KeyspaceName(s.Keyspace)
	if err != nil {
		return "", err
	}
	if s.Indexing != projection.Tables && s.Indexing != projection.Native {
		return "", denied("--indexing is %s or %s, not %q", projection.Tables, projection.Native, s.Indexing)
	}
	if ttl := s.DepartureTTL; ttl < 0 || ttl > MaxDepartureTTL || ttl%time.Second != 0 {
		return "", denied("--departure-ttl must be whole seconds up to a year, or 0 for never; %s is not", ttl)
	}
	var replication []string
	for _, dataCenter := range slices.Sorted(maps.Keys(s.Replication)) {
		if s.Replication[dataCenter] < 1 {
			return "", denied("--replication must be at least 1")
		}
		replication = append(replication, fmt.Sprintf("'%s': %d", strings.ReplaceAll(dataCenter, "'", "''"), s.Replication[dataCenter]))
	}
	var out strings.Builder
	err = schemaTemplate.Execute(&out, struct {
		Keyspace, Replication string
		Indexing              projection.Indexing
		Native                bool
		TTL                   int64
	}{`"` + name + `"`, strings.Join(replication, ", "), s.Indexing, s.Indexing == projection.Native, int64(s.DepartureTTL.Seconds())})
	return out.String(), err
}

// statements returns the CQL one statement at a time, with its comment.
func (s Schema) statements() ([]string, error) {
	cql, err := s.CQL()
	return strings.Split(strings.TrimSuffix(cql, ";\n"), ";\n\n"), err
}
