package cassandra

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/projection"
)

// Migration is what an operator asks of a keyspace. A zero field keeps what
// the keyspace has, or takes the default for a new one.
type Migration struct {
	Keyspace     string
	Indexing     projection.Indexing
	DepartureTTL *time.Duration
	Replication  int // per data center; default min(3, nodes)
}

// Migrated is what a migration did.
type Migrated struct {
	*Keyspace
	Created    bool
	Outdated   bool // it has the present tables, but its data has yet to be upgraded
	TTLChanged bool // rows already written keep their old expiry until a replay
}

// Migrate creates or upgrades a keyspace. It is safe to run twice, or again
// after a crash, and it refuses what it cannot do before it changes anything.
func (c *Cluster) Migrate(ctx context.Context, m Migration) (Migrated, error) {
	k, err := c.keyspace(m.Keyspace)
	if err != nil {
		return Migrated{}, err
	}
	if err := k.load(ctx); err != nil && !errors.Is(err, ErrNoKeyspace) {
		return Migrated{}, err
	}
	schema := Schema{Keyspace: k.Name, Layout: k.Layout}
	if k.ID == uuid.Nil {
		schema.Layout = projection.DefaultLayout()
		schema.Indexing = cmp.Or(m.Indexing, schema.Indexing)
	}
	if m.DepartureTTL != nil {
		schema.DepartureTTL = *m.DepartureTTL
	}
	if err := k.keepsIndexing(m.Indexing); err != nil {
		return Migrated{}, err
	}
	exists, err := k.checkReplication(ctx, m.Replication)
	if err != nil {
		return Migrated{}, err
	}
	if schema.Replication, err = k.replication(ctx, m.Replication); err != nil {
		return Migrated{}, err
	}
	statements, err := schema.statements()
	if err != nil {
		return Migrated{}, err
	}
	if exists {
		statements = statements[1:] // its owner may lack the right to create keyspaces
	}

	done := Migrated{Created: k.Format < Format}
	if done.Created {
		if err := k.create(ctx, schema, statements); err != nil {
			return Migrated{}, err
		}
	}
	if done.Outdated, err = k.addTables(ctx, statements); err != nil {
		return Migrated{}, err
	}
	if err := k.CheckSchema(ctx); err != nil {
		return Migrated{}, err
	}
	if k.DepartureTTL != schema.DepartureTTL {
		done.TTLChanged = !done.Created
		seconds := int(schema.DepartureTTL.Seconds())
		alter := k.cql(`ALTER TABLE ks.vessels_by_departure_port WITH default_time_to_live = ` + strconv.Itoa(seconds))
		if err := k.define(ctx, alter); err != nil {
			return Migrated{}, err
		}
		if err := k.set(ctx, "departure_ttl", seconds); err != nil {
			return Migrated{}, err
		}
	}
	done.Keyspace, err = c.Open(ctx, k.Name)
	return done, err
}

func (k *Keyspace) keepsIndexing(asked projection.Indexing) error {
	if asked != "" && k.Indexing != "" && asked != k.Indexing {
		return denied(`keyspace %q has --indexing %s, which cannot change in place; migrate a new keyspace with --indexing %s, `+
			`then "projector replay" into it and "projector switch"`, k.Name, k.Indexing, asked)
	}
	return nil
}

func (k *Keyspace) create(ctx context.Context, schema Schema, statements []string) error {
	if k.ID == uuid.Nil {
		tables, err := fetch(ctx, k.requester, bind(`SELECT table_name FROM system_schema.tables WHERE keyspace_name = ?`, k.Name), scanText)
		if err != nil {
			return err
		}
		for _, table := range tables {
			if table != "keyspace_record" && slices.ContainsFunc(statements, func(s string) bool {
				name := tableName.FindStringSubmatch(s)
				return name != nil && name[2] == table
			}) {
				return denied("keyspace %q has a table %s but no record of a migration; choose another --keyspace, or drop this one", k.Name, table)
			}
		}
	}
	if schema.Indexing == projection.Native {
		if err := k.checkNative(ctx); err != nil {
			return err
		}
	}
	for _, s := range statements {
		if err := k.define(ctx, s); err != nil {
			return fmt.Errorf(`the migration stopped, and "projector migrate" will resume it: %w`, err)
		}
		// A migration that raced this one may have recorded the other mode.
		if k.ID == uuid.Nil {
			if err := k.load(ctx); err != nil && !errors.Is(err, ErrNoKeyspace) {
				return err
			}
			if err := k.keepsIndexing(schema.Indexing); err != nil {
				return err
			}
		}
	}
	return nil
}

