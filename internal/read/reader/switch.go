package reader

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

// For a few seconds after a switch, some readers use the old keyspace and some
// the new, and either may be ahead. Two rules keep a confirmed event in sight.
// A reader does not use the new keyspace until it has all that was confirmed
// before the switch. And nobody confirms an event in the new keyspace while
// others may still read an old one that lacks it.

const pollEvery = 20 * time.Millisecond

// clockSlack allows for the error in each process's reading of the cluster's clock.
const clockSlack = time.Second

// isSameSwitch reports whether no switch has happened between two looks.
func (o *opened) isSameSwitch(last *opened) bool {
	return last != nil && last.switchedAt.Equal(o.switchedAt) && last.keyspace.ID == o.keyspace.ID
}

// awaitCaughtUp waits until the keyspace has all that was confirmed before the switch. It fails rather than delay a
// read for long.
func (o *opened) awaitCaughtUp(ctx context.Context, cluster Cluster, named string) error {
	if o.switchedAt.IsZero() {
		return nil
	}
	if now := o.keyspace.Now(); now.Before(o.switchSeenAt) {
		o.switchSeenAt = now // this reader has just seen it
	}
	var goal map[int]store.Checkpoint
	began := time.Now()
	return fault.Poll(ctx, "a switch of keyspaces", pollEvery, func() (bool, error) {
		checkpoints, err := loadCheckpoints(ctx, o.keyspace)
		if err != nil || o.isCurrentSinceSwitch(checkpoints) {
			return true, err
		}
		// A switch stores where it came from a moment after it has moved the pointer.
		if o.switchedFrom == "" {
			if now, err := cluster.OpenReadable(ctx, named); err == nil && now.SwitchedAt.Equal(o.switchedAt) {
				o.switchedFrom = now.SwitchedFrom
			}
		}
		// The goal is read once, because the old projectors may run on.
		if goal == nil {
			goal, err = o.oldCheckpoints(ctx, cluster)
		}
		switch {
		case err != nil, goal != nil && store.Behind(checkpoints, goal) == 0:
			return true, err
		case time.Since(began) > store.FollowWithin:
			return false, fmt.Errorf(`readers were switched to keyspace %q, which is behind %s and may show vessels `+
				`that were hidden; start "projector run" on it, or "projector switch" back`, o.keyspace.Name, o.oldName())
		}
		return false, nil
	})
}

func (o *opened) oldName() string {
	if o.switchedFrom == "" {
		return "the keyspace that they left"
	}
	return fmt.Sprintf("%q", o.switchedFrom)
}

// isCurrentSinceSwitch reports whether the keyspace has all that was published before the switch could be seen.
// Until then, events were confirmed in the old keyspace.
func (o *opened) isCurrentSinceSwitch(checkpoints map[int]store.Checkpoint) bool {
	return currentAt(checkpoints, o.keyspace.Now()).After(o.switchSeenAt.Add(clockSlack))
}

// oldCheckpoints returns the checkpoints of the keyspace that readers left, or nil if that keyspace is unknown or
// gone. If it projected another topic, the map is empty, because offsets of two topics cannot be compared. The switch
// has then compared the vessels instead.
func (o *opened) oldCheckpoints(ctx context.Context, cluster Cluster) (map[int]store.Checkpoint, error) {
	if o.switchedFrom == "" {
		return nil, nil
	}
	old, err := cluster.OpenReadable(ctx, o.switchedFrom)
	switch {
	case errors.Is(err, store.ErrNoKeyspace):
		return nil, nil
	case err != nil:
		return nil, err
	case o.keyspace.Topic != "" && old.Topic != o.keyspace.Topic:
		return map[int]store.Checkpoint{}, nil
	}
	return loadCheckpoints(ctx, old)
}

// awaitOtherReaders waits until the old keyspace has caught up with the new keyspace, or no process can still be
// reading the old keyspace.
func (o *opened) awaitOtherReaders(ctx context.Context, cluster Cluster) error {
	allHaveMoved := func() bool {
		now := o.keyspace.Now()
		clockWentBack := o.switchedAt.Sub(now) >= store.FollowWithin
		return now.Sub(o.switchSeenAt) >= store.FollowWithin || clockWentBack
	}
	if allHaveMoved() {
		return nil
	}
	goal, err := loadCheckpoints(ctx, o.keyspace)
	if err != nil {
		return err
	}
	return fault.Poll(ctx, "a switch of keyspaces", pollEvery, func() (bool, error) {
		// If the old keyspace cannot be read, the time will still run out.
		old, _ := o.oldCheckpoints(ctx, cluster)
		return old != nil && store.Behind(old, goal) == 0 || allHaveMoved(), nil
	})
}
