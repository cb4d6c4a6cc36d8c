package reader

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/fault"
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
	cluster    Cluster
	name       string
	follow     bool
	last       atomic.Pointer[opened]
	refreshing atomic.Bool
	closed     atomic.Bool
}

// opened is what one look at the pointer found.
type opened struct {
	keyspace     *store.Readable
	at           time.Time // when the look began
	switchedAt   time.Time // by the cluster's clock; zero if readers were never switched
	switchedFrom string    // the keyspace that readers left then, if that is known
}

// isTrusted is false while the keyspace has no topic, as the first projector may set that at any moment.
func (o *opened) isTrusted() bool {
	return o != nil && o.keyspace.Topic != "" && time.Since(o.at) < trustFor
}

// current returns the keyspace that a read should use now.
func (f *follower) current(ctx context.Context) (*store.Readable, error) {
	if f.closed.Load() {
		return nil, fault.Permanent("the DB is closed")
	}
	last := f.last.Load()
	if last.isTrusted() {
		if time.Since(last.at) < refreshAfter || !f.refreshing.CompareAndSwap(false, true) {
			return last.keyspace, nil
		}
		defer f.refreshing.Store(false)
	}
	now, err := f.look(ctx)
	switch {
	case err == nil:
		return now.keyspace, nil
	case last.isTrusted():
		return last.keyspace, nil
	}
	return nil, err
}

// verified is like current, for a reader that must know that its keyspace has not been
// emptied. "projector retire" waits for the readers that follow a switch, and for no others.
func (f *follower) verified(ctx context.Context) (*store.Readable, error) {
	if f.follow {
		return f.current(ctx)
	}
	now, err := f.look(ctx)
	if err != nil {
		return nil, err
	}
	return now.keyspace, nil
}

// look reads the pointer, and moves to where it leads.
func (f *follower) look(ctx context.Context) (*opened, error) {
	last, now := f.last.Load(), &opened{at: time.Now()}
	named, err := f.cluster.OpenReadable(ctx, f.name)
	if err != nil {
		return nil, err
	}
	now.keyspace = named
	if f.follow {
		now.switchedAt, now.switchedFrom = named.SwitchedAt, named.SwitchedFrom
		now.keyspace, err = store.Follow(ctx, named, f.cluster.OpenReadable)
	} else {
		err = named.CheckNotRetired()
	}
	if err == nil && !now.isSameSwitch(last) {
		err = now.awaitCaughtUp(ctx, f.cluster, f.name)
	}
	if err != nil {
		return nil, err
	}
	// A slow look must not undo a later one.
	for !f.last.CompareAndSwap(last, now) {
		last = f.last.Load()
		if last.at.After(now.at) {
			return last, nil
		}
	}
	return now, nil
}
