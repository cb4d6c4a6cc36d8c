package kafka

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/vesselprojector/vessel-projector/internal/fault"
)

// Position is a place in a partition, and proof of which partition that was.
type Position struct {
	Next        int64  // the offset to read, past markers and aborted records
	Fingerprint string // of the last record before it; empty if there is none
}

const fingerprintFormat = "%d:%08x"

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
	// blindSpot is less than it takes to replace a topic and fill it.
	blindSpot = 25 * time.Millisecond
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
		if err := fault.Sleep(ctx, wait.NextBackOff()); err != nil {
			return err
		}
	}
}

func (c *Client) read(ctx context.Context, r *Reading) (err error) {
	if r.From, err = c.Resume(ctx, r.Partition, r.From, r.MayResume); err != nil {
		return err
	}
	d := decoder{record: Record{Partition: r.Partition}}
	size := max(64<<10, min(1<<20, fetchBudget/max(1, r.Beside)))
	var f fetched
	heard, doubt := time.Now(), false
	// The first fetch does not wait, so that the caller soon knows the end.
	for wait := time.Duration(0); ; wait = fetchWait {
		asked := time.Now()
		if f, err = c.fetch(ctx, r.Partition, r.From.Next, size, wait, f.buffer); err != nil {
			return err
		}
		// Fetches go by the topic's name. One that is deleted, made again and
		// filled past this offset while no reply comes causes no error.
		doubt, heard = doubt || time.Since(heard) > blindSpot, time.Now()
		if doubt && len(f.batches) > 0 {
			if err := c.checkFingerprint(ctx, r.Partition, r.From); err != nil {
				return err
			}
			doubt = false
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
			r.From.Fingerprint = fmt.Sprintf(fingerprintFormat, lastOffset, lastSum)
		}
		if err := r.Fetched(Progress{r.From, f.Bounds, asked}); err != nil {
			return stop{err}
		}
		if r.From.Next >= r.Until {
			return nil
		}
	}
}

// Resume returns where reading goes on from a stored position. It fails for
// good if the partition is not the one that was read, or if records after the
// position are gone and mayResume does not allow that.
func (c *Client) Resume(ctx context.Context, partition int, from Position, mayResume func(start int64) bool) (Position, error) {
	_, err := c.fetch(ctx, partition, from.Next, 1, 0, nil)
	if !errors.Is(err, kafkago.OffsetOutOfRange) {
		if err != nil {
			return from, err
		}
		return from, c.checkFingerprint(ctx, partition, from)
	}
	start, err := c.offset(ctx, kafkago.FirstOffsetOf(partition), kafkago.ReadCommitted)
	switch {
	case err != nil:
		return from, err
	case from.Next >= start:
		return from, c.replaced(fmt.Sprintf("partition %d ends before the checkpoint at offset %d", partition, from.Next))
	case mayResume(start):
		return Position{Next: start}, nil
	}
	return from, fault.Permanent(`retention gap: partition %d of topic %q starts at offset %d, and offsets %d to %d are gone unprojected; `+
		`if another keyspace has them, run "projector replay --from-keyspace THAT"; to go on without them, pass --accept-gap %[1]d:%[3]d`,
		partition, c.Topic, start, from.Next, start-1)
}

func (c *Client) checkFingerprint(ctx context.Context, partition int, at Position) error {
	var offset int64
	var sum uint32
	if n, _ := fmt.Sscanf(at.Fingerprint, fingerprintFormat, &offset, &sum); n != 2 {
		return nil
	}
	f, err := c.fetch(ctx, partition, offset, 1, 0, nil)
	switch {
	case errors.Is(err, kafkago.OffsetOutOfRange):
		return nil // retention took it
	case err != nil:
		return err
	case f.End <= offset:
		return fmt.Errorf("partition %d of topic %q does not show offset %d yet", partition, c.Topic, offset)
	}
	same := false
	_, err = new(decoder).walk(f, func(r *Record, _ bool) error {
		same = same || r.Offset == offset && r.checksum() == sum
		return nil
	})
	if err != nil || same {
		return err
	}
	return c.replaced(fmt.Sprintf("offset %d of partition %d is not the record that was projected", offset, partition))
}

// CheckPartition fails for good if a partition that has a checkpoint does not
// exist, since a topic never loses one.
func (c *Client) CheckPartition(ctx context.Context, partition int) error {
	// It may be newer than the cached metadata.
	for deadline := time.Now().Add(2 * metadataTTL); ; {
		n, err := c.Partitions(ctx)
		if err != nil || partition < n {
			return err
		}
		if time.Now().After(deadline) {
			return c.replaced(fmt.Sprintf("it has %d partitions, and partition %d has a checkpoint", n, partition))
		}
		if err := fault.Sleep(ctx, metadataTTL/10); err != nil {
			return err
		}
	}
}

func (c *Client) replaced(evidence string) error {
	return fault.Permanent(`topic %q was re-created or truncated, or is on another cluster: %s; check --brokers, `+
		`or migrate a new keyspace and run "projector replay --from-keyspace OLD --new-topic" on it`, c.Topic, evidence)
}
