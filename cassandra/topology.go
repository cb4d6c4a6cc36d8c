package cassandra

import (
	"context"
	"strconv"

	"github.com/gocql/gocql"

	"github.com/vesselprojector/vessel-projector/internal/store"
)

// local reads a column of system.local from the next node. The nodes that are up take turns to answer.
func (r requester) local(ctx context.Context, column string) (value string, err error) {
	err = r.get(ctx, statement{cql: `SELECT ` + column + ` FROM system.local`}, &value)
	return value, err
}

// settings returns the values of the named settings. It leaves out any that the node does not have.
func (r requester) settings(ctx context.Context, names ...string) (values []string, err error) {
	var value string
	s := statement{`SELECT value FROM system_views.settings WHERE name IN ?`, []any{names}}
	err = r.each(ctx, s, []any{&value}, func() { values = append(values, value) })
	return values, err
}

// countNodes counts the nodes of each data center, whether they are up or down.
func (r requester) countNodes(ctx context.Context) (map[string]int, error) {
	nodes, seen := map[string]int{}, map[gocql.UUID]bool{}
	var id gocql.UUID
	var dataCenter string
	// Different nodes answer these requests, so a node is counted once by its id.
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
	err = k.get(ctx, k.bind(`SELECT replication FROM system_schema.keyspaces WHERE keyspace_name = ?`, k.name), &options)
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
