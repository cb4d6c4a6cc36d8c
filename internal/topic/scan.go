package topic

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
)

// Range is the offsets of one partition from a position up to Until, which is left out.
type Range struct {
	Partition int
	From      Position
	Until     int64
}

// maxStall is how long a scan waits for a partition that cannot be read.
const maxStall = time.Minute

// Scan reads each range to its end, that many at a time, and calls visit
// concurrently with each fetch. A range's last fetch may go beyond it.
func Scan(ctx context.Context, log Log, ranges []Range, atOnce int, visit func(Range, Fetch) error) error {
	readers, ctx := errgroup.WithContext(ctx)
	for first := range min(atOnce, len(ranges)) {
		readers.Go(func() error {
			for i := first; i < len(ranges); i += atOnce {
				if err := scan(ctx, log, ranges[i], visit); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return readers.Wait()
}

// scan gives visit what is left of the range before each fetch.
func scan(ctx context.Context, log Log, left Range, visit func(Range, Fetch) error) error {
	reader, err := log.Read(ctx, map[int]Position{left.Partition: left.From})
	if err != nil {
		return err
	}
	defer reader.Close()
	for moved := time.Now(); ; {
		fetches, err := reader.Poll(ctx)
		if err != nil {
			return err
		}
		for _, f := range fetches {
			if f.Stalled != nil && time.Since(moved) > maxStall {
				return f.Stalled
			} else if f.Stalled != nil {
				continue
			}
			if err := visit(left, f); err != nil || f.Next >= left.Until {
				return err
			}
			left.From, moved = f.Position, time.Now()
		}
	}
}
