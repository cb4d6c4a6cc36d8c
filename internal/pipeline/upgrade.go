package pipeline

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/vesselprojector/vessel-projector/cassandra"
)

// Upgrade brings a keyspace of an earlier write format to the present one. It
// needs no topic, and is safe to stop and run again.
func Upgrade(ctx context.Context, config Config, k *cassandra.Keyspace) error {
	p := newPipeline(config)
	return p.persist(ctx, writing, func(ctx context.Context) error {
		r := &replay{pipeline: p, target: p.fence(k, writing), onlyChanged: true}
		err := r.target.ScanDeadLetters(ctx, func(letters []cassandra.DeadLetter) error { return r.target.IndexDeadLetters(ctx, letters) })
		if err != nil {
			return err
		}
		workers, working := errgroup.WithContext(ctx)
		in := newIntake(working, replayRoundBytes, nil)
		workers.Go(func() error { return r.feed(working, in) })
		workers.Go(func() error { return r.writeRounds(working, in, map[int]reach{}) })
		if err := workers.Wait(); err != nil {
			return err
		}
		if err := r.clearDeadLetters(ctx); err != nil {
			return err
		}
		return r.target.RaiseWriteFormat(ctx)
	}, func(err error) bool { return errors.Is(err, cassandra.ErrTombstones) })
}
