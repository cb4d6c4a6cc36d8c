package main

import (
	"context"
	"time"

	"github.com/vesselprojector/vessel-projector/cassandra"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/pipeline"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

type migrateCmd struct {
	Indexing     projection.Indexing `help:"How a new keyspace answers Q3 and Q4: tables or native. By default tables, or in a rebuild the present mode." placeholder:"MODE"`
	DepartureTTL *duration           `name:"departure-ttl" help:"How long departures stay in Q5: up to a year, or 0 for ever. By default the keyspace's own, or 80000s." placeholder:"DURATION"`
	Replication  int                 `help:"Replicas in each data center. By default min(3, nodes), or in a rebuild the present number." placeholder:"N"`
}

func (migrateCmd) Help() string {
	return "It is safe to run twice, or again after a crash.\n\n" + examples("projector migrate --departure-ttl 48h")
}

// schemaTimeout allows for schema changes, which are slow.
const schemaTimeout = 30 * time.Second

// migrate gives a new keyspace the replication of another, if one is named.
func (c migrateCmd) migrate(ctx context.Context, a *app, like string) (cassandra.Migrated, error) {
	config, err := batchFlag{}.writer(a)
	if err != nil {
		return cassandra.Migrated{}, err
	}
	bar := a.progress()
	defer bar.clear()
	return a.clusterClient.Migrate(ctx, cassandra.Migration{
		Keyspace: a.Keyspace, Indexing: c.Indexing, DepartureTTL: (*time.Duration)(c.DepartureTTL), Replication: c.Replication, ReplicateLike: like,
		Progress: bar.update, Rejudge: func(ctx context.Context) error { return pipeline.Rejudge(ctx, config, func(projection.Vessel) {}) },
	})
}

func (c migrateCmd) Run(ctx context.Context, a *app) error {
	a.CassandraTimeout = max(a.CassandraTimeout, schemaTimeout)
	done, err := c.migrate(ctx, a, "")
	if err != nil {
		return err
	}
	replicas, _, err := done.Catalog.Replication(ctx)
	if err != nil {
		return err
	}
	outcome := "up to date"
	switch {
	case done.Created:
		outcome = "created"
	case done.Upgraded:
		outcome = "upgraded"
	case done.TTLChanged:
		outcome = "changed"
	}
	a.noteSwitched(done.Keyspace)
	if done.TTLChanged {
		a.say(`The departure TTL has changed. Departures already projected keep their old expiry until you run "projector replay".`)
		// A projector writes with the old one until its next heartbeat, and a replay must begin after that.
		if err := fault.Sleep(ctx, 2*store.Heartbeat); err != nil {
			return err
		}
	}
	a.out.record(append(settings(done.Keyspace), field{"replication", replicas}, field{"outcome", outcome})...)
	return nil
}

func settings(k *store.Keyspace) []field {
	return []field{
		{"keyspace", k.Name}, {"id", k.ID}, {"format", k.Format}, {"indexing", k.Indexing},
		{"departure_ttl_seconds", int64(k.DepartureTTL.Seconds())},
	}
}
