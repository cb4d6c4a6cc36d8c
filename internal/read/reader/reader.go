// Package reader is the state behind a query.DB: which keyspace its reads use,
// and its follower.
package reader

import (
	"context"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/read/follower"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

// Cluster is the part of a cluster that a reader uses.
type Cluster interface {
	OpenReadable(ctx context.Context, name string) (*store.Readable, error)
	Close()
}

// DB is safe for concurrent use.
type DB struct {
	router   *router
	follower *follower.Follower
	cached   bool // every read is from the fleet in memory
	maxAge   time.Duration
}

// New returns a DB that has not connected yet. If follow is false, it reads the
// named keyspace even after a switch.
func New(cluster Cluster, keyspace string, follow bool) *DB {
	r := &router{cluster: cluster, name: keyspace, follow: follow, turns: make(chan struct{}, mostLooks)}
	return &DB{router: r, follower: follower.New(r.verified, CheckProjected)}
}

// Cached returns the same DB with every read served from the fleet in memory.
func (db *DB) Cached(maxAge time.Duration) *DB {
	return &DB{router: db.router, follower: db.follower, cached: true, maxAge: maxAge}
}

// Follower returns what keeps the DB's fleet in memory and its watches current.
func (db *DB) Follower() *follower.Follower { return db.follower }

// Keyspace returns the keyspace that a read should use now.
func (db *DB) Keyspace(ctx context.Context) (*store.Readable, error) { return db.router.current(ctx) }

// Confirmed reports whether every later read will show what k shows now. Call it after waiting for k's checkpoints,
// and before telling anyone that an event is confirmed. If it returns false, readers have been switched, and the
// caller must wait again on the keyspace that [DB.Keyspace] then returns.
func (db *DB) Confirmed(ctx context.Context, k *store.Readable) (bool, error) {
	now, err := db.router.lookAgain(ctx)
	if err != nil || now.keyspace.ID != k.ID {
		return false, err
	}
	if err := now.awaitOtherReaders(ctx, db.router.cluster); err != nil {
		return false, err
	}
	db.follower.Expire()
	return true, nil
}

// Close stops the follower, and closes the cluster.
func (db *DB) Close() {
	db.router.closed.Store(true)
	db.follower.Close()
	db.router.cluster.Close()
}

// Cluster returns what the DB reads from.
func (db *DB) Cluster() Cluster { return db.router.cluster }

// Handle is what a query.DB embeds. It has no exported field or method, so this
// module can reach the state behind a query.DB, and services cannot.
type Handle struct{ db *DB }

func (h *Handle) self() *Handle { return h }

type holder interface{ self() *Handle }

// Of returns the state behind a query.DB.
func Of(db holder) *DB { return db.self().db }

// Wrap returns a new query.DB for that state.
func Wrap[T any, P interface {
	*T
	holder
}](db *DB) *T {
	wrapped := P(new(T))
	wrapped.self().db = db
	return wrapped
}
