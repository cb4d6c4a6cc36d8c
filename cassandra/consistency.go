package cassandra

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/gocql/gocql"
)

// writers names the data center that writes a keyspace with replicas in several data centers.
//
// A quorum there has every acknowledged write. Rows and checkpoints reach the other
// data centers late and in any order, so a request that is coordinated elsewhere
// needs EACH_QUORUM. A nil *writers stands for a single data center.
type writers struct {
	dataCenter string      // empty if it is not known
	elsewhere  atomic.Bool // a node of another data center has coordinated a request
}

func (w *writers) consistency() gocql.Consistency {
	if w != nil && (w.dataCenter == "" || w.elsewhere.Load()) {
		return gocql.EachQuorum
	}
	return gocql.LocalQuorum
}

// trusts reports whether a local quorum at that coordinator is enough. Every answer
// is checked, because a borrowed session may use any data center.
func (w *writers) trusts(coordinator *gocql.HostInfo) bool {
	if w == nil || coordinator == nil || coordinator.DataCenter() == w.dataCenter {
		return true
	}
	w.elsewhere.Store(true)
	return false
}

// explain adds a hint that the error's cause may lie in another data center.
func (w *writers) explain(err error) error {
	switch {
	case err == nil || w.consistency() == gocql.LocalQuorum:
		return err
	case w.dataCenter == "":
		return fmt.Errorf("%w (until a keyspace has a projector, its reads need a quorum in every data center)", err)
	}
	return fmt.Errorf("%w (the keyspace is written in data center %q, so reads here need a quorum in every data center)",
		err, w.dataCenter)
}

// loadAcrossDataCenters reads the metadata, and learns where the writers are.
func (k *keyspace) loadAcrossDataCenters(ctx context.Context) error {
	local, replicas, err := k.reload(ctx)
	if len(replicas) < 2 {
		k.Metadata, k.checked = local, replicas
		return err
	}
	// The local copy may be stale, or have arrived in part.
	k.writers = &writers{dataCenter: local.DataCenter}
	k.Metadata, k.checked, err = k.reload(ctx)
	switch {
	case k.fence != nil:
		k.writers = nil // Claim refuses a writer in any other data center
	case k.DataCenter != local.DataCenter:
		k.writers = &writers{dataCenter: k.DataCenter}
		k.writers.elsewhere.Store(true)
	}
	return err
}
