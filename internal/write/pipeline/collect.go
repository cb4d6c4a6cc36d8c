package pipeline

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// batch is what a reader hands to the collector.
type batch struct {
	verdicts  []ingest.Verdict
	partition int
	stored    bool         // the verdicts come from a keyspace, not from the topic
	fetched   *topic.Fetch // set on a fetch's last batch; it has no records
	recorded  int64        // the greatest timestamp in that fetch, in milliseconds
	more      bool         // another partition's batch of the same poll is ready, and comes next
}

const batchRecords = 256

// fullBatches reuses large batches, or a backlog would spend much of its time in garbage collection.
var fullBatches = sync.Pool{New: func() any { return new([batchRecords]ingest.Verdict) }}

func newVerdicts(n int) []ingest.Verdict {
	if n < batchRecords {
		return make([]ingest.Verdict, n)
	}
	return fullBatches.Get().(*[batchRecords]ingest.Verdict)[:]
}

func (b batch) release() {
	if len(b.verdicts) == batchRecords {
		fullBatches.Put((*[batchRecords]ingest.Verdict)(b.verdicts))
	}
}

func send[T any](ctx context.Context, to chan<- T, value T) error {
	select {
	case to <- value:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// judgeAll sends the verdicts on each fetch's records, and then the fetch itself. It keeps
// their order, because otherwise a round could hold a Created without the hide before it.
func (p *pipeline) judgeAll(ctx context.Context, fetches []topic.Fetch, to chan<- batch) error {
	if err := p.judgeFullBatches(ctx, fetches, to); err != nil {
		return err
	}
	lasts := make([]batch, 0, len(fetches))
	for _, f := range fetches {
		last, err := p.judge(ctx, f.Partition, f.Records[lastBatch(f):])
		if err != nil {
			return err
		}
		for i := range f.Records {
			last.recorded = max(last.recorded, f.Records[i].Timestamp.UnixMilli())
		}
		f.Records, last.fetched = nil, &f
		lasts = append(lasts, last)
	}
	for i, last := range lasts {
		last.more = i < len(lasts)-1
		if err := send(ctx, to, last); err != nil {
			return err
		}
	}
	return nil
}

// judgeFullBatches uses every core, as a backlog's reply is often of one partition.
func (p *pipeline) judgeFullBatches(ctx context.Context, fetches []topic.Fetch, to chan<- batch) error {
	judges, ctx := errgroup.WithContext(ctx)
	judges.SetLimit(runtime.GOMAXPROCS(0) + 1) // one judge may be waiting for its turn to send
	next := make(chan struct{})
	close(next)
	for _, f := range fetches {
		for many := range slices.Chunk(f.Records[:lastBatch(f)], 4*batchRecords) {
			turn, sent := next, make(chan struct{})
			next = sent
			judges.Go(func() error {
				var batches []batch
				for records := range slices.Chunk(many, batchRecords) {
					b, err := p.judge(ctx, f.Partition, records)
					if err != nil {
						return err
					}
					batches = append(batches, b)
				}
				select {
				case <-turn:
				case <-ctx.Done():
					return context.Cause(ctx)
				}
				for _, b := range batches {
					if err := send(ctx, to, b); err != nil {
						return err
					}
				}
				close(sent)
				return nil
			})
		}
	}
	return judges.Wait()
}

// lastBatch returns the index of the first record after the full batches.
func lastBatch(f topic.Fetch) int { return len(f.Records) - len(f.Records)%batchRecords }

func (p *pipeline) judge(ctx context.Context, partition int, records []topic.Record) (b batch, err error) {
	options := ingest.Options{Registry: p.Registry, Traces: p.Tracer != nil}
	b = batch{partition: partition, verdicts: newVerdicts(len(records))}
	for i := 0; i < len(records) && err == nil; i++ {
		b.verdicts[i], err = ingest.Judge(ctx, &records[i], options)
	}
	return b, err
}

// collector merges batches into the round that is waiting.
type collector struct {
	limit int // bytes; reading pauses there
	// partitions is set by run, and nil in a replay, which hands over a round only when it is full or the last.
	partitions map[int]*partition
	round      *round
	// more holds the round back for the rest of a poll, because one round takes fewer requests than several.
	more bool
}

// partition is what the collector knows of an assigned partition.
type partition struct {
	heard, stalled bool
	next           int64
	// goal is the end that the round first saw. It does not move, so a busy
	// topic cannot keep the round waiting.
	goal int64

	// The partition ended at high at the time highAt. Once next reaches high, all that was published by then is read.
	high              int64
	highAt, currentAt time.Time
}

// run hands over a round whenever one is due and the writer is free. When
// batches is closed, it hands over the last and closes rounds.
func (c *collector) run(ctx context.Context, batches <-chan batch, rounds chan<- *round) error {
	defer close(rounds)
	for c.round = newRound(); ; {
		in, out := batches, rounds
		if c.round.bytes >= c.limit {
			in = nil
		} else if c.more || !c.caughtUp() {
			out = nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case out <- c.round:
			c.round = newRound()
		case b, open := <-in:
			if !open {
				return send(ctx, rounds, c.round)
			}
			c.round.add(b)
			c.more = b.more
			b.release()
			if b.fetched != nil {
				c.advance(b.fetched, b.recorded)
			}
		}
	}
}

func (c *collector) caughtUp() bool {
	for _, p := range c.partitions {
		if !p.stalled && (!p.heard || p.next < p.goal) {
			return false
		}
	}
	return c.partitions != nil && len(c.round.reached) > 0
}

// advance notes that a partition's records are in, up to a position.
func (c *collector) advance(f *topic.Fetch, recorded int64) {
	p := c.partitions[f.Partition]
	if p == nil {
		p = new(partition)
	}
	// A partition that cannot be read must not hold up the others.
	p.stalled = f.Stalled != nil
	if p.stalled {
		return
	}
	if _, seen := c.round.reached[f.Partition]; !seen {
		p.goal = f.End
	}
	p.heard, p.next = true, f.Next
	if p.next >= p.high {
		p.currentAt, p.high, p.highAt = p.highAt, f.High, f.AsOf
	}
	if p.next >= f.High {
		p.currentAt = f.AsOf
	}
	c.round.reached[f.Partition] = reach{f.Position, p.currentAt, max(recorded, c.round.reached[f.Partition].recorded)}
}
