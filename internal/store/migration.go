package store

import (
	"context"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/progress"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Migration is what an operator asks of a keyspace. A zero field keeps what
// the keyspace has, or takes the default for a new one.
type Migration struct {
	Keyspace      string
	Indexing      projection.Indexing
	DepartureTTL  *time.Duration
	Replication   int    // per data center; default min(3, nodes). It can only rise in an existing keyspace.
	ReplicateLike string // a keyspace whose replication is the default instead
}

// Migrator changes a cluster's schema. Every step is safe to repeat, and to stop half way.
type Migrator interface {
	// CreateKeyspace leaves an existing keyspace as it is. Either way it refuses a
	// migration that cannot be done, before it changes anything.
	CreateKeyspace(context.Context, Migration) (k *Keyspace, created bool, err error)
	// BeginUpgrade adds what the present write format needs. The old projectors go
	// on working. Anything that would refuse a later step makes this step fail first.
	BeginUpgrade(ctx context.Context, keyspace string, report progress.Func) (Upgrade, error)
	// OpenReplicator works even on a keyspace that otherwise fails to open with [ErrUnfilled].
	OpenReplicator(ctx context.Context, keyspace string, report progress.Func) (Replicator, error)
}

// Upgrade is the remaining steps, in order. Once any connection is lost they
// all fail, as a killed node may have dropped an earlier step's writes.
type Upgrade interface {
	// ShutOut keeps the projectors of earlier releases from writing a vessel. Each
	// stops at its next heartbeat, and none starts again.
	ShutOut(context.Context) error
	// Convert rewrites the journal and the indexes of the dead letters.
	Convert(context.Context) error
	// Finish lets the projectors of this release start.
	Finish(context.Context) error
}

// RaisedTTL is a rise of the departure TTL that no replay has followed. The
// zero value is none.
type RaisedTTL struct {
	Before time.Duration // the TTL that the older rows were written with
	At     time.Time     // every later departure was written with the new TTL
}

// DeparturesFrom returns [Metadata.DeparturesFrom] of a keyspace with that TTL.
func (r RaisedTTL) DeparturesFrom(ttl time.Duration, now time.Time) time.Time {
	from := now.Add(-r.Before) // the older rows go on expiring
	if from.After(r.At) {
		from = r.At
	}
	if r.Before == 0 || ttl != 0 && !from.After(now.Add(-ttl)) {
		return time.Time{}
	}
	return from
}
