package lifecycle

import (
	"cmp"
	"context"
	"errors"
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

// maxBehind is how far behind the topic a switch can leave its readers.
const maxBehind = 5 * time.Second

// SwitchOptions may be left empty.
type SwitchOptions struct {
	// Force switches although target shows vessels that the old tables do not.
	Force    bool
	Progress func(done, total int64)
	// Unchecked is told why the old tables could not be compared with target's.
	Unchecked func(cause error)
}

// Switch moves to target every reader of the tables that home's readers use,
// once a live projector has taken target past an end that the topic had a moment ago.
// It returns the keyspaces whose readers moved.
func Switch(ctx context.Context, cluster store.Cluster, home, target *store.Keyspace, log topic.Log, o SwitchOptions) ([]string, error) {
	if err := cmp.Or(target.CheckComplete(), target.Catalog.CheckWriteFormat(ctx), target.Catalog.CheckSchema(ctx)); err != nil {
		return nil, err
	}
	// After a long wait, the old tables may show hides that the target has yet to reach.
	var current time.Time
	catchUp := func() error {
		for time.Since(current) > maxBehind {
			current = time.Now()
			if err := awaitProjector(ctx, target, log, o.Progress); err != nil {
				return err
			}
		}
		return nil
	}
	if err := catchUp(); err != nil {
		return nil, err
	}
	if !o.Force {
		err := checkNothingExposed(ctx, cluster, home, target, func() error {
			current = time.Time{}
			return catchUp()
		})
		// A switch is also the way out of a keyspace that is gone, or has lost tables.
		lost := errors.Is(err, store.ErrNoKeyspace) || errors.Is(err, store.ErrRejected)
		if err != nil && !lost {
			return nil, fmt.Errorf("not switched: %w", err)
		}
		if lost && o.Unchecked != nil {
			o.Unchecked(err)
		}
	}
	if err := catchUp(); err != nil {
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
			target.Topic = log.Name() // its first projector may have claimed it only now
			return target.CheckUnchanged(ctx)
		case !alive && time.Since(began) > startingFor:
			return fmt.Errorf(`no live projector keeps keyspace %q up to date, so its readers would fall behind; start "projector run" on it first`, target.Name)
		}
		if progress != nil {
			progress(max(0, total-left), total)
		}
		if err := fault.Sleep(ctx, 100*time.Millisecond); err != nil {
			return fmt.Errorf("not switched, as keyspace %q is %d offsets behind or has no live projector: %w", target.Name, left, err)
		}
	}
}
