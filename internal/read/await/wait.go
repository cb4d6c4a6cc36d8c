// Package await waits until published events are in the tables, and says what came of them. It works for a single
// event and for a file of millions.
package await

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/progress"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// Readers says which keyspace is being read. A switch can change that during a wait.
type Readers interface {
	Keyspace(context.Context) (*store.Readable, error)
	// Confirmed reports whether every later read will show what k shows now.
	Confirmed(ctx context.Context, k *store.Readable) (bool, error)
}

// Receipts is the records of one topic that someone waits for.
type Receipts struct {
	Topic string
	// Reach, if set, is an offset that each partition's checkpoint must reach too.
	Reach    map[int]int64
	Progress progress.Func
	// OnNoProjector, if set, is called when the wait begins to lack a running projector.
	OnNoProjector func()

	runs        map[int][]run // by partition
	count       int64
	noProjector bool // at the last look
}

// A run is records at consecutive offsets. Only its ends are kept, so that millions of receipts take little memory.
type run struct{ first, last events.Receipt }

// Add takes a receipt of the topic.
func (rs *Receipts) Add(r events.Receipt) {
	if rs.runs == nil {
		rs.runs = map[int][]run{}
	}
	rs.count++
	runs := rs.runs[r.Partition]
	if n := len(runs) - 1; n >= 0 && runs[n].last.Offset+1 == r.Offset {
		runs[n].last = r
	} else {
		rs.runs[r.Partition] = append(runs, run{r, r})
	}
}

// The pause between two looks at the checkpoints is a share of the time waited so far. So a short wait ends soon
// after the projector is done, and a long wait makes few requests.
const (
	pauseShare    = 8
	shortestPause = time.Millisecond
	longestPause  = 250 * time.Millisecond
)

// Wait returns the readers' keyspace once it reflects all the records. It waits
// for as long as no projector runs. Its errors include [ErrDeadLetter],
// [topic.ErrReplaced] and [*store.TopicError].
func (rs *Receipts) Wait(ctx context.Context, readers Readers) (*store.Readable, error) {
	for began := time.Now(); ; {
		k, err := readers.Keyspace(ctx)
		if err != nil {
			return nil, err
		}
		done, err := rs.projected(ctx, k)
		if done {
			done, err = readers.Confirmed(ctx, k)
		}
		if err != nil {
			return nil, err
		}
		if done {
			return k, rs.checkDeadLetters(ctx, k)
		}
		pause := min(max(time.Since(began)/pauseShare, shortestPause), longestPause)
		if err := fault.Sleep(ctx, pause); err != nil {
			return nil, fmt.Errorf("waiting for the projector: %w", err)
		}
	}
}

// projected reports whether k's checkpoints have passed every record.
func (rs *Receipts) projected(ctx context.Context, k *store.Readable) (bool, error) {
	if err := k.CheckTopic(rs.Topic); err != nil {
		return false, err
	}
	checkpoints, err := k.Checkpoints.Load(ctx, rs.Topic)
	if err != nil {
		return false, err
	}
	done, alive, left := true, true, int64(0)
	waitsFor := func(c store.Checkpoint) {
		done = false
		alive = alive && c.Alive(k.Now())
	}
	for partition, runs := range rs.runs {
		c := checkpoints[partition]
		for _, r := range runs {
			if err := rs.checkSameTopic(r, c); err != nil {
				return false, err
			}
			if c.Next <= r.last.Offset {
				left += r.last.Offset + 1 - max(r.first.Offset, c.Next)
				waitsFor(c)
			}
		}
	}
	for partition, next := range rs.Reach {
		if c := checkpoints[partition]; c.Next < next {
			waitsFor(c)
		}
	}
	if !alive && !rs.noProjector && rs.OnNoProjector != nil {
		rs.OnNoProjector()
	}
	rs.noProjector = !alive
	rs.Progress.Report("projecting", rs.count-left, rs.count)
	return done, nil
}

// checkSameTopic fails if a checkpoint has passed a record that is newer than all that the projector has read. The
// projector cannot have seen that record, so the topic must have been replaced.
func (rs *Receipts) checkSameTopic(r run, c store.Checkpoint) error {
	for _, end := range [...]events.Receipt{r.first, r.last} {
		if end.Offset < c.Next && c.Recorded != 0 && c.Recorded < end.Recorded {
			return topic.Replaced(rs.Topic, "the tables have projected an older record in the place of %s", end)
		}
	}
	return nil
}

// ErrDeadLetter is an event that the projector refused. Package query exports it.
var ErrDeadLetter = errors.New("dead letter")

func (rs *Receipts) checkDeadLetters(ctx context.Context, k *store.Readable) error {
	refused, err := rs.scanDeadLetters(ctx, k)
	if errors.Is(err, errLongScan) {
		refused, err = k.DeadLetters.Get(ctx, rs.recordIDs())
	}
	if err != nil || len(refused) == 0 {
		return err
	}
	first := slices.MinFunc(refused, store.DeadLetter.Compare)
	receipt := events.Receipt{Topic: rs.Topic, Partition: first.Partition, Offset: first.Offset}
	if len(refused) > 1 {
		return fault.Errorf(ErrDeadLetter, "%d became dead letters, such as %s: %s", len(refused), receipt, first.Reason)
	}
	return fmt.Errorf("%s became a %w: %s", receipt, ErrDeadLetter, first.Reason)
}

func (rs *Receipts) recordIDs() []store.RecordID {
	ids := make([]store.RecordID, 0, rs.count)
	for partition, runs := range rs.runs {
		for _, r := range runs {
			for offset := r.first.Offset; offset <= r.last.Offset; offset++ {
				ids = append(ids, store.RecordID{Partition: partition, Offset: offset})
			}
		}
	}
	return ids
}

var errLongScan = errors.New("a scan would cost more than looking up each receipt")

// scanCost is about how many look-ups a scan of an empty table costs.
const scanCost = 1000

func (rs *Receipts) scanDeadLetters(ctx context.Context, k *store.Readable) (refused []store.DeadLetter, err error) {
	budget := rs.count - scanCost
	if budget < 0 {
		return nil, errLongScan
	}
	for d, err := range k.DeadLetters.Scan(ctx) {
		if budget--; err != nil || budget < 0 {
			return nil, cmp.Or(err, errLongScan)
		}
		holds := func(r run) bool { return r.first.Offset <= d.Offset && d.Offset <= r.last.Offset }
		if d.Era == 0 && slices.ContainsFunc(rs.runs[d.Partition], holds) {
			refused = append(refused, d)
		}
	}
	return refused, nil
}
