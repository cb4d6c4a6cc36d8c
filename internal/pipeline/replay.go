package pipeline

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/vesselprojector/vessel-projector/cassandra"
	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/kafka"
	"github.com/vesselprojector/vessel-projector/projection"
)

const (
	// replayRoundBytes is about 200,000 vessels.
	replayRoundBytes = 64 << 20
	// With few partitions read at once, a round holds whole histories, and a
	// topic of many rounds still writes each vessel about once.
	replayReaders = 2
)

// ReplayOptions says where a replay finds the past.
type ReplayOptions struct {
	// From is a keyspace whose journal stands for the topic before its checkpoints.
	From string
	// NewTopic says that From projected another topic, so this one is read whole.
	NewTopic bool
	// NoFollow takes From as it is, although its readers were switched elsewhere.
	NoFollow bool
	// Progress is called, concurrently, with a count of offsets and journal rows.
	Progress func(done, total int64)
}

// Replayed is what a replay did.
type Replayed struct {
	Events, Vessels, DeadLetters, Cleared int
}

// Replay rewrites every vessel, from the journal and from the topic up to the
// end that it has now. It is safe beside live projectors, and safe to stop and
// run again. After a lost connection it starts over by itself.
func Replay(ctx context.Context, config Config, cluster *cassandra.Cluster, options ReplayOptions) (Replayed, error) {
	p, began := newPipeline(config), time.Now()
	bounds, err := p.Kafka.Bounds(ctx)
	if err == nil {
		err = p.checkPolicy(ctx)
	}
	if err != nil {
		return Replayed{}, err
	}
	var r *replay
	err = p.persist(ctx, writing, func(ctx context.Context) error {
		r = &replay{pipeline: p, ReplayOptions: options, bounds: bounds, began: began}
		if err := r.open(ctx, cluster); err != nil {
			return err
		}
		return r.run(ctx)
	}, func(err error) bool {
		return errors.Is(err, cassandra.ErrNoKeyspace) || errors.Is(err, kafka.ErrNoTopic) || errors.Is(err, cassandra.ErrTombstones)
	})
	return r.Replayed, err
}

// replay is one attempt.
type replay struct {
	*pipeline
	ReplayOptions
	Replayed
	bounds []kafka.Bounds
	began  time.Time

	target, source *cassandra.Keyspace
	readings       []kafka.Reading
	understood     []cassandra.LetterID
	onlyChanged    bool // pass over the vessels whose facts this release reads as they are stored

	total, fed, written atomic.Int64
}

// open runs every guard, before anything is written.
func (r *replay) open(ctx context.Context, cluster *cassandra.Cluster) error {
	opened, err := cluster.Open(ctx, r.Keyspace)
	if err != nil {
		return err
	}
	if err := opened.CheckWriteFormat(ctx); err != nil {
		return err
	}
	if err := opened.CheckSchema(ctx); err != nil {
		return err
	}
	r.target = r.fence(opened, writing)
	own, err := r.checkTopic(ctx, r.target)
	if err != nil {
		return err
	}
	inherited, err := r.openSource(ctx, cluster)
	if err != nil {
		return err
	}
	for partition, b := range r.bounds {
		// What either keyspace has projected need not be in the topic any more.
		projected := max(own[partition].Next, inherited[partition].Next)
		mayResume := func(start int64) bool { return start <= projected || r.acceptsGap(partition)(start) }
		if _, err := r.Kafka.Resume(ctx, partition, position(own[partition]), mayResume); err != nil {
			return err
		}
		from, err := r.Kafka.Resume(ctx, partition, position(inherited[partition]), mayResume)
		if err != nil {
			return err
		}
		r.readings = append(r.readings, kafka.Reading{Partition: partition, From: from, Until: b.End, Beside: replayReaders, MayResume: mayResume})
		r.total.Add(max(0, b.End-from.Next))
	}
	if err := r.target.Claim(ctx, r.Kafka.Topic); err != nil || r.source == nil {
		return err
	}
	return r.target.SetCopyingFrom(ctx, r.source.Name)
}

// openSource returns the source's checkpoints. They are read before its
// journal, which therefore holds at least all that they cover.
func (r *replay) openSource(ctx context.Context, cluster *cassandra.Cluster) (map[int]cassandra.Checkpoint, error) {
	if r.From == "" {
		return nil, nil
	}
	source, err := cluster.Open(ctx, r.From)
	if err != nil {
		return nil, err
	}
	if source.Name == r.target.Name {
		return nil, fault.Permanent("--from-keyspace is the keyspace being written; to replay in place, leave it out")
	}
	if err := source.Whole(); err != nil {
		return nil, err
	}
	// With the topic read from the source's checkpoints, an abandoned source loses nothing.
	if r.NewTopic && !r.NoFollow && source.Readers != "" && source.Readers != r.target.Name {
		return nil, fault.Permanent("the readers of keyspace %q were switched to %q, so it may lack later hides and deletions; "+
			"give that one as --from-keyspace, or pass --no-follow", source.Name, source.Readers)
	}
	if r.source = r.fence(source, writing); r.NewTopic {
		return nil, nil
	}
	return r.checkTopic(ctx, r.source)
}

