package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/vesselprojector/vessel-projector/cassandra"
	"github.com/vesselprojector/vessel-projector/internal/fault"
)

// checkpointGap keeps a stream of small rounds from storing one each.
const checkpointGap = 50 * time.Millisecond

// errMoved means that a replay, another owner or a restore changed a checkpoint.
var errMoved = errors.New("a checkpoint was moved")

// checkpointer stores how far finished rounds have reached, while the next
// round is already being written.
type checkpointer struct {
	keyspace *cassandra.Keyspace
	wake     chan struct{}

	mu      sync.Mutex
	stored  map[int]int64 // what this owner last read or stored
	reached map[int]reach // of the partitions that have passed their guards
}

func newCheckpointer(k *cassandra.Keyspace) *checkpointer {
	return &checkpointer{keyspace: k, wake: make(chan struct{}, 1), stored: map[int]int64{}, reached: map[int]reach{}}
}

// own starts a partition's heartbeat, from the checkpoint that it resumed at.
func (c *checkpointer) own(partition int, from cassandra.Checkpoint) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stored[partition], c.reached[partition] = from.Next, reach{Position: position(from)}
	c.poke()
}

// finish takes the positions of a round that has been written.
func (c *checkpointer) finish(r *round) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for partition, now := range r.reached {
		if was := c.reached[partition]; now.Next != was.Next || was.currentAt.IsZero() && !now.currentAt.IsZero() {
			c.poke()
		}
		c.reached[partition] = now
	}
}

func (c *checkpointer) poke() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *checkpointer) offsets() map[int]int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.stored)
}

// run stores checkpoints as they move and at each heartbeat, and calls stored after each.
func (c *checkpointer) run(ctx context.Context, stored func()) error {
	heartbeat := time.NewTicker(cassandra.Heartbeat)
	defer heartbeat.Stop()
	for {
		beat := false
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-heartbeat.C:
			beat = true
		case <-c.wake:
		}
		if err := c.store(ctx, beat); err != nil {
			return err
		}
		stored()
		if err := fault.Sleep(ctx, checkpointGap); err != nil {
			return err
		}
	}
}

func (c *checkpointer) store(ctx context.Context, beat bool) error {
	c.mu.Lock()
	reached, expected := maps.Clone(c.reached), maps.Clone(c.stored)
	c.mu.Unlock()

	found, err := c.keyspace.Checkpoints(ctx, c.keyspace.Topic)
	if err != nil {
		return err
	}
	var changed []cassandra.Checkpoint
	now, blank := c.keyspace.Now(), false
	for partition, to := range reached {
		cp := found[partition]
		if cp.Next != expected[partition] {
			return fmt.Errorf("%w: partition %d is at offset %d, not %d", errMoved, partition, cp.Next, expected[partition])
		}
		if !beat && cp.Next == to.Next && now.Sub(cp.SeenAt).Abs() < cassandra.Heartbeat && now.Sub(cp.CurrentAt) < cassandra.Heartbeat {
			continue
		}
		blank = blank || cp.Next == 0
		cp.Partition, cp.Next, cp.Fingerprint, cp.SeenAt = partition, to.Next, to.Fingerprint, now
		if at := c.keyspace.Now().Add(-time.Since(to.currentAt)); !to.currentAt.IsZero() && at.After(cp.CurrentAt) {
			cp.CurrentAt = at
		}
		changed = append(changed, cp)
	}
	// Offset 0 looks the same in a keyspace that was dropped and made again.
	if beat || blank {
		if err := c.keyspace.Unchanged(ctx); err != nil {
			return err
		}
	}
	if err := c.keyspace.StoreCheckpoints(ctx, changed); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, cp := range changed {
		c.stored[cp.Partition] = cp.Next
	}
	return nil
}
