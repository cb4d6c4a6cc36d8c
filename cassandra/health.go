package cassandra

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/gocql/gocql"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/projection"
)

// CheckSchema fails with [ErrRejected] if a table, column or index has been dropped.
func (k *Keyspace) CheckSchema(ctx context.Context) error {
	present, err := fetch(ctx, k.requester, bind(`SELECT table_name, column_name FROM system_schema.columns WHERE keyspace_name = ?`, k.Name),
		func(iter *gocql.Iter) (column [2]string, ok bool) {
			ok = iter.Scan(&column[0], &column[1])
			return column, ok
		})
	if err != nil {
		return err
	}
	statements, err := Schema{Keyspace: k.Name, Layout: k.Layout}.statements()
	if err != nil {
		return err
	}
	var missing []string
	for _, cql := range statements {
		if !tableName.MatchString(cql) {
			continue
		}
		t := parseTable(cql)
		if !slices.ContainsFunc(present, func(column [2]string) bool { return column[0] == t.name }) {
			missing = append(missing, "table "+t.name)
			continue
		}
		for _, column := range t.columns {
			if !slices.Contains(present, [2]string{t.name, column}) {
				missing = append(missing, "column "+t.name+"."+column)
			}
		}
	}
	if k.Indexing == projection.Native {
		indexes, err := fetch(ctx, k.requester, bind(`SELECT index_name FROM system_schema.indexes WHERE keyspace_name = ?`, k.Name), scanText)
		if err != nil {
			return err
		}
		if !slices.Contains(indexes, "vessels_folded_name") {
			missing = append(missing, "index vessels_folded_name")
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return fault.Mark(ErrRejected, `keyspace %q has lost %s; migrate a new keyspace, "projector replay" into it and "projector switch", `+
		`or restore that from "projector schema" and run "projector verify --repair"`, k.Name, strings.Join(missing, ", "))
}

// Replication returns how many replicas the keyspace has in the local data
// center, and how many nodes there are.
func (k *Keyspace) Replication(ctx context.Context) (replicas, nodes int, err error) {
	local, err := k.localDataCenter(ctx)
	if err != nil {
		return 0, 0, err
	}
	options, err := k.replicationOptions(ctx)
	if err != nil {
		return 0, 0, err
	}
	all, err := k.countNodes(ctx)
	// The option is absent where there are none.
	replicas, _ = strconv.Atoi(options[local] + options["replication_factor"])
	return replicas, all[local], err
}

func (k *Keyspace) localDataCenter(ctx context.Context) (string, error) {
	local, err := fetch(ctx, k.requester, bind(`SELECT data_center FROM system.local`), scanText)
	return strings.Join(local, ""), err
}

// replicationOptions returns nil if the keyspace does not exist.
func (k *Keyspace) replicationOptions(ctx context.Context) (map[string]string, error) {
	rows, err := fetch(ctx, k.requester, bind(`SELECT replication FROM system_schema.keyspaces WHERE keyspace_name = ?`, k.Name),
		func(iter *gocql.Iter) (options map[string]string, ok bool) {
			ok = iter.Scan(&options)
			return options, ok
		})
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	return rows[0], nil
}

// countNodes counts by data center, those that are down too.
func (k *Keyspace) countNodes(ctx context.Context) (map[string]int, error) {
	nodes := map[string]int{}
	// Nodes take turns to answer, so count each by its id, whoever names it.
	seen := map[gocql.UUID]bool{}
	type node struct {
		id         gocql.UUID
		dataCenter string
	}
	for _, table := range []string{"local", "peers", "peers"} {
		rows, err := fetch(ctx, k.requester, bind(`SELECT host_id, data_center FROM system.`+table), func(iter *gocql.Iter) (n node, ok bool) {
			ok = iter.Scan(&n.id, &n.dataCenter)
			return n, ok
		})
		if err != nil {
			return nil, err
		}
		for _, n := range rows {
			if !seen[n.id] && n.dataCenter != "" {
				seen[n.id] = true
				nodes[n.dataCenter]++
			}
		}
	}
	return nodes, nil
}
