package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/store"
)

// checkpointGap keeps a stream of small rounds from storing one each.
const checkpointGap = 50 * time.Millisecond

// errMoved means that a replay, another owner or a restore changed a checkpoint.
var errMoved = errors.New("a checkpoint was moved")

// checkpointer stores how far finished rounds have reached, while the next
// round is already being written.
type checkpointer struct {
	keyspace *store.Keyspace
	stored   map[int]int64 // what this owner last read or stored
	reached  map[int]progress
}

// checkpoint runs c until ctx ends. The latest progress replaces any that
// waits in finished, so a slow checkpoint never holds up a round.
func (r *runner) checkpoint(ctx context.Context, c *checkpointer, finished <-chan map[int]progress) error {
	heartbeat := time.NewTicker(store.Heartbeat)
	defer heartbeat.Stop()
	var due <-chan time.Time
	for beat := true; ; {
		r.Metrics.Health.Waiting(storing, nil)
		if err := c.store(ctx, beat); err != nil {
			return err
		}
		r.Metrics.Health.Moving(storing)
		offsets := maps.Clone(c.stored)
		r.owned.Store(&owned{c.keyspace, offsets})
		if beat {
			r.assignment.Commit(offsets)
		}
		rested := time.Now().Add(checkpointGap)
		for waiting := true; waiting; {
			select {
			case <-ctx.Done():
				return context.Cause(ctx)
			case <-heartbeat.C:
				beat, waiting = true, false
			case <-due:
				beat, waiting = false, false
			case reached := <-finished:
				if c.advance(reached) {
					due = time.After(time.Until(rested))
				}
			}
		}
	}
}

// advance reports whether the progress is worth storing before the next heartbeat.
func (c *checkpointer) advance(reached map[int]progress) (news bool) {
	for partition, now := range reached {
		was := c.reached[partition]
		news = news || now.Next != was.Next || was.currentAt.IsZero() && !now.currentAt.IsZero()
		c.reached[partition] = now
	}
	return news
}

func (c *checkpointer) store(ctx context.Context, beat bool) error {
	k := c.keyspace
	found, err := k.Checkpoints.Load(ctx, k.Topic)
	if err != nil {
		return err
	}
	changed, now, blank := map[int]store.Checkpoint{}, k.Now(), false
	for partition, to := range c.reached {
		was := found[partition]
		if was.Next != c.stored[partition] {
			return fmt.Errorf("%w: partition %d is at offset %d, not %d", errMoved, partition, was.Next, c.stored[partition])
		}
		// Stamped above what was read, whoever's clock wrote that.
		next := store.Checkpoint{Position: to.Position, SeenAt: now, CurrentAt: was.Current(now), Stamp: max(now.UnixMicro(), was.Stamp+1)}
		if !beat && was.Next == to.Next && now.Sub(next.CurrentAt) < store.Heartbeat {
			continue
		}
		if at := clusterTime(k, to.currentAt); at.After(next.CurrentAt) {
			next.CurrentAt = at
		}
		changed[partition] = next
		blank = blank || was.Next == 0
	}
	// Offset 0 looks the same in a keyspace that was dropped and made again.
	if beat || blank {
		if err := k.CheckUnchanged(ctx); err != nil {
			return err
		}
	}
	if err := k.Checkpoints.Store(ctx, k.Topic, changed); err != nil {
		return err
	}
	for partition, cp := range changed {
		c.stored[partition] = cp.Next
	}
	return nil
}

// clusterTime converts a moment of this process's clock.
func clusterTime(k *store.Keyspace, local time.Time) time.Time {
	if local.IsZero() {
		return local
	}
	return k.Now().Add(-time.Since(local))
}
