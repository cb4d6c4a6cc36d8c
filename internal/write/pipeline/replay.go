package pipeline

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/progress"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/projection"
)

const (
	// replayRoundBytes is about 170,000 vessels.
	replayRoundBytes = 64 << 20
	// With few partitions read at once, a round holds whole histories, and a
	// topic of many rounds still writes each vessel about once.
	replayReaders = 2
)

// The sources that a replay refuses.
var (
	ErrSameKeyspace    = errors.New("the source is the keyspace being written")
	ErrAbandonedSource = errors.New("it may lack later hides and deletions")
)

// ReplayOptions says where a replay finds the past.
type ReplayOptions struct {
	// From is a keyspace whose journal stands for the topic before its checkpoints.
	From string
	// NewTopic says that From projected another topic, so this one is read whole.
	NewTopic bool
	// NoFollow takes From as it is, although its readers were switched elsewhere.
	NoFollow bool
	Progress progress.Func
}

// Replayed is what a replay did.
type Replayed struct {
	Events, Vessels, DeadLetters, Cleared int
	NeedSchema                            int // dead letters that the right schema registry might make readable
}

// Replay rewrites every vessel, from the journal and from the topic up to the
// end that it has now. It is safe beside live projectors, and safe to stop and
// run again. After a lost connection it starts over by itself.
func Replay(ctx context.Context, config Config, options ReplayOptions) (done Replayed, err error) {
	p := newPipeline(config)
	// Fail at once if a server is unreachable at the start: its address is probably wrong.
	if err := p.checkSettings(ctx); err != nil {
		return done, err
	}
	if _, err := p.Cluster.Open(ctx, p.Keyspace); err != nil {
		return done, err
	}
	err = p.retry(ctx, func(ctx context.Context) error {
		r := &replay{pipeline: p, ReplayOptions: options, mode: writeMode{rewrite: newReplayRewrite()}}
		err := r.run(ctx)
		done = r.Replayed
		return permanentIf(err, store.ErrNoKeyspace, store.ErrUnfilled, topic.ErrNotFound)
	})
	return done, err
}

// replay is one attempt.
type replay struct {
	*pipeline
	ReplayOptions
	Replayed

	target, source   *store.Keyspace
	sourcePartitions int // how many had checkpoints in the source at the start
	ranges           []topic.Range
	mode             writeMode
	inherited        map[int]store.Checkpoint // of the source, if it has this topic
	// beforeRound, if set, sees each round before it is written.
	beforeRound func(context.Context, *round) error
	understood  []store.RecordID // dead letters of the target whose records are now accepted

	total, fed, written atomic.Int64
}

func (r *replay) run(ctx context.Context) error {
	if err := r.prepare(ctx); err != nil {
		return err
	}
	reached, err := r.rewrite(ctx)
	if err != nil {
		return err
	}
	if err := r.checkSourceKept(ctx); err != nil {
		return err
	}
	if err := r.raiseCheckpoints(ctx, reached); err != nil {
		return err
	}
	if r.target.RaisedTTL.Before != 0 { // every departure now has the longer TTL
		if err := r.target.Catalog.SetRaisedTTL(ctx, store.RaisedTTL{}); err != nil {
			return err
		}
	}
	if r.source == nil {
		return nil
	}
	return r.target.Catalog.SetCopyingFrom(ctx, "")
}

// prepare runs every guard, before anything is written.
func (r *replay) prepare(ctx context.Context) (err error) {
	if r.target, err = r.open(ctx, r.Keyspace); err != nil {
		return err
	}
	if err := r.target.Catalog.CheckSchema(ctx); err != nil {
		return err
	}
	own, err := r.checkpoints(ctx, r.target)
	if err != nil {
		return err
	}
	r.inherited, err = r.openSource(ctx)
	if err != nil {
		return err
	}
	bounds, err := r.Topic.Bounds(ctx)
	if err != nil {
		return err
	}
	for partition, b := range bounds {
		// What either keyspace has projected need not be in the topic any more.
		inherited := r.inherited[partition]
		from, err := r.resume(partition, inherited.Position, max(own[partition].Next, inherited.Next), b.Start)
		if err != nil {
			return err
		}
		r.ranges = append(r.ranges, topic.Range{Partition: partition, From: from, Until: b.End})
		r.total.Add(max(0, b.End-from.Next))
	}
	if err := r.target.Claim(ctx, r.Topic.Name()); err != nil || r.source == nil {
		return err
	}
	if r.NewTopic || r.source.EarlierTopic {
		if err := r.target.Catalog.SetEarlierTopic(ctx); err != nil {
			return err
		}
	}
	return r.target.Catalog.SetCopyingFrom(ctx, r.source.Name)
}

// checkpoints returns k's checkpoints, and checks that they belong to this topic.
func (r *replay) checkpoints(ctx context.Context, k *store.Keyspace) (map[int]store.Checkpoint, error) {
	if err := k.CheckTopic(r.Topic.Name()); err != nil {
		return nil, err
	}
	checkpoints, err := k.Checkpoints.Load(ctx, r.Topic.Name())
	if err != nil {
		return nil, err
	}
	return checkpoints, r.Topic.Check(ctx, store.Positions(checkpoints))
}

