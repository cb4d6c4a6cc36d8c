package main

import (
	"context"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/operate/lifecycle"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

type migrateCmd struct {
	Indexing     projection.Indexing `help:"How a new keyspace answers Q3: memory, tables or native. By default memory, or in a rebuild the present mode." placeholder:"MODE"`
	DepartureTTL *duration           `name:"departure-ttl" help:"How long departures stay in Q5: up to a year, or 0 for ever. By default the keyspace's own, or 80000s." placeholder:"DURATION"`
	Replication  int                 `help:"Replicas in each data center. By default min(3, nodes), or in a rebuild the present number. A live keyspace is raised to it." placeholder:"N"`
}

func (migrateCmd) Help() string {
	return "It is safe to run twice, or again after a crash. " +
		"An upgrade stops the projectors of earlier releases, and names the vessels that it hides. " +
		"Replication rises one replica at a time, beside live projectors and readers, and needs every node up.\n\n" +
		examples("projector migrate --departure-ttl 48h", "projector migrate --replication 3")
}

// schemaTimeout allows for schema changes, which are slow.
const schemaTimeout = 30 * time.Second

func (c migrateCmd) migration(keyspace string) store.Migration {
	return store.Migration{
		Keyspace: keyspace, Indexing: c.Indexing, DepartureTTL: (*time.Duration)(c.DepartureTTL), Replication: c.Replication,
	}
}

func (c migrateCmd) Run(ctx context.Context, a *app) error {
	a.CassandraTimeout = max(a.CassandraTimeout, schemaTimeout)
	config, err := batchFlag{}.writer(a)
	if err != nil {
		return err
	}
	done, err := lifecycle.Migrate(ctx, a.clusterClient, config, lifecycle.MigrateOptions{
		Migration: c.migration(a.Keyspace), Progress: a.bar.update,
		Hid: a.noteHidden,
	})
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
	case done.TTLChanged, done.Replicated:
		outcome = "changed"
	}
	a.noteSwitched(done.Keyspace)
	if done.TTLChanged {
		a.say(`The departure TTL has changed. ` +
			`Departures already projected keep their old expiry, and reads beyond it fail, until you run "projector replay".`)
	}
	a.out.result(append(settings(done.Keyspace), field{"replication", replicas}, field{"outcome", outcome})...)
	return nil
}

func (a *app) noteHidden(v projection.Vessel) {
	a.say(`The upgrade took vessel %s (%q) out of sight; "projector inspect %[1]s" says why.`, v.UUID, v.Name)
}

func settings(k *store.Keyspace) []field {
	return []field{
		{"keyspace", k.Name}, {"id", k.ID}, {"read_format", k.Format}, {"write_format", k.WriteFormat},
		{"indexing", k.Indexing}, {"departure_ttl_seconds", int64(k.DepartureTTL.Seconds())},
	}
}
