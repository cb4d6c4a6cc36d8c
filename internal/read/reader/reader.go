// Package reader is the state behind a query.DB: which keyspace its reads use,
// and its fleet in memory.
package reader

import (
	"context"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/read/fleet"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

// Cluster is the part of a cluster that a reader uses.
type Cluster interface {
	OpenReadable(ctx context.Context, name string) (*store.Readable, error)
	Close()
}

// DB is safe for concurrent use.
type DB struct {
	follower *follower
	cache    *fleet.Cache
	cached   bool // every read is from the fleet in memory
	maxAge   time.Duration
}

// New returns a DB that has not connected yet. If follow is false, it reads the
// named keyspace even after a switch.
func New(cluster Cluster, keyspace string, follow bool) *DB {
	f := &follower{cluster: cluster, name: keyspace, follow: follow}
	return &DB{follower: f, cache: fleet.New(f.verified)}
}

// Cached returns the same DB with every read served from the fleet in memory.
func (db *DB) Cached(maxAge time.Duration) *DB {
	return &DB{follower: db.follower, cache: db.cache, cached: true, maxAge: maxAge}
}

// SetMaxVessels limits the size of the fleet in memory.
func (db *DB) SetMaxVessels(n int) { db.cache.SetMaxVessels(n) }

// Keyspace returns the keyspace that a read should use now.
func (db *DB) Keyspace(ctx context.Context) (*store.Readable, error) { return db.follower.current(ctx) }

// Confirmed must be called by whoever has waited for k's checkpoints, before it
// says so. It reports whether every later read will show what k shows now. If
// not, readers have been switched: wait again, on what Keyspace then returns.
func (db *DB) Confirmed(ctx context.Context, k *store.Readable) (bool, error) {
	now, err := db.follower.look(ctx)
	if err != nil || now.keyspace.ID != k.ID {
		return false, err
	}
	if err := now.awaitOtherReaders(ctx, db.follower.cluster); err != nil {
		return false, err
	}
	db.cache.Expire()
	return true, nil
}

// Close ends the fleet in memory's work, and closes the cluster.
func (db *DB) Close() {
	db.follower.closed.Store(true)
	db.cache.Close()
	db.follower.cluster.Close()
}
