package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/vesselprojector/vessel-projector/cassandra"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/kafka"
	"github.com/vesselprojector/vessel-projector/projection"
)

const (
	// runRoundBytes is about 60,000 vessels. It bounds memory, and the work
	// that an abandoned round wastes.
	runRoundBytes = 20 << 20
	maxWait       = 5 * time.Second
	// maxRejections in a row outlast a schema change that is still spreading.
	maxRejections = 7
	policyEvery   = 10 * time.Second
)

// runner is a projector.
type runner struct {
	*pipeline
	connect cassandra.Config
	group   string

	cluster *cassandra.Cluster
	// What is missing at the start is a mistake. What goes missing later is
	// being made again.
	sawKeyspace, sawTopic bool
	monitor               monitor
}

// Run projects this member's share of the topic until ctx ends, and then
// returns nil. It waits out every outage, and returns an error only for what
// needs an operator. An empty group takes the keyspace's name and id.
func Run(ctx context.Context, config Config, connect cassandra.Config, group string) error {
	r := &runner{pipeline: newPipeline(config), connect: connect, group: group}
	ctx, stop := context.WithCancel(ctx)
	var monitoring sync.WaitGroup
	defer func() {
		stop()
		if monitoring.Wait(); r.cluster != nil {
			r.cluster.Close()
		}
	}()
	monitoring.Go(func() { r.monitor.run(ctx, r.Kafka, r.Metrics) })

	err := r.persist(ctx, joining, r.join, func(err error) bool {
		return errors.Is(err, cassandra.ErrNoKeyspace) && !r.sawKeyspace || errors.Is(err, kafka.ErrNoTopic) && !r.sawTopic
	})
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// persist repeats attempt, with backoff, until it succeeds, ctx ends, or its
// error is permanent or final.
func (p *pipeline) persist(ctx context.Context, activity string, attempt func(context.Context) error, final func(error) bool) error {
	wait := fault.Backoff(maxWait)
	rejections := 0
	for {
		began := time.Now()
		err := attempt(ctx)
		rejections++
		if !errors.Is(err, cassandra.ErrRejected) {
			rejections = 0
		}
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, fault.ErrPermanent) || final(err):
			return err
		case rejections == maxRejections:
			return fault.Permanent("%w", err)
		case time.Since(began) > 2*maxWait:
			wait.Reset()
		}
		pause := wait.NextBackOff()
		if errors.Is(err, errMoved) {
			p.Log.Info("resuming from the stored checkpoints", "cause", err)
		} else {
			p.Metrics.Health.Waiting(activity, err)
			p.Log.Warn("waiting to start again from the stored checkpoints", "wait", pause.Round(time.Millisecond), "cause", err)
		}
		if err := fault.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

var errNewKeyspace = errors.New("the keyspace was made anew")

// join is one membership of the consumer group.
func (r *runner) join(ctx context.Context) (err error) {
	if r.cluster == nil {
		if r.cluster, err = cassandra.Connect(ctx, r.connect); err != nil {
			return err
		}
	}
	k, err := r.cluster.Open(ctx, r.Keyspace)
	if err != nil {
		return err
	}
	if err := k.CheckWriteFormat(ctx); err != nil {
		return err
	}
	r.sawKeyspace = true
	if err := k.Projects(r.Kafka.Topic); err != nil {
		return err
	}
	if _, err := r.Kafka.Partitions(ctx); err != nil {
		return err
	}
	r.sawTopic = true
	if err := r.checkPolicy(ctx); err != nil {
		return err
	}
	// With the id in its name, a keyspace never shares partitions with another
	// of the same name, on another cluster.
	group := cmp.Or(r.group, fmt.Sprintf("vessel-projector-%s-%s", k.Name, k.ID))
	return r.Kafka.Consume(ctx, group, func(ctx context.Context, share kafka.Share) error {
		r.Metrics.Health.Moving(joining)
		r.Log.Info("projecting", "topic", r.Kafka.Topic, "keyspace", k.Name, "group", group, "partitions", share.Partitions)
		defer func() {
			r.monitor.watch(nil, nil)
			r.abandoned = 0 // a rebalance is no sign of trouble
			r.Metrics.Health.Moving(writing)
			r.Metrics.Health.Moving(storing)
			r.Metrics.Health.Waiting(joining, nil)
		}()
		// Through an outage of Cassandra, the member keeps its share.
		return r.persist(ctx, writing,
			func(ctx context.Context) error { return r.own(ctx, k.ID, share) },
			func(err error) bool { return errors.Is(err, errNewKeyspace) })
	})
}

// own projects a share from its stored checkpoints, until something fails.
func (r *runner) own(ctx context.Context, keyspaceID uuid.UUID, share kafka.Share) error {
	opened, err := r.cluster.Open(ctx, r.Keyspace)
	if err != nil {
		return err
	}
	if opened.ID != keyspaceID {
		return errNewKeyspace
	}
	if err := opened.CheckSchema(ctx); err != nil {
		return err
	}
	if err := opened.Claim(ctx, r.Kafka.Topic); err != nil {
		return err
	}
	// Both fences stand before the checkpoints are read.
	checkpointer := newCheckpointer(r.fence(opened, storing))
	k := r.fence(opened, writing)
	checkpoints, err := r.checkTopic(ctx, k)
	if err != nil {
		return err
	}
	unseen := slices.DeleteFunc(slices.Clone(share.Partitions), func(p int) bool { return checkpoints[p] != cassandra.Checkpoint{} })
	if err := k.ReserveCheckpoints(ctx, unseen); err != nil {
		return err
	}
	r.monitor.watch(opened, checkpointer)
	r.Metrics.Health.Started()
	if len(share.Partitions) == 0 {
		r.Metrics.Health.Moving(writing)
	}

	workers, working := errgroup.WithContext(ctx)
	in := newIntake(working, runRoundBytes, share.Partitions)
	for _, partition := range share.Partitions {
		from := checkpoints[partition]
		own := sync.OnceFunc(func() { checkpointer.own(partition, from) })
		workers.Go(func() error {
			return r.read(working, in, kafka.Reading{
				Partition: partition, From: position(from), Until: kafka.Forever,
				Beside: len(share.Partitions), MayResume: r.acceptsGap(partition),
			}, func(kafka.Progress) { own() })
		})
	}
	workers.Go(func() error { return r.writeRounds(working, k, in, checkpointer) })
	workers.Go(func() error {
		err := checkpointer.run(working, func() { r.Metrics.Health.Moving(storing) })
		if working.Err() == nil {
			r.Metrics.Health.Waiting(storing, err)
		}
		return err
	})
	workers.Go(func() error { return r.watchPolicy(working, opened) })
	// A commit takes no context, so nothing waits for it.
	go mirror(working, share, checkpointer)
	err = workers.Wait()

	if ctx.Err() != nil {
		// Spare the next owner the rounds that were finished.
		parting, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		if err := checkpointer.store(parting, false); err != nil {
			r.Log.Debug("the last checkpoints were not stored", "cause", err)
		}
	}
	return err
}

func (r *runner) writeRounds(ctx context.Context, k *cassandra.Keyspace, in *intake, checkpointer *checkpointer) error {
	for {
		round, err := in.takeCaughtUp(ctx)
		if err != nil {
			return err
		}
		err = r.write(ctx, k, round, false, func(id uuid.UUID, state projection.Facts) { r.observe(id, round.vessels[id], state, k.Now()) })
		if err != nil {
			return err
		}
		checkpointer.finish(round)
		r.logLetters(round.letters)
	}
}

// watchPolicy stops the projector if its topic's settings or its tables are spoilt.
func (r *runner) watchPolicy(ctx context.Context, k *cassandra.Keyspace) error {
	for {
		if err := fault.Sleep(ctx, policyEvery); err != nil {
			return err
		}
		s, err := r.Kafka.Settings(ctx)
		if err == nil {
			err = CheckSettings(r.Kafka.Topic, s, r.TrustProducerClocks)
		}
		if errors.Is(err, fault.ErrPermanent) {
			return err
		}
		if err := k.CheckSchema(ctx); errors.Is(err, cassandra.ErrRejected) {
			return err
		}
	}
}

// mirror copies the checkpoints to the group. A failure costs only a stale
// figure in the lag tools, until the next one.
func mirror(ctx context.Context, share kafka.Share, checkpointer *checkpointer) {
	for fault.Sleep(ctx, time.Second) == nil {
		_ = share.Mirror(checkpointer.offsets())
	}
}
