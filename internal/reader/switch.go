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
// A reader does not use the new one until it has all that the old one had. And
// nobody confirms an event in the new one while others may read an old one that lacks it.

const pollEvery = 20 * time.Millisecond

// isJustSwitched reports whether other processes may still read the old keyspace.
func (o *opened) isJustSwitched() bool {
	return o.keyspace.Now().Sub(o.switchedAt).Abs() < store.FollowWithin
}

// awaitSafeStart is the first rule for a process that has just started. It cannot
// know which keyspace the others have left, so at first it goes by time alone.
func (o *opened) awaitSafeStart(ctx context.Context, named *store.Keyspace) error {
	err := poll(ctx, func() (bool, error) {
		if !o.isJustSwitched() {
			return true, nil
		}
		checkpoints, err := loadCheckpoints(ctx, o.keyspace)
		return o.isCurrentSinceSwitch(checkpoints), err
	})
	if err != nil || named == o.keyspace {
		return err
	}
	return o.awaitPassed(ctx, named)
}

// awaitPassed is the first rule. It fails rather than hold a read up for long.
func (o *opened) awaitPassed(ctx context.Context, old *store.Keyspace) error {
	// The old one may have got its topic since this process last looked.
	if o.keyspace.Topic == "" || old.CheckTopic(o.keyspace.Topic) != nil {
		return nil // offsets of two topics cannot be compared; the switch has compared the vessels
	}
	var goal map[int]store.Checkpoint
	began := time.Now()
	return poll(ctx, func() (bool, error) {
		checkpoints, err := loadCheckpoints(ctx, o.keyspace)
		if err != nil || o.isCurrentSinceSwitch(checkpoints) {
			return true, err
		}
		// It is read once, as the old projectors may run on.
		if goal == nil {
			goal, err = old.Checkpoints.Load(ctx, o.keyspace.Topic)
		}
		switch {
		case errors.Is(err, store.ErrNoKeyspace), errors.Is(err, store.ErrRejected):
			return true, nil // it was dropped
		case err != nil, hasPassed(checkpoints, goal):
			return true, err
		case time.Since(began) > store.FollowWithin:
			return false, fmt.Errorf(`readers were switched to keyspace %q, which is behind %q and may show vessels that were hidden; `+
				`start "projector run" on it, or "projector switch" back`, o.keyspace.Name, old.Name)
		}
		return false, nil
	})
}

// isCurrentSinceSwitch reports whether the keyspace has all that was published before the switch.
func (o *opened) isCurrentSinceSwitch(checkpoints map[int]store.Checkpoint) bool {
	return !o.switchedAt.IsZero() && currentAt(checkpoints, o.keyspace.Now()).After(o.switchedAt)
}

// awaitOtherReaders is the second rule.
func (o *opened) awaitOtherReaders(ctx context.Context) error {
	if !o.isJustSwitched() {
		return nil
	}
	goal, err := loadCheckpoints(ctx, o.keyspace)
	if err != nil {
		return err
	}
	return poll(ctx, func() (bool, error) {
		if o.previous != nil && o.previous.Topic == o.keyspace.Topic {
			// If the old keyspace cannot be read, the time will still run out.
			checkpoints, err := loadCheckpoints(ctx, o.previous)
			if err == nil && hasPassed(checkpoints, goal) {
				return true, nil
			}
		}
		return !o.isJustSwitched(), nil
	})
}

func hasPassed(checkpoints, goal map[int]store.Checkpoint) bool {
	for partition, c := range goal {
		if checkpoints[partition].Next < c.Next {
			return false
		}
	}
	return true
}

func poll(ctx context.Context, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := fault.Sleep(ctx, pollEvery); err != nil {
			return fmt.Errorf("waiting for a switch of keyspaces: %w", err)
		}
	}
}
