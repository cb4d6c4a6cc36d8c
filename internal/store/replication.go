package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/vesselprojector/vessel-projector/internal/fault"
)

// ErrUnfilled is a keyspace whose replication has changed so far that a quorum
// may lack its data. It passes once a migration has filled the replicas.
var ErrUnfilled = errors.New("the replicas are not filled")

// EveryDataCenter is the key of [Replicas] that stands for all of them, as it does in CQL.
const EveryDataCenter = "replication_factor"

// Replicas counts a keyspace's replicas by data center.
type Replicas map[string]int

// In returns the count for one data center.
func (r Replicas) In(dataCenter string) int { return max(r[dataCenter], r[EveryDataCenter]) }

// Replication is how many replicas a keyspace has, and how many it had when they
// were last known to hold its data. Whole is nil before write format 4.
type Replication struct{ Now, Whole Replicas }

// IsWhole reports whether the present replicas are the ones that were filled.
func (r Replication) IsWhole() bool {
	for dataCenter, n := range r.Now {
		if r.Whole.In(dataCenter) != n {
			return false
		}
	}
	return true
}

// Check fails with [ErrUnfilled] unless, in the writers' data center, every quorum
// of the present replicas overlaps every quorum of the replicas that were last whole.
func (r Replication) Check(keyspace, dataCenter string) error {
	now, whole := r.Now.In(dataCenter), r.Whole.In(dataCenter)
	quorum := func(n int) int { return n/2 + 1 }
	if r.Whole == nil || now == 0 || whole > 0 && quorum(now)+quorum(whole) > max(now, whole) {
		return nil
	}
	cure := "projector migrate --keyspace " + keyspace
	if counts := slices.Collect(maps.Values(r.Now)); slices.Min(counts) == slices.Max(counts) {
		cure = fmt.Sprintf("projector migrate --replication %d --keyspace %s", now, keyspace)
	}
	return fault.Errorf(ErrUnfilled, "the replication of keyspace %q was changed from %d to %d, so a quorum may lack its data, "+
		"and nothing reads or writes it until %q has filled the replicas", keyspace, whole, now, cure)
}

// Replicator changes one keyspace's replication. Once any connection is lost its
// calls all fail, as a killed node may have dropped what it was filled with.
type Replicator interface {
	// Load works even if a quorum of the replicas is empty.
	Load(context.Context) (Replication, error)
	// Alter sets [Replication.Now]. Any new replicas start empty.
	Alter(context.Context, Replicas) error
	// Fill gives every replica all that any of them holds. It needs them all to be up.
	Fill(context.Context) error
	// RecordWhole sets [Replication.Whole].
	RecordWhole(context.Context, Replicas) error
}
