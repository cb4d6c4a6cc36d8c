package cassandra

import (
	"context"
	"strconv"

	"github.com/gocql/gocql"
)

// local returns a column of what the next node says of itself. Nodes take turns
// to answer, and those that are down have none.
func (r requester) local(ctx context.Context, column string) (value string, err error) {
	err = r.each(ctx, statement{cql: `SELECT ` + column + ` FROM system.local`}, []any{&value}, func() {})
	return value, err
}

// countNodes counts by data center, those that are down too.
func (r requester) countNodes(ctx context.Context) (map[string]int, error) {
	nodes, seen := map[string]int{}, map[gocql.UUID]bool{}
	var id gocql.UUID
	var dataCenter string
	// Each goes by its id, whichever node names it.
	for _, table := range []string{"local", "peers", "peers"} {
		err := r.each(ctx, statement{cql: `SELECT host_id, data_center FROM system.` + table}, []any{&id, &dataCenter}, func() {
			if !seen[id] && dataCenter != "" {
				seen[id] = true
				nodes[dataCenter]++
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return nodes, nil
}

// replicas goes by data center, or by "replication_factor" for all of them. It
// is nil if the keyspace does not exist.
func (k *keyspace) replicas(ctx context.Context) (replicas map[string]int, err error) {
	var options map[string]string
	err = k.each(ctx, k.bind(`SELECT replication FROM system_schema.keyspaces WHERE keyspace_name = ?`, k.name), []any{&options}, func() {
		replicas = map[string]int{}
		for option, value := range options {
			if n, _ := strconv.Atoi(value); n > 0 {
				replicas[option] = n
			}
		}
	})
	return replicas, err
}

func (k *keyspace) Replication(ctx context.Context) (replicas, nodes int, err error) {
	local, err := k.local(ctx, "data_center")
	if err != nil {
		return 0, 0, err
	}
	byDataCenter, err := k.replicas(ctx)
	if err != nil {
		return 0, 0, err
	}
	all, err := k.countNodes(ctx)
	return byDataCenter[local] + byDataCenter["replication_factor"], all[local], err
}
