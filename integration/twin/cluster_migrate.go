package twin

import (
	"cmp"
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/progress"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// CreateKeyspace implements [store.Migrator].
func (c *Client) CreateKeyspace(ctx context.Context, m store.Migration) (_ *store.Keyspace, created bool, err error) {
	layout := projection.DefaultLayout()
	layout.Indexing = cmp.Or(m.Indexing, layout.Indexing)
	if m.DepartureTTL != nil {
		layout.DepartureTTL = *m.DepartureTTL
	}
	if !layout.Indexing.Valid() || layout.KeptBy(projection.ByName) == projection.Cassandra {
		return nil, false, fault.Permanent("a cluster in memory has no indexing %q", layout.Indexing)
	}
	c.cluster.mu.Lock()
	created = c.cluster.keyspaces[m.Keyspace] == nil
	if created {
		c.cluster.keyspaces[m.Keyspace] = newTables(layout)
	}
	c.cluster.mu.Unlock()

	k, err := c.Open(ctx, m.Keyspace)
	if err == nil && m.Indexing != "" && m.Indexing != k.Indexing {
		return nil, false, fault.Permanent("keyspace %q has indexing %s, which cannot change in place", k.Name, k.Indexing)
	}
	return k, created, err
}

// SetWriteFormat labels a keyspace as another release's. Its data stays as it is.
func (c *Cluster) SetWriteFormat(name string, format int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.keyspaces[name].metadata.WriteFormat = format
}

// BeginUpgrade implements [store.Migrator].
func (c *Client) BeginUpgrade(ctx context.Context, name string, _ progress.Func) (store.Upgrade, error) {
	return upgrade{&keyspace{Client: c, name: name}}, context.Cause(ctx)
}

// upgrade changes only the metadata, as the data is always in the present format.
type upgrade struct{ *keyspace }

func (k upgrade) ShutOut(ctx context.Context) error {
	return k.update(ctx, "Upgrade.ShutOut", func(m *store.Metadata) {
		if m.WriteFormat < 3 {
			m.ID = uuid.New()
		}
	})
}

func (k upgrade) Convert(ctx context.Context) error {
	return k.read(ctx, "Upgrade.Convert", func(*tables) {})
}

func (k upgrade) Finish(ctx context.Context) error {
	return k.update(ctx, "Upgrade.Finish", func(m *store.Metadata) { m.WriteFormat = store.WriteFormat })
}

// OpenReplicator implements [store.Migrator].
func (c *Client) OpenReplicator(ctx context.Context, name string, _ progress.Func) (store.Replicator, error) {
	return replicator{&keyspace{Client: c, name: name}}, context.Cause(ctx)
}

// replicator changes only the counts. Its requests, like changes of the schema, never land late.
type replicator struct{ *keyspace }

func (k replicator) Load(ctx context.Context) (r store.Replication, err error) {
	err = k.read(ctx, "Catalog.Reload", func(t *tables) { r = t.replication })
	return r, err
}

func (k replicator) Alter(ctx context.Context, replicas store.Replicas) error {
	return k.read(ctx, "Replicator.Alter", func(t *tables) { t.replication.Now = replicas })
}

func (k replicator) Fill(ctx context.Context) error {
	return k.read(ctx, "Replicator.Fill", func(*tables) {})
}

func (k replicator) RecordWhole(ctx context.Context, replicas store.Replicas) error {
	return k.read(ctx, "Replicator.RecordWhole", func(t *tables) { t.replication.Whole = replicas })
}

func (k *keyspace) SetDepartureTTL(ctx context.Context, ttl time.Duration) error {
	return k.update(ctx, "Catalog.SetDepartureTTL", func(m *store.Metadata) { m.DepartureTTL = ttl })
}

func (k *keyspace) SetRaisedTTL(ctx context.Context, raised store.RaisedTTL) error {
	return k.update(ctx, "Catalog.SetRaisedTTL", func(m *store.Metadata) { m.RaisedTTL = raised })
}