// addTables gives a keyspace of write format 1 the tables that it lacks.
func (k *Keyspace) addTables(ctx context.Context, statements []string) (outdated bool, err error) {
	format, err := k.writeFormat(ctx)
	if err != nil || format == WriteFormat {
		return false, err
	}
	for _, s := range statements {
		if name := tableName.FindStringSubmatch(s); name != nil && slices.Contains([]string{"dead_letters_by_subject", "dead_letter_offsets", "write_format"}, name[2]) {
			if err := k.define(ctx, s); err != nil {
				return false, err
			}
		}
	}
	return true, nil
}

// define changes the schema, and waits until the nodes that are up agree on it.
// The others fetch it when they come back.
func (k *Keyspace) define(ctx context.Context, cql string) error {
	if err := k.exec(ctx, bind(cql)); err != nil {
		return err
	}
	nodes, err := k.countNodes(ctx)
	if err != nil {
		return err
	}
	return backoff.Retry(func() error {
		versions := map[string]bool{}
		// Nodes take turns to answer, and those that are down have none.
		for _, n := range nodes {
			for range n {
				version, err := fetch(ctx, k.requester, bind(`SELECT schema_version FROM system.local`), scanText)
				if err != nil {
					return err
				}
				versions[version[0]] = true
			}
		}
		if len(versions) > 1 {
			return errors.New(`the nodes that are up disagree on the schema; see "nodetool describecluster"`)
		}
		return nil
	}, backoff.WithContext(backoff.NewExponentialBackOff(backoff.WithInitialInterval(20*time.Millisecond),
		backoff.WithMaxInterval(time.Second), backoff.WithMaxElapsedTime(time.Minute)), ctx))
}

func (k *Keyspace) checkNative(ctx context.Context) error {
	const sasi, views = "sasi_indexes_enabled", "materialized_views_enabled"
	values, err := fetch(ctx, k.requester, bind(`SELECT value FROM system_views.settings WHERE name IN ?`, []string{sasi, views}), scanText)
	if err == nil && slices.Contains(values, "false") {
		return denied("--indexing native needs %s: true and %s: true in every node's cassandra.yaml; "+
			"set them and restart, or use --indexing tables", sasi, views)
	}
	return err
}

// checkReplication reports whether the keyspace exists, and refuses to pretend
// that its replication could be changed.
func (k *Keyspace) checkReplication(ctx context.Context, asked int) (exists bool, err error) {
	options, err := k.replicationOptions(ctx)
	if err != nil || options == nil {
		return false, err
	}
	for option, replicas := range options {
		if asked != 0 && option != "class" && replicas != strconv.Itoa(asked) {
			return true, denied("keyspace %q already has replication %s, not %d; change it with ALTER KEYSPACE and a full nodetool repair",
				k.Name, replicas, asked)
		}
	}
	return true, nil
}

func (k *Keyspace) replication(ctx context.Context, asked int) (map[string]int, error) {
	nodes, err := k.countNodes(ctx)
	if err != nil {
		return nil, err
	}
	replicas := map[string]int{}
	for dataCenter, n := range nodes {
		if asked > n {
			return nil, denied("--replication %d is more than the %d nodes of data center %q", asked, n, dataCenter)
		}
		replicas[dataCenter] = cmp.Or(asked, min(3, n))
	}
	return replicas, nil
}
