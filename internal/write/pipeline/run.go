package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// runRoundBytes is about 50,000 vessels. It bounds memory, and the work that an
// abandoned round wastes.
const runRoundBytes = 20 << 20

// runner is a projector.
type runner struct {
	*pipeline
	group string

	// The member outlives an outage of Cassandra, and keeps its partitions.
	member     topic.Member
	keyspaceID uuid.UUID // of the keyspace that the member joined for
	assignment *topic.Assignment
	sawTopic   bool
	checkedID  uuid.UUID // of the keyspace whose checkpoints were all checked
	metGap     bool      // in the last attempt

	owned   atomic.Pointer[owned]
	refused atomic.Bool // there are dead letters that the monitor has not counted
}

// Run projects this member's share of the topic until ctx ends, and then
// returns nil. It waits out every outage, and returns an error only for what
// needs an operator. An empty group takes the keyspace's name and id.
func Run(ctx context.Context, config Config, group string) error {
	r := &runner{pipeline: newPipeline(config), group: group}
	var monitor sync.WaitGroup
	defer monitor.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer r.leave()
	monitor.Go(func() { r.monitor(ctx) })

	r.Metrics.Health.Waiting(joining, nil)
	err := r.retry(ctx, func(ctx context.Context) error {
		err := errRevoked
		for errors.Is(err, errRevoked) {
			err = r.project(ctx)
		}
		if !errors.Is(err, errMoved) {
			r.Metrics.Health.Waiting(writing, err)
		}
		// A keyspace or topic that is missing at the start is an error. If it vanishes later, the projector waits.
		if r.keyspaceID == uuid.Nil {
			err = permanentIf(err, store.ErrNoKeyspace)
		}
		if !r.sawTopic {
			err = permanentIf(err, topic.ErrNotFound)
		}
		return err
	})
	if ctx.Err() != nil {
		return nil
	}
	return err
}

var errRevoked = errors.New("the group is rebalancing")

// project works on one assignment from its stored checkpoints, until that is
// revoked or something fails.
func (r *runner) project(ctx context.Context) error {
	k, err := r.open(ctx, r.Keyspace)
	if err != nil {
		return err
	}
	if k.ID != r.keyspaceID {
		r.leave()
		r.keyspaceID = k.ID
		if k.Readers != "" {
			r.Log.Warn("the keyspace's readers were switched to another, which needs its own projectors",
				"keyspace", k.Name, "readers_keyspace", k.Readers)
		}
	}
	if err := cmp.Or(k.CheckNotRetired(), k.CheckTopic(r.Topic.Name()), k.Catalog.CheckSchema(ctx)); err != nil {
		return err
	}
	if r.assignment == nil {
		if err := r.join(ctx, k); err != nil {
			return err
		}
	}

	owning, release := context.WithCancelCause(ctx)
	defer release(nil)
	revoked := r.assignment.Revoked
	go func() {
		select {
		case <-revoked:
			release(errRevoked)
		case <-owning.Done():
		}
	}()
	err = r.own(owning, k)
	r.metGap = r.metGap || errors.Is(err, topic.ErrGap)
	if !errors.Is(context.Cause(owning), errRevoked) {
		return err
	}
	r.assignment = nil
	r.abandoned.Store(0) // a rebalance is no sign of trouble
	r.owned.Store(nil)
	r.Metrics.Health.Reset(joining)
	return errRevoked
}

func (r *runner) join(ctx context.Context, k *store.Keyspace) (err error) {
	// The id in the group's name keeps apart keyspaces of the same name on different clusters.
	// The write format keeps this projector apart from projectors that an upgrade has shut out.
	group := cmp.Or(r.group, fmt.Sprintf("vessel-projector-%s-%s-%d", k.Name, k.ID, store.WriteFormat))
	if r.member == nil {
		if err := r.checkSettings(ctx); err != nil {
			return err
		}
		r.sawTopic = true
		if r.member, err = r.Topic.Join(ctx, group); err != nil {
			return err
		}
	}
	assignment, err := r.member.Next(ctx)
	if err != nil {
		r.leave()
		return err
	}
	r.assignment = &assignment
	r.Metrics.Health.Moving(joining)
	r.Log.Info("projecting", "topic", r.Topic.Name(), "keyspace", k.Name, "group", group, "partitions", assignment.Partitions)
	return nil
}

func (r *runner) leave() {
	if r.member != nil {
		r.member.Close()
	}
	r.member, r.assignment = nil, nil
	r.owned.Store(nil)
}

