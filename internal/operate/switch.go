package operate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// startingFor is how long a projector that was just started may take to show.
const startingFor = 8 * time.Second

// Switch moves to target every reader of the tables that home's readers use,
// once a live projector has taken target past the end that the topic has now.
// It calls progress while it waits, and returns the keyspaces whose readers moved.
func Switch(ctx context.Context, cluster store.Cluster, home, target *store.Keyspace, log topic.Log, progress func(done, total int64)) ([]string, error) {
	if err := cmp.Or(target.CheckComplete(), target.Catalog.CheckSchema(ctx)); err != nil {
		return nil, err
	}
	if err := awaitProjector(ctx, target, log, progress); err != nil {
		return nil, err
	}
	pointers, err := cluster.Pointers(ctx)
	if err != nil {
		return nil, fmt.Errorf("not switched: %w", err)
	}
	// Readers follow one hop, so each name that leads to the old tables is pointed anew.
	var moved []string
	for _, name := range slices.Sorted(maps.Keys(pointers)) {
		if name != home.Name && pointers[name] != target.Name && (leadsTo(pointers, name, home.Name) || leadsTo(pointers, name, pointers[home.Name])) {
			moved = append(moved, name)
		}
	}
	// Home goes last, so that after a failure the same command finds the others.
	moved = append(moved, home.Name)
	for _, name := range moved {
		if err := cluster.PointReaders(ctx, name, target.Name); err != nil {
			return nil, fmt.Errorf("the readers of keyspace %q are not switched, though others may be; run this again: %w", name, err)
		}
	}
	return moved, nil
}

// leadsTo follows every hop, as a switch that was stopped can leave a chain.
func leadsTo(pointers map[string]string, name, end string) bool {
	for range pointers {
		name = pointers[name]
		if name == end {
			return true
		}
	}
	return false
}

func awaitProjector(ctx context.Context, target *store.Keyspace, log topic.Log, progress func(done, total int64)) error {
	notSwitched := func(err error) error {
		return fmt.Errorf("not switched to keyspace %q: %w", target.Name, cmp.Or(context.Cause(ctx), err))
	}
	began := time.Now()
	goals, err := Partitions(ctx, target, log)
	if err != nil {
		return notSwitched(err)
	}
	for {
		checkpoints, err := target.Checkpoints.Load(ctx, log.Name())
		if err != nil {
			return notSwitched(err)
		}
		var left, total int64
		// A heartbeat must be seen to arrive: a fresh one may be a dead projector's last.
		beating, alive := true, true
		for _, goal := range goals {
			cp := checkpoints[goal.Partition]
			left, total = left+max(0, goal.End-cp.Next), total+goal.Lag()
			beating, alive = beating && !cp.SeenAt.Equal(goal.SeenAt), alive && cp.Alive(target.Now())
		}
		switch {
		case beating && left == 0:
			return target.CheckUnchanged(ctx)
		case !alive && time.Since(began) > startingFor:
			return fmt.Errorf(`no live projector keeps keyspace %q up to date, so its readers would fall behind; start "projector run" on it first`, target.Name)
		}
		progress(max(0, total-left), total)
		if err := fault.Sleep(ctx, 100*time.Millisecond); err != nil {
			return fmt.Errorf("not switched, as keyspace %q is %d offsets behind or has no live projector: %w", target.Name, left, err)
		}
	}
}
