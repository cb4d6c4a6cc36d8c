package reader

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/store"
)

// Past refreshAfter, one read looks at the keyspace's pointer while the others
// go on. Past trustFor, every read looks before it goes on.
const (
	refreshAfter = time.Second
	trustFor     = store.FollowWithin
)

// follower keeps up with "projector switch". The reads drive it, so an idle DB
// has no goroutine and sends nothing.
type follower struct {
	cluster    store.Cluster
	name       string
	follow     bool
	last       atomic.Pointer[opened]
	refreshing atomic.Bool
}

type opened struct {
	keyspace *store.Keyspace
	at       time.Time
}

// current returns the keyspace that a read should use now.
func (f *follower) current(ctx context.Context) (*store.Keyspace, error) {
	last := f.last.Load()
	// A record with no topic is outdated as soon as the first projector starts.
	trusted := last != nil && last.keyspace.Topic != "" && time.Since(last.at) < trustFor
	if trusted {
		if time.Since(last.at) < refreshAfter || !f.refreshing.CompareAndSwap(false, true) {
			return last.keyspace, nil
		}
		defer f.refreshing.Store(false)
	}
	began := time.Now()
	k, err := f.cluster.Open(ctx, f.name)
	if err == nil && f.follow {
		k, err = k.Follow(ctx, f.cluster)
	}
	if err == nil {
		f.last.Store(&opened{k, began})
	} else if trusted {
		return last.keyspace, nil
	}
	return k, err
}
