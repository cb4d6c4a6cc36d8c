package operate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// startingFor is how long a projector that was just started may take to show.
const startingFor = 8 * time.Second

// maxBehind is how far behind the topic a switch can leave its readers.
const maxBehind = 5 * time.Second

// Switch moves to target every reader of the tables that home's readers use,
// once a live projector has taken target past an end that the topic had a moment ago.
// It calls progress while it waits, and returns the keyspaces whose readers moved.
func Switch(ctx context.Context, cluster store.Cluster, home, target *store.Keyspace, log topic.Log, progress func(done, total int64)) ([]string, error) {
	if err := cmp.Or(target.CheckComplete(), target.Catalog.CheckWriteFormat(ctx), target.Catalog.CheckSchema(ctx)); err != nil {
		return nil, err
	}
	// After a long wait, the old tables may show hides that the target has yet to reach.
	for fresh := false; !fresh; {
		began := time.Now()
		if err := awaitProjector(ctx, target, log, progress); err != nil {
			return nil, err
		}
		fresh = time.Since(began) < maxBehind
	}
	pointers, err := cluster.Pointers(ctx)
	if err != nil {
		return nil, fmt.Errorf("not switched: %w", err)
	}
	old, err := home.Follow(ctx, cluster)
	if err == nil {
		err = checkNothingRefused(ctx, old, target)
	}
	// A switch is also the way out of a keyspace that is gone, or has lost tables.
	if err != nil && !errors.Is(err, store.ErrNoKeyspace) && !errors.Is(err, store.ErrRejected) {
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

// ErrRefusedAnew means that a switch would undo a hide or a deletion.
var ErrRefusedAnew = errors.New("that may be a hide or a deletion")

// checkNothingRefused finds a record that old has applied, and target could not read.
func checkNothingRefused(ctx context.Context, old, target *store.Keyspace) error {
	if old.Topic != target.Topic || old.Name == target.Name {
		return nil
	}
	open, err := Refusals(ctx, target, Filter{})
	if err != nil {
		return err
	}
	doubtful, err := StillShowing(ctx, target, open)
	if err != nil {
		return err
	}
	doubtful = append(doubtful, slices.DeleteFunc(open, func(r Refusal) bool { return r.Subject != uuid.Nil || !r.mayHide && !r.mayDelete })...)
	if len(doubtful) == 0 {
		return nil
	}
	checkpoints, err := old.Checkpoints.Load(ctx, old.Topic)
	if err != nil {
		return err
	}
	doubtful = slices.DeleteFunc(doubtful, func(r Refusal) bool { return r.Era != 0 || r.Offset >= checkpoints[r.Partition].Next })
	both, err := old.DeadLetters.Get(ctx, RecordIDs(doubtful))
	if err != nil {
		return err
	}
	slices.SortFunc(both, store.DeadLetter.Compare)
	for _, r := range doubtful {
		if _, found := slices.BinarySearchFunc(both, r.DeadLetter, store.DeadLetter.Compare); !found {
			return fmt.Errorf("keyspace %q has refused offset %d of partition %d (%s), which %q did not, and %w",
				target.Name, r.Offset, r.Partition, r.Reason, old.Name, ErrRefusedAnew)
		}
	}
	return nil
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
		progress(max(0, total-left), total)
		if err := fault.Sleep(ctx, 100*time.Millisecond); err != nil {
			return fmt.Errorf("not switched, as keyspace %q is %d offsets behind or has no live projector: %w", target.Name, left, err)
		}
	}
}
