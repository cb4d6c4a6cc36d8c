package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/progress"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/write/pipeline"
	"github.com/vesselprojector/vessel-projector/projection"
)

// MigrateOptions is a migration and its callbacks, which may be nil.
type MigrateOptions struct {
	store.Migration
	Progress progress.Func
	// Hid is called with each vessel that an upgrade takes out of sight, as the vessel was before.
	Hid func(projection.Vessel)
}

// Migrated is what a migration did.
type Migrated struct {
	*store.Keyspace
	Created, Upgraded bool
	Replicated        bool // replicas were added or filled
	TTLChanged        bool // rows already written keep their old expiry until a replay
}

// stopWithin is how long the projectors that an upgrade shuts out may take to notice.
const stopWithin = 30 * time.Second

// Migrate creates a keyspace, or upgrades it and sets its replication and departure TTL.
// It is safe to stop and run again. An upgrade writes vessels as config says, with no topic.
func Migrate(ctx context.Context, migrator store.Migrator, config pipeline.Config, o MigrateOptions) (done Migrated, err error) {
	k, created, err := migrator.CreateKeyspace(ctx, o.Migration)
	if errors.Is(err, store.ErrUnfilled) {
		if done.Replicated, err = replicate(ctx, migrator, o.Keyspace, 0, o.Progress); err == nil {
			k, created, err = migrator.CreateKeyspace(ctx, o.Migration)
		}
	}
	if err != nil {
		return done, err
	}
	done.Keyspace, done.Created = k, created
	if k.WriteFormat < store.WriteFormat {
		failure := upgrade(ctx, migrator, config, k, o)
		// A step can fail because another migration has finished the upgrade.
		done.Keyspace, _, err = migrator.CreateKeyspace(ctx, o.Migration)
		if failure != nil && (err != nil || done.WriteFormat < store.WriteFormat) {
			return done, failure
		}
		if err != nil {
			return done, err
		}
		k, done.Upgraded = done.Keyspace, true
	}
	if err := k.Catalog.CheckSchema(ctx); err != nil {
		return done, err
	}
	replicated, err := replicate(ctx, migrator, k.Name, o.Replication, o.Progress)
	if err != nil {
		return done, err
	}
	done.Replicated = done.Replicated || replicated
	if o.DepartureTTL == nil || *o.DepartureTTL == k.DepartureTTL {
		return done, nil
	}
	done.TTLChanged = !created
	return done, setDepartureTTL(ctx, k, *o.DepartureTTL)
}

func upgrade(ctx context.Context, migrator store.Migrator, config pipeline.Config, k *store.Keyspace, o MigrateOptions) error {
	var u store.Upgrade
	err := checkNoRegistryNeeded(ctx, k, config)
	// Earlier releases advised an ALTER that leaves replicas empty, and the upgrade records them as whole.
	if err == nil && o.Replication > 1 {
		err = fill(ctx, migrator, k.Name, o.Progress)
	}
	if err == nil {
		u, err = migrator.BeginUpgrade(ctx, k.Name, o.Progress)
	}
	if err != nil {
		return fmt.Errorf("keyspace %q is not upgraded, and this attempt has stopped no projector: %w", k.Name, err)
	}
	config.Keyspace = k.Name
	hid := o.Hid
	if hid == nil {
		hid = func(projection.Vessel) {}
	}
	for _, step := range []func(context.Context) error{
		u.ShutOut,
		func(ctx context.Context) error {
			// Until the old projectors stop, they can store dead letters that the next steps must see.
			return awaitStopped(ctx, k, stopWithin, func(store.Checkpoint) bool { return false })
		},
		u.Convert,
		func(ctx context.Context) error { return pipeline.Rejudge(ctx, config, hid) },
		u.Finish,
	} {
		if err := step(ctx); err != nil {
			return fmt.Errorf(`the upgrade has not finished, and no event is projected until "projector migrate" resumes it: %w`, err)
		}
	}
	return nil
}

// checkNoRegistryNeeded looks for a dead letter that may be a hide of a public
// vessel, and whose Avro the upgrade could not read.
func checkNoRegistryNeeded(ctx context.Context, k *store.Keyspace, config pipeline.Config) error {
	if config.Registry != nil {
		return nil
	}
	for d, err := range k.DeadLetters.Scan(ctx) {
		if err != nil {
			return err
		}
		// If the value itself was refused, the old projectors could not read it either.
		if d.Dismissed || strings.HasPrefix(d.Reason, "value:") {
			continue
		}
		v, err := ingest.Judge(ctx, &d.Record, ingest.Options{})
		if err != nil {
			return err
		}
		if !v.NeedsSchema || v.Applies() {
			continue
		}
		shown, err := k.Rows.Vessels(ctx, []uuid.UUID{d.Subject})
		if err != nil {
			return err
		}
		if shown[d.Subject].Visibility == events.AllCenters {
			return fault.Errorf(ingest.ErrNeedsSchema, "the dead letter at offset %d of partition %d is in Avro, "+
				"and may be a hide of vessel %s "+
				"(with no registry, hide that or dismiss the dead letter by the earlier release)", d.Offset, d.Partition, d.Subject)
		}
	}
	return nil
}

// ttlNoticed is how long a projector may go on with the old departure TTL.
const ttlNoticed = 2 * store.Heartbeat

func setDepartureTTL(ctx context.Context, k *store.Keyspace, ttl time.Duration) error {
	if was := k.DepartureTTL; was != 0 && (ttl == 0 || ttl > was) && k.Topic != "" {
		// Readers must know of the missing departures before they may ask for them.
		raised := store.RaisedTTL{Before: was, At: k.Now().Add(ttlNoticed + events.MaxClockLead)}
		if !k.DeparturesFrom.IsZero() { // rows from before an earlier rise have a shorter TTL still
			raised.Before = k.RaisedTTL.Before
		}
		if err := k.Catalog.SetRaisedTTL(ctx, raised); err != nil {
			return err
		}
	}
	if err := k.Catalog.SetDepartureTTL(ctx, ttl); err != nil {
		return err
	}
	k.DepartureTTL = ttl
	// A replay that follows must begin after the last write with the old TTL.
	return fault.Sleep(ctx, ttlNoticed)
}
