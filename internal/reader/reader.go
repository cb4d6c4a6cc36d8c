// Package reader is the state behind a query.DB: which keyspace its reads use.
//
// query.DB is defined as this package's DB, so that the rest of this module can
// make one and look inside it by converting the pointer, and services cannot.
package reader

import (
	"context"

	"github.com/vesselprojector/vessel-projector/internal/store"
)

// DB is safe for concurrent use. Its fields must stay unexported, as query.DB has them too.
type DB struct{ follower *follower }

// New returns a DB that has not connected yet. If follow is false, it reads the
// named keyspace even after a switch.
func New(cluster store.Cluster, keyspace string, follow bool) *DB {
	return &DB{&follower{cluster: cluster, name: keyspace, follow: follow}}
}

// Keyspace returns the keyspace that a read should use now.
func (db *DB) Keyspace(ctx context.Context) (*store.Keyspace, error) { return db.follower.current(ctx) }

// Confirmed must be called by whoever has waited for k's checkpoints, before it
// says so. It reports whether every later read will show what k shows now. If
// not, readers have been switched: wait again, on what Keyspace then returns.
func (db *DB) Confirmed(ctx context.Context, k *store.Keyspace) (bool, error) {
	now, err := db.follower.current(ctx)
	return err == nil && now.ID == k.ID, err
}

// Close closes the cluster.
func (db *DB) Close() { db.follower.cluster.Close() }