func (r *replay) run(ctx context.Context) error {
	partitions := make([]int, len(r.readings))
	for i := range partitions {
		partitions[i] = i
	}
	workers, working := errgroup.WithContext(ctx)
	in := newIntake(working, replayRoundBytes, partitions)
	workers.Go(func() error { return r.feed(working, in) })
	reached := map[int]reach{}
	workers.Go(func() error { return r.writeRounds(working, in, reached) })
	if err := workers.Wait(); err != nil {
		return err
	}
	if err := r.clearDeadLetters(ctx); err != nil {
		return err
	}
	if err := r.raiseCheckpoints(ctx, reached); err != nil || r.source == nil {
		return err
	}
	return r.target.SetCopyingFrom(ctx, "")
}

func (r *replay) clearDeadLetters(ctx context.Context) error {
	for _, id := range r.understood {
		if err := r.target.ClearDeadLetter(ctx, id); err != nil {
			return err
		}
	}
	r.Cleared = len(r.understood)
	return nil
}

func (r *replay) feed(ctx context.Context, in *intake) error {
	if err := r.feedKeyspace(ctx, in, r.target, 0); err != nil {
		return err
	}
	if r.source != nil {
		eras := 0
		if r.NewTopic {
			eras = 1
		}
		if err := r.feedKeyspace(ctx, in, r.source, eras); err != nil {
			return err
		}
	}
	readers, reading := errgroup.WithContext(ctx)
	readers.SetLimit(replayReaders)
	// A failed reader must also wake those that wait for room.
	defer context.AfterFunc(reading, in.wake)()
	for _, partition := range r.readings {
		readers.Go(func() error {
			at := partition.From.Next
			return r.read(reading, in, partition, func(p kafka.Progress) {
				r.fed.Add(p.Next - at)
				at = p.Next
				r.report()
			})
		})
	}
	if err := readers.Wait(); err != nil {
		return err
	}
	in.close()
	return nil
}

// feedKeyspace adds k's journal and dead letters, as of that many topics ago.
func (r *replay) feedKeyspace(ctx context.Context, in *intake, k *cassandra.Keyspace, eras int) error {
	add := func(id uuid.UUID, facts projection.Facts, eras int) error {
		for range eras {
			facts = facts.Retire()
		}
		r.total.Add(1)
		r.fed.Add(1)
		return in.addFacts(ctx, id, facts)
	}
	err := k.ScanJournal(ctx, func(id uuid.UUID, j projection.Journal) error {
		stored := j.Merged()
		if facts := stored.Normalize(); facts != stored || !r.onlyChanged {
			return add(id, facts, eras)
		}
		return nil
	})
	if err != nil {
		return err
	}
	// A letter keeps its record, so this release can judge it again even if
	// the topic no longer has it.
	return k.ScanRefused(ctx, func(letter cassandra.RefusedRecord) error {
		letter.Era += eras
		e, err := events.Decode(letter.Record)
		refused := letter.Cut || err != nil && !errors.Is(err, events.ErrForeign)
		switch {
		case refused && k == r.target:
			return nil
		case refused:
			return in.addLetter(ctx, letter)
		case k == r.target:
			r.understood = append(r.understood, letter.LetterID)
		}
		if err != nil {
			return nil
		}
		return add(e.Subject, projection.FactsOf(e, letter.Partition, letter.Offset), letter.Era)
	})
}

func (r *replay) writeRounds(ctx context.Context, in *intake, reached map[int]reach) error {
	for last := false; !last; {
		var round *round
		var err error
		if round, last, err = in.takeFull(ctx); err != nil {
			return err
		}
		// Each vessel stands for an equal part of what was fed to its round.
		before, upTo := r.written.Load(), r.fed.Load()
		var settled atomic.Int64
		err = r.write(ctx, r.target, round, true, func(uuid.UUID, projection.Facts) {
			r.written.Store(before + (upTo-before)*settled.Add(1)/int64(len(round.vessels)))
			r.report()
		})
		if err != nil {
			return err
		}
		r.written.Store(upTo)
		r.Events += round.applied
		r.Vessels += len(round.vessels)
		r.DeadLetters += len(round.letters)
		for partition, to := range round.reached {
			reached[partition] = to
		}
	}
	return nil
}

// report counts reading as a tenth of the work, and writing as the rest.
func (r *replay) report() {
	if r.Progress != nil {
		r.Progress((r.fed.Load()+9*r.written.Load())/10, r.total.Load())
	}
}

func (r *replay) raiseCheckpoints(ctx context.Context, reached map[int]reach) error {
	if err := r.target.Unchanged(ctx); err != nil {
		return err
	}
	stored, err := r.target.Checkpoints(ctx, r.Kafka.Topic)
	if err != nil {
		return err
	}
	var raised []cassandra.Checkpoint
	for partition, to := range reached {
		cp, exists := stored[partition]
		if exists && cp.Next >= to.Next {
			continue
		}
		cp.Partition, cp.Next, cp.Fingerprint = partition, to.Next, to.Fingerprint
		if b := r.bounds[partition]; b.End >= b.High {
			cp.CurrentAt = r.target.Now().Add(-time.Since(r.began))
		}
		raised = append(raised, cp)
	}
	return r.target.OfferCheckpoints(ctx, raised)
}
