package operate

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/vesselprojector/vessel-projector/cassandra"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/kafka"
)

// startingFor is how long a projector that was just started may take to show.
const startingFor = 8 * time.Second

// Switch points the readers of home at target, once a live projector has taken
// target past the end that the topic has now. It calls progress while it waits.
func Switch(ctx context.Context, home, target *cassandra.Keyspace, client *kafka.Client, progress func(done, total int64)) error {
	if err := target.Whole(); err != nil {
		return err
	}
	notSwitched := func(err error) error {
		return fmt.Errorf("not switched to keyspace %q: %w", target.Name, cmp.Or(context.Cause(ctx), err))
	}
	began := time.Now()
	goals, err := Partitions(ctx, target, client)
	if err != nil {
		return notSwitched(err)
	}
	for {
		checkpoints, err := target.Checkpoints(ctx, client.Topic)
		if err != nil {
			return notSwitched(err)
		}
		var left, total int64
		// A heartbeat must be seen to arrive: a fresh one may be a dead projector's last.
		beating, alive := true, true
		for _, goal := range goals {
			cp := checkpoints[goal.Partition]
			left, total = left+max(0, goal.End-cp.Next), total+goal.Lag()
			beating, alive = beating && cp.SeenAt.After(goal.SeenAt), alive && cp.Alive(time.Now())
		}
		switch {
		case beating && left == 0:
			if err := target.Unchanged(ctx); err != nil {
				return err
			}
			return home.PointReaders(ctx, target)
		case !alive && time.Since(began) > startingFor:
			return fmt.Errorf(`no live projector keeps keyspace %q up to date, so its readers would fall behind; `+
				`start "projector run --keyspace %[1]s" first`, target.Name)
		}
		progress(max(0, total-left), total)
		if err := fault.Sleep(ctx, 100*time.Millisecond); err != nil {
			return fmt.Errorf("not switched, as keyspace %q is %d offsets behind or has no live projector: %w", target.Name, left, err)
		}
	}
}
