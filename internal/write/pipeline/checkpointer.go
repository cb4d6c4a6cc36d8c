package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/vesselprojector/vessel-projector/internal/store"
)

// checkpointGap is the least pause between stores, so that small rounds do not each store a checkpoint.
const checkpointGap = 50 * time.Millisecond

// errMoved means that a replay, another owner or a restore changed a checkpoint.
var errMoved = errors.New("a checkpoint was moved")

// checkpointer stores how far finished rounds have reached, while the next
// round is already being written.
type checkpointer struct {
	keyspace *store.Keyspace
	stored   map[int]int64 // what this owner last read or stored
	reached  map[int]reach
	entries  []store.Entry // of the change log, from stored to reached
}

// written is what the rounds have done since the checkpointer last heard.
type written struct {
	reached map[int]reach
	entries []store.Entry
}

// checkpoint runs c until ctx ends. Each round is added to any that
// wait in finished, so a slow checkpoint never holds up a round.
func (r *runner) checkpoint(ctx context.Context, c *checkpointer, finished <-chan written) error {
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
			case w := <-finished:
				if c.advance(w) {
					due = time.After(time.Until(rested))
				}
			}
		}
	}
}

// advance reports whether the progress is worth storing before the next heartbeat.
func (c *checkpointer) advance(w written) (news bool) {
	for partition, now := range w.reached {
		was := c.reached[partition]
		news = news || now.Next != was.Next || was.currentAt.IsZero() && !now.currentAt.IsZero()
	}
	advance(c.reached, w.reached)
	c.entries = append(c.entries, w.entries...)
	return news
}

func (c *checkpointer) store(ctx context.Context, beat bool) error {
	k := c.keyspace
	// An entry must be there before the checkpoint that it leads to.
	var logging errgroup.Group
	c.entries = joinEntries(c.entries)
	logging.Go(func() error { return k.Changes.Append(ctx, c.entries) })
	found, err := k.Checkpoints.Load(ctx, k.Topic)
	if err := cmp.Or(err, logging.Wait()); err != nil {
		return err
	}
	c.entries = nil
	changed, now, blank := map[int]store.Checkpoint{}, k.Now(), false
	for partition, to := range c.reached {
		was := found[partition]
		if was.Next != c.stored[partition] || was.Stamp == 0 {
			return fmt.Errorf("%w: partition %d is at offset %d, not %d", errMoved, partition, was.Next, c.stored[partition])
		}
		next := store.Checkpoint{
			Position: to.Position, SeenAt: now, CurrentAt: was.Current(now),
			Recorded: max(was.Recorded, to.recorded), Stamp: was.StampFor(to.Next),
		}
		// An earlier release kept no timestamp. Its records are older than this moment.
		if was.Next > 0 && was.Recorded == 0 {
			next.Recorded = max(next.Recorded, now.UnixMilli())
		}
		if !beat && was.Next == to.Next && now.Sub(next.CurrentAt) < store.Heartbeat {
			continue
		}
		if at := clusterTime(k, to.currentAt); at.After(next.CurrentAt) {
			next.CurrentAt = at
		}
		changed[partition] = next
		blank = blank || was.Next == 0
	}
	// Checkpoints at offset 0 cannot show that the keyspace was dropped and made again, so check its id.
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
