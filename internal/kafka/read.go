package kafka

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/fault"
)

// Progress is where a reading stands after a fetch.
type Progress struct {
	Position
	Bounds
	Asked time.Time // when the fetch was sent
}

// Forever is the end of a [Reading] that follows the partition.
const Forever = math.MaxInt64

const (
	fetchBudget = 12 << 20 // bytes, over all the partitions being read
	fetchWait   = 500 * time.Millisecond
)

// Reading is one pass over one partition.
type Reading struct {
	Partition int
	From      Position
	Until     int64
	Beside    int // how many partitions are being read in all
	// MayResume reports whether to go on at the log's start when the records
	// before it are gone unread. If not, the reading fails.
	MayResume func(start int64) bool

	// Record receives each committed record. After a fault it may see one again.
	Record func(*Record) error
	// Fetched follows the records of each fetch, even if there were none.
	Fetched func(Progress) error
	// Failed hears of each fault that will be retried.
	Failed func(error)
}

// stop carries a callback's error past the retries.
type stop struct{ error }

// Read runs until r.Until, an error of r's callbacks or a permanent fault. It
// waits out every other fault, and then makes sure that the partition is still
// the one it was reading.
func (c *Client) Read(ctx context.Context, r Reading) error {
	wait, lastSeen := fault.Backoff(2*time.Second), time.Now()
	for {
		before := r.From
		err := c.read(ctx, &r)
		var stopped stop
		switch {
		case errors.As(err, &stopped):
			return stopped.error
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err == nil || errors.Is(err, fault.ErrPermanent):
			return err
		case r.From != before:
			wait.Reset()
			lastSeen = time.Now()
		}
		// A follower waits to see what becomes of a deleted topic. A pass gives
		// up, once it is not just a broker that has yet to load its metadata.
		if !errors.Is(err, ErrNoTopic) {
			lastSeen = time.Now()
		} else if r.Until != Forever && time.Since(lastSeen) > requestTimeout {
			return err
		}
		r.Failed(err)
		quota, _ := errors.AsType[throttled](err)
		if err := fault.Sleep(ctx, max(wait.NextBackOff(), quota.wait)); err != nil {
			return err
		}
	}
}

func (c *Client) read(ctx context.Context, r *Reading) error {
	// What resume finds holds for as long as the source answers.
	s, err := c.source(ctx, r.Partition)
	if err != nil {
		return err
	}
	if r.From, err = s.resume(ctx, r.From, r.MayResume); err != nil {
		return err
	}
	d := decoder{record: Record{Partition: r.Partition}}
	size := max(64<<10, min(1<<20, fetchBudget/max(1, r.Beside)))
	var f fetched
	// The first fetch does not wait, so that the caller soon knows the end.
	for wait := time.Duration(0); ; wait = fetchWait {
		asked := time.Now()
		if f, err = s.fetch(ctx, r.From.Next, size, wait, f.buffer); err != nil {
			return err
		}
		lastOffset, lastSum := int64(-1), uint32(0)
		next, err := d.walk(f, func(record *Record, last bool) error {
			if record.Offset < r.From.Next || record.Offset >= r.Until {
				return nil
			}
			if last {
				lastOffset, lastSum = record.Offset, record.checksum()
			}
			if err := r.Record(record); err != nil {
				return stop{err}
			}
			return nil
		})
		if err != nil {
			return err
		}
		if r.From.Next = max(r.From.Next, min(next, r.Until)); lastOffset >= 0 {
			r.From.Fingerprint = fmt.Sprintf(recordFingerprint, lastOffset, lastSum)
		}
		if err := r.Fetched(Progress{r.From, f.Bounds, asked}); err != nil {
			return stop{err}
		}
		if r.From.Next >= r.Until {
			return nil
		}
	}
}
