package edit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// Receipts is a set of receipts, held as runs of offsets so that millions fit.
type Receipts struct {
	topic  string
	before map[int]store.Checkpoint // as they were before anything was published
	runs   map[int][]run
	count  int64
}

type run struct{ first, last int64 }

// NewReceipts returns an empty set. It must be called before anything is published.
func NewReceipts(ctx context.Context, k *store.Keyspace, topic string) (*Receipts, error) {
	if err := k.CheckTopic(topic); err != nil {
		return nil, err
	}
	before, err := k.Checkpoints.Load(ctx, topic)
	return &Receipts{topic: topic, before: before, runs: map[int][]run{}}, err
}

// Add takes each partition's receipts in order.
func (p *Receipts) Add(r events.Receipt) {
	p.count++
	runs := p.runs[r.Partition]
	if n := len(runs) - 1; n >= 0 && runs[n].last+1 == r.Offset {
		runs[n].last++
	} else {
		p.runs[r.Partition] = append(runs, run{r.Offset, r.Offset})
	}
}

// Await is the query package's WaitFor for a whole file, and returns the
// keyspace that reflects it. While it waits, it tells progress how many events
// are projected, and whether a projector is there for the rest.
func (p *Receipts) Await(ctx context.Context, open func(context.Context) (*store.Keyspace, error), progress func(done, total int64, alive bool)) (*store.Keyspace, error) {
	for partition, runs := range p.runs {
		if next := p.before[partition].Next; runs[0].first < next {
			return nil, fault.Mark(topic.ErrReplaced, "topic %q was re-created, or is on another cluster: partition %d was projected up to offset %d, and now gave offset %d",
				p.topic, partition, next, runs[0].first)
		}
	}
	for wait := 10 * time.Millisecond; ; wait = min(2*wait, 200*time.Millisecond) {
		k, err := open(ctx)
		if err != nil {
			return nil, err
		}
		checkpoints, err := k.Checkpoints.Load(ctx, p.topic)
		if err != nil {
			return nil, err
		}
		left, alive := int64(0), true
		for partition, runs := range p.runs {
			for _, r := range runs {
				if cp := checkpoints[partition]; cp.Next <= r.last {
					left, alive = left+r.last+1-max(r.first, cp.Next), alive && cp.Alive(k.Now())
				}
			}
		}
		progress(p.count-left, p.count, alive)
		if left == 0 {
			return k, p.checkDeadLetters(ctx, k)
		}
		if err := fault.Sleep(ctx, wait); err != nil {
			return nil, err
		}
	}
}

func (p *Receipts) checkDeadLetters(ctx context.Context, k *store.Keyspace) error {
	refused, err := p.scanDeadLetters(ctx, k)
	if errors.Is(err, errLongScan) {
		var ids []store.RecordID
		for partition, runs := range p.runs {
			for _, r := range runs {
				for offset := r.first; offset <= r.last; offset++ {
					ids = append(ids, store.RecordID{Partition: partition, Offset: offset})
				}
			}
		}
		refused, err = k.DeadLetters.Get(ctx, ids)
	}
	if err != nil || len(refused) == 0 {
		return err
	}
	one := events.Receipt{Topic: p.topic, Partition: refused[0].Partition, Offset: refused[0].Offset}
	return fmt.Errorf("%d became dead letters, such as %s: %s", len(refused), one, refused[0].Reason)
}

var errLongScan = errors.New("a scan would cost more than looking up each receipt")

func (p *Receipts) scanDeadLetters(ctx context.Context, k *store.Keyspace) (refused []store.DeadLetter, err error) {
	budget := p.count - 1000
	if budget < 0 {
		return nil, errLongScan
	}
	err = k.DeadLetters.Scan(ctx, func(page []store.DeadLetter) error {
		for _, d := range page {
			if d.Era == 0 && slices.ContainsFunc(p.runs[d.Partition], func(r run) bool { return r.first <= d.Offset && d.Offset <= r.last }) {
				refused = append(refused, d)
			}
		}
		budget -= int64(len(page))
		if budget < 0 {
			return errLongScan
		}
		return nil
	})
	return refused, err
}
