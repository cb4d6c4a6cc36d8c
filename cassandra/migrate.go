package cassandra

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/progress"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// CreateKeyspace implements [store.Migrator]. Unlike Open, it needs no other data center.
func (c *Cluster) CreateKeyspace(ctx context.Context, m store.Migration) (_ *store.Keyspace, created bool, err error) {
	k := &keyspace{requester: requester{cluster: c}}
	if k.name, err = keyspaceName(m.Keyspace); err != nil {
		return nil, false, err
	}
	schema, exists, err := k.plan(ctx, m)
	if err != nil {
		return nil, false, err
	}
	created = k.Format == 0
	if created {
		if err := k.create(ctx, schema, exists); err != nil {
			return nil, false, err
		}
	}
	return k.opened(), created, nil
}

// migration changes a keyspace that exists. Its requests all fail once a connection is lost.
type migration struct {
	*keyspace
	progress progress.Func
}

func (c *Cluster) newMigration(name string, report progress.Func) (migration, error) {
	name, err := keyspaceName(name)
	r := requester{cluster: c, fence: &fence{c.dialer.losses.Load(), func(error) {}}}
	return migration{&keyspace{requester: r, name: name}, report}, err
}

// checkAmongWriters refuses a client in another data center than the keyspace's writers.
func (k *keyspace) checkAmongWriters(ctx context.Context) error {
	local, err := k.local(ctx, "data_center")
	if err == nil && k.DataCenter != "" && k.DataCenter != local {
		return fault.Permanent("keyspace %q is written from data center %q, and these hosts are in %q; migrate it from there",
			k.name, k.DataCenter, local)
	}
	return err
}

// plan returns the schema that the keyspace is to have, and whether it exists.
func (k *keyspace) plan(ctx context.Context, m store.Migration) (s Schema, exists bool, err error) {
	if err := k.load(ctx, m.Indexing); err != nil {
		return s, false, err
	}
	s = Schema{Keyspace: k.name, Layout: k.Layout, Replication: map[string]int{}}
	if k.ID == uuid.Nil {
		s.Layout = projection.DefaultLayout()
		s.Indexing = cmp.Or(m.Indexing, s.Indexing)
	}
	if m.DepartureTTL != nil {
		s.DepartureTTL = *m.DepartureTTL
	}
	present, err := k.replicas(ctx)
	if err != nil {
		return s, false, err
	}
	nodes, err := k.countNodes(ctx)
	if err != nil {
		return s, false, err
	}
	exists = present != nil
	for dataCenter, n := range nodes {
		switch replicas := present.In(dataCenter); {
		case m.Replication != 0 && m.Replication < replicas:
			return s, exists, fault.Errorf(ErrReplication, `keyspace %q already has replication %d, `+
				`and "projector migrate" only raises it; `+
				`"projector rebuild" can make a keyspace with %d`, k.name, replicas, m.Replication)
		case m.Replication > n && (!exists || replicas > 0):
			return s, exists, fault.Errorf(ErrReplication, "replication %d is more than the %d nodes of data center %q",
				m.Replication, n, dataCenter)
		}
		s.Replication[dataCenter] = cmp.Or(m.Replication, min(3, n))
	}
	if exists {
		s.Replication = present
	} else if m.ReplicateLike != "" && m.Replication == 0 {
		s.Replication, err = (&keyspace{requester: k.requester, name: m.ReplicateLike}).replicas(ctx)
	}
	return s, exists, cmp.Or(err, s.check())
}

// load reads the metadata, if there is any, and refuses another indexing mode.
func (k *keyspace) load(ctx context.Context, asked projection.Indexing) (err error) {
	if k.Metadata, err = k.Reload(ctx); err != nil && !errors.Is(err, store.ErrNoKeyspace) {
		return err
	}
	if k.WriteFormat > store.WriteFormat {
		return k.opened().CheckWriteFormat()
	}
	if asked != "" && k.Indexing != "" && asked != k.Indexing {
		return fault.Errorf(ErrIndexing, `keyspace %q has indexing %s, which cannot change in place; `+
			`"projector rebuild" replays into a new keyspace, which can have indexing %s`, k.name, k.Indexing, asked)
	}
	return nil
}

func (k *keyspace) create(ctx context.Context, s Schema, exists bool) error {
	present, err := k.schema(ctx)
	if err != nil {
		return err
	}
	for _, t := range append(allTables(s.Indexing)[1:], &table{name: oldJournal}) {
		if k.ID == uuid.Nil && present[t.name] != nil {
			return fault.Permanent("keyspace %q has a table %s that no migration made; choose another keyspace, or drop this one",
				k.name, t.name)
		}
	}
	if s.KeptBy(projection.ByName) == projection.Cassandra {
		if err := k.checkNative(ctx); err != nil {
			return err
		}
	}
	first := s.createMetadata()
	if !exists { // its owner may lack the right to create keyspaces
		first = append([]string{s.createKeyspace(k.name)}, first...)
	}
	rest := s.createTables()
	if len(addColumns(s.Indexing, 1, present)) > 0 {
		// An earlier release began these tables, so an upgrade must follow.
		rest = slices.DeleteFunc(rest, func(statement string) bool { return statement == setWriteFormat })
	}
	for _, statements := range [][]string{first, rest} {
		if err := k.define(ctx, statements...); err != nil {
			return fmt.Errorf(`the migration stopped, and "projector migrate" will resume it: %w`, err)
		}
		// A migration that raced this one may have chosen another mode.
		if err := k.load(ctx, s.Indexing); err != nil {
			return err
		}
	}
	return nil
}

func (k *keyspace) checkNative(ctx context.Context) error {
	const sasi, views = "sasi_indexes_enabled", "materialized_views_enabled"
	values, err := k.settings(ctx, sasi, views, "enable_sasi_indexes", "enable_materialized_views") // as Cassandra 4.0 has them
	if slices.Contains(values, "false") {
		return fault.Errorf(ErrIndexing, "native indexing needs %s: true and %s: true in every node's cassandra.yaml; "+
			"set them and restart, or use another mode", sasi, views)
	}
	return err
}