// own starts the stages on the assigned partitions.
func (r *runner) own(ctx context.Context, k *store.Keyspace) error {
	if err := k.Claim(ctx, r.Topic.Name()); err != nil {
		return err
	}
	checkpoints, err := k.Checkpoints.Load(ctx, k.Topic)
	if err != nil {
		return err
	}
	if err := r.checkOthers(ctx, k, checkpoints); err != nil {
		return err
	}
	count, err := r.Topic.Partitions(ctx)
	if err != nil {
		return err
	}
	positions, err := r.startPositions(ctx, checkpoints, count)
	if err != nil {
		return err
	}
	reader, err := r.Topic.Read(ctx, positions)
	if err != nil {
		return err
	}
	defer reader.Close()
	r.checkedID, r.metGap = k.ID, false
	r.Metrics.Health.Started()
	if len(positions) == 0 {
		r.Metrics.Health.Moving(writing)
	}

	collector := &collector{limit: runRoundBytes, partitions: map[int]*partition{}}
	checkpointer := &checkpointer{keyspace: k, stored: map[int]int64{}, reached: map[int]reach{}}
	maker := &entryMaker{logged: map[int]int64{}, carried: map[int][]store.Change{}}
	for id := range positions {
		maker.logged[id] = checkpoints[id].Next
		collector.partitions[id] = new(partition)
		checkpointer.stored[id] = checkpoints[id].Next
		checkpointer.reached[id] = reach{Position: checkpoints[id].Position}
	}
	batches, rounds, finished := make(chan batch, 8), make(chan *round), make(chan written, 1)
	stages, working := errgroup.WithContext(ctx)
	stages.Go(func() error { return r.read(working, reader, batches) })
	stages.Go(func() error { return collector.run(working, batches, rounds) })
	stages.Go(func() error { return r.writeRounds(working, k, maker, rounds, finished) })
	stages.Go(func() error {
		if err := k.Checkpoints.Reserve(working, k.Topic, unseen(checkpoints, count)); err != nil {
			return err
		}
		return r.checkpoint(working, checkpointer, finished)
	})
	stages.Go(func() error { return r.watchGuards(working, k) })
	err = stages.Wait()

	if ctx.Err() != nil {
		// Checkpoint the finished rounds, so that the next owner need not repeat them.
		close(finished)
		checkpointer.advance(<-finished)
		parting, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		if err := checkpointer.store(parting, false); err != nil {
			r.Log.Debug("the last checkpoints were not stored", "cause", err)
		}
	}
	return err
}

// checkOthers checks, once for each keyspace, that the other members' checkpoints belong to this
// topic. This member's own checkpoints may all be at offset 0, which fits any topic.
func (r *runner) checkOthers(ctx context.Context, k *store.Keyspace, checkpoints map[int]store.Checkpoint) error {
	others := store.Positions(checkpoints)
	for _, id := range r.assignment.Partitions {
		delete(others, id)
	}
	if r.checkedID == k.ID || len(others) == 0 {
		return nil
	}
	// Unlike Check, Read does not wait for a partition with no leader.
	reader, err := r.Topic.Read(ctx, others)
	if err == nil {
		reader.Close()
	}
	return err
}

// startPositions returns the position to read each assigned partition from. It asks for the log
// starts only after a reader has met a gap, because that reader has checked the checkpoints.
func (r *runner) startPositions(
	ctx context.Context, checkpoints map[int]store.Checkpoint, count int,
) (_ map[int]topic.Position, err error) {
	var bounds map[int]topic.Bounds
	if r.metGap {
		bounds, err = r.Topic.AvailableBounds(ctx)
		if err != nil {
			return nil, err
		}
	}
	positions := map[int]topic.Position{}
	for _, id := range r.assignment.Partitions {
		if id >= count {
			return nil, fmt.Errorf("partition %d of topic %q is not served yet", id, r.Topic.Name())
		}
		positions[id], err = r.resume(id, checkpoints[id].Position, checkpoints[id].Next, bounds[id].Start)
		if err != nil {
			return nil, err
		}
	}
	return positions, nil
}

// unseen returns the partitions below count that have no checkpoint.
func unseen(checkpoints map[int]store.Checkpoint, count int) (partitions []int) {
	for id := range count {
		if checkpoints[id].Stamp == 0 {
			partitions = append(partitions, id)
		}
	}
	return partitions
}

func (r *runner) read(ctx context.Context, reader topic.Reader, batches chan<- batch) error {
	stalled := map[int]string{} // activities, by partition
	defer func() {
		for _, activity := range stalled {
			r.Metrics.Health.Moving(activity)
		}
	}()
	for {
		fetches, err := reader.Poll(ctx)
		if err != nil {
			return err
		}
		for _, f := range fetches {
			r.observeFetch(f, stalled)
		}
		if err := r.judgeAll(ctx, fetches, batches); err != nil {
			return err
		}
	}
}