// openSource returns the source's checkpoints. They are read before its
// journal, which therefore holds at least all that they cover.
func (r *replay) openSource(ctx context.Context) (_ map[int]store.Checkpoint, err error) {
	if r.From == "" {
		return nil, r.target.CheckNotRetired() // the topic alone may lack its past
	}
	if r.source, err = r.open(ctx, r.From); err != nil {
		return nil, err
	}
	if r.sourcePartitions, err = r.countSourcePartitions(ctx); err != nil {
		return nil, err
	}
	readers := cmp.Or(r.source.Readers, r.target.Name)
	switch {
	case r.source.Name == r.target.Name:
		return nil, fault.Permanent("%w", ErrSameKeyspace)
	case r.source.CheckComplete() != nil:
		return nil, r.source.CheckComplete()
	case !r.NewTopic:
		// The topic then makes up for all that an abandoned source lacks.
		return r.checkpoints(ctx, r.source)
	case readers != r.target.Name && !r.NoFollow:
		return nil, fault.Permanent("the readers of keyspace %q were switched to %q, so %w", r.source.Name, readers, ErrAbandonedSource)
	}
	return nil, nil
}

func (r *replay) countSourcePartitions(ctx context.Context) (int, error) {
	if r.source.Topic == "" {
		return 0, nil
	}
	checkpoints, err := r.source.Checkpoints.Load(ctx, r.source.Topic)
	return len(checkpoints), err
}

// checkSourceKept fails if the source was given empty replicas, or was retired, while it
// was copied. Retiring shows in the checkpoints, because they are emptied first.
func (r *replay) checkSourceKept(ctx context.Context) error {
	if r.source == nil {
		return nil
	}
	if _, err := r.source.Catalog.Reload(ctx); err != nil {
		return err
	}
	n, err := r.countSourcePartitions(ctx)
	if err == nil && n < r.sourcePartitions {
		return fault.Permanent("keyspace %q was emptied while its past was being copied; "+
			"replay from the one that its readers use", r.source.Name)
	}
	return err
}

// rewrite runs the stages, and returns how far they took each partition.
func (r *replay) rewrite(ctx context.Context) (map[int]reach, error) {
	reached := map[int]reach{}
	batches, rounds := make(chan batch, 8), make(chan *round)
	stages, working := errgroup.WithContext(ctx)
	stages.Go(func() error {
		err := r.feed(working, batches)
		if err == nil {
			close(batches)
		}
		return err
	})
	stages.Go(func() error { return (&collector{limit: replayRoundBytes}).run(working, batches, rounds) })
	stages.Go(func() error {
		for round := range rounds {
			if err := r.rewriteRound(working, round); err != nil {
				return err
			}
			advance(reached, round.reached)
		}
		return nil
	})
	if err := stages.Wait(); err != nil {
		return nil, err
	}
	if err := r.mode.rewrite.finish(ctx, r.target); err != nil {
		return nil, err
	}
	r.Cleared = len(r.understood)
	return reached, r.target.DeadLetters.Remove(ctx, r.understood)
}

func (r *replay) rewriteRound(ctx context.Context, round *round) error {
	if r.beforeRound != nil {
		if err := r.beforeRound(ctx, round); err != nil {
			return err
		}
	}
	r.Events += round.applied
	r.Vessels += len(round.vessels)
	r.DeadLetters += len(round.deadLetters)
	r.NeedSchema += round.needSchema
	// Each vessel stands for an equal part of what was fed to its round.
	before, upTo := r.written.Load(), r.fed.Load()
	defer r.written.Store(upTo)
	var settled atomic.Int64
	err := r.writeRound(ctx, r.target, round, r.mode, func(plans []projection.Plan) {
		r.written.Store(before + (upTo-before)*settled.Add(int64(len(plans)))/int64(len(round.vessels)))
		r.report()
	})
	return r.count(round, err)
}

// report counts reading as a tenth of the work, and writing as the rest.
func (r *replay) report() {
	r.Progress.Report("replaying", (r.fed.Load()+9*r.written.Load())/10, r.total.Load())
}

func (r *replay) raiseCheckpoints(ctx context.Context, reached map[int]reach) error {
	k := r.target
	if err := k.CheckUnchanged(ctx); err != nil {
		return err
	}
	if err := k.Checkpoints.Reserve(ctx, k.Topic, slices.Sorted(maps.Keys(reached))); err != nil {
		return err
	}
	stored, err := k.Checkpoints.Load(ctx, k.Topic)
	if err != nil {
		return err
	}
	raised := map[int]store.Checkpoint{}
	var entries []store.Entry
	for partition, to := range reached {
		cp := stored[partition]
		if cp.Next > to.Next || cp.Next == to.Next && !cp.CurrentAt.IsZero() {
			continue
		}
		if cp.Next < to.Next {
			// Readers must read every vessel at once, and not only those that this replay changed. A writer
			// that was killed may have projected some of these offsets, and told nobody.
			entries = append(entries, store.Entry{
				Series: store.Series(partition), From: cp.Next, To: to.Next,
				Replay: r.mode.rewrite.routine.id, ReplayEntries: r.mode.rewrite.routine.Entries,
			})
		}
		cp.Recorded = max(cp.Recorded, to.recorded, r.inherited[partition].Recorded)
		cp.Position, cp.Stamp = to.Position, cp.StampFor(to.Next)
		cp.CurrentAt = cmp.Or(clusterTime(k, to.currentAt), cp.CurrentAt)
		raised[partition] = cp
	}
	if err := k.Changes.Append(ctx, entries); err != nil {
		return err
	}
	return k.Checkpoints.Store(ctx, k.Topic, raised)
}
