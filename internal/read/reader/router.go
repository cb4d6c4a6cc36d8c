package reader

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

// Once the last look at the keyspace's pointer is older than refreshAfter, one read looks again while the other reads
// go on. Once it is older than trustFor, every read must look first.
const (
	refreshAfter = time.Second
	trustFor     = store.FollowWithin
)

// A look takes several requests. While this many callers wait for theirs, the others share the next.
const mostLooks = 4

// router follows the keyspace's pointer, which "projector switch" moves. Reads and the follower drive the router,
// so it has no goroutine of its own.
type router struct {
	cluster    Cluster
	name       string
	follow     bool
	last       atomic.Pointer[opened]
	refreshing atomic.Bool
	closed     atomic.Bool
	looks      atomic.Uint64 // how many have begun
	turns      chan struct{} // for lookAgain
}

// opened is what one look at the pointer found.
type opened struct {
	keyspace     *store.Readable
	number       uint64    // of the look
	at           time.Time // when the look began
	switchedAt   time.Time // by the cluster's clock; zero if readers were never switched
	switchSeenAt time.Time // see [store.Metadata]
	switchedFrom string    // the keyspace that readers left then, if that is known
}

// isTrusted is false while the keyspace has no topic, because the first projector may set the topic at any moment.
func (o *opened) isTrusted() bool {
	return o != nil && o.keyspace.Topic != "" && time.Since(o.at) < trustFor
}

// current returns the keyspace that a read should use now.
func (r *router) current(ctx context.Context) (*store.Readable, error) {
	if r.closed.Load() {
		return nil, fault.Permanent("the DB is closed")
	}
	last := r.last.Load()
	if last.isTrusted() {
		if time.Since(last.at) < refreshAfter || !r.refreshing.CompareAndSwap(false, true) {
			return last.keyspace, nil
		}
		defer r.refreshing.Store(false)
	}
	now, err := r.look(ctx)
	switch {
	case err == nil:
		return now.keyspace, nil
	case last.isTrusted():
		return last.keyspace, nil
	}
	return nil, err
}

// verified is like current, but also makes sure that the keyspace has not been emptied. "projector retire" waits only
// for the readers that follow a switch, so any other reader must look each time.
func (r *router) verified(ctx context.Context) (*store.Readable, error) {
	if r.follow {
		return r.current(ctx)
	}
	now, err := r.look(ctx)
	if err != nil {
		return nil, err
	}
	return now.keyspace, nil
}

// lookAgain returns what a look found that began after the call.
func (r *router) lookAgain(ctx context.Context) (*opened, error) {
	before := r.looks.Load()
	select {
	case r.turns <- struct{}{}:
		defer func() { <-r.turns }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if last := r.last.Load(); last != nil && last.number > before {
		return last, nil
	}
	return r.look(ctx)
}

// look reads the pointer, and moves to where it leads.
func (r *router) look(ctx context.Context) (*opened, error) {
	last, now := r.last.Load(), &opened{number: r.looks.Add(1), at: time.Now()}
	named, err := r.cluster.OpenReadable(ctx, r.name)
	if err != nil {
		return nil, err
	}
	now.keyspace = named
	if r.follow {
		now.switchedAt, now.switchSeenAt, now.switchedFrom = named.SwitchedAt, named.SwitchSeenAt, named.SwitchedFrom
		now.keyspace, err = store.Follow(ctx, named, r.cluster.OpenReadable)
	} else {
		err = named.CheckNotRetired()
	}
	if err == nil && !now.isSameSwitch(last) {
		err = now.awaitCaughtUp(ctx, r.cluster, r.name)
	}
	if err != nil {
		return nil, err
	}
	// A slow look must not undo a later one.
	for !r.last.CompareAndSwap(last, now) {
		last = r.last.Load()
		if last.at.After(now.at) {
			return last, nil
		}
	}
	return now, nil
}
