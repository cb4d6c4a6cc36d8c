package operate

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/vesselprojector/vessel-projector/cassandra"
	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/fault"
)

// Published is a set of receipts, held as runs of offsets so that millions fit.
type Published struct {
	topic string
	runs  map[int][]run
}

type run struct{ first, last int64 }

// Add takes each partition's receipts in order.
func (p *Published) Add(r events.Receipt) {
	if p.runs == nil {
		p.topic, p.runs = r.Topic, map[int][]run{}
	}
	runs := p.runs[r.Partition]
	if n := len(runs) - 1; n >= 0 && runs[n].last+1 == r.Offset {
		runs[n].last++
	} else {
		p.runs[r.Partition] = append(runs, run{r.Offset, r.Offset})
	}
}

// Await is the query package's WaitFor for a whole file. While it waits, it
// tells progress how many events are left, and whether a projector is there
// for them.
func (p *Published) Await(ctx context.Context, cluster *cassandra.Cluster, keyspace string, progress func(left int64, alive bool)) error {
	for wait := 10 * time.Millisecond; ; wait = min(2*wait, 200*time.Millisecond) {
		k, err := ForReaders(ctx, cluster, keyspace)
		if err != nil {
			return err
		}
		checkpoints, err := k.Checkpoints(ctx, p.topic)
		if err != nil {
			return err
		}
		left, alive := int64(0), true
		for partition, runs := range p.runs {
			for _, r := range runs {
				if cp := checkpoints[partition]; cp.Next <= r.last {
					left, alive = left+r.last+1-max(r.first, cp.Next), alive && cp.Alive(time.Now())
				}
			}
		}
		if progress(left, alive); left == 0 {
			return p.refusals(ctx, k)
		}
		if err := fault.Sleep(ctx, wait); err != nil {
			return err
		}
	}
}

func (p *Published) refusals(ctx context.Context, k *cassandra.Keyspace) error {
	letters, err := k.DeadLetters(ctx, func(l cassandra.DeadLetter) bool {
		return l.Era == 0 && slices.ContainsFunc(p.runs[l.Partition], func(r run) bool { return r.first <= l.Offset && l.Offset <= r.last })
	})
	if err != nil || len(letters) == 0 {
		return err
	}
	first := events.Receipt{Topic: p.topic, Partition: letters[0].Partition, Offset: letters[0].Offset}
	return fmt.Errorf("%d became dead letters, the first at %s: %s", len(letters), first, letters[0].Reason)
}

// ForReaders opens the keyspace that the readers of that name use.
func ForReaders(ctx context.Context, cluster *cassandra.Cluster, name string) (*cassandra.Keyspace, error) {
	k, err := cluster.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	return k.Follow(ctx)
}
