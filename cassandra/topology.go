package cassandra

import (
	"context"
	"strconv"

	"github.com/gocql/gocql"

	"github.com/vesselprojector/vessel-projector/internal/store"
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

// replicationOptions is nil if the keyspace does not exist.
func (k *keyspace) replicationOptions(ctx context.Context) (options map[string]string, err error) {
	err = k.each(ctx, k.bind(`SELECT replication FROM system_schema.keyspaces WHERE keyspace_name = ?`, k.name), []any{&options}, func() {})
	return options, err
}

// replicas is nil if the keyspace does not exist.
func (k *keyspace) replicas(ctx context.Context) (store.Replicas, error) {
	options, err := k.replicationOptions(ctx)
	if options == nil {
		return nil, err
	}
	replicas := store.Replicas{}
	for option, value := range options {
		if n, _ := strconv.Atoi(value); n > 0 {
			replicas[option] = n
		}
	}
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
	return byDataCenter.In(local), all[local], err
}
