package topic

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"
)

// Range is the offsets of one partition from a position up to Until, which is left out.
type Range struct {
	Partition int
	From      Position
	Until     int64
}

const (
	// maxStall is how long a scan waits for a partition that cannot be read.
	maxStall = time.Minute
	// sharedOffsets is how many offsets the ranges of one reader may add up to. Small ranges share a reader, because
	// each reader logs in anew. Large ranges do not, so that a replay's round holds whole histories.
	sharedOffsets = 50_000
)

// ErrEnough is what a visitor returns to skip the rest of a range.
var ErrEnough = errors.New("the rest of the range is not needed")

// Scan reads each range to its end, with atOnce readers. It calls visit concurrently with each fetch,
// and with what was left of the range before that fetch. A range's last fetch may go beyond its end.
func Scan(ctx context.Context, log Source, ranges []Range, atOnce int, visit func(Range, Fetch) error) error {
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(atOnce)
	for _, shared := range share(ranges, atOnce) {
		readers.Go(func() error { return scan(ctx, log, shared, visit) })
	}
	return readers.Wait()
}

// share deals the ranges out in turn to atOnce readers, and replaces a reader that has enough.
func share(ranges []Range, atOnce int) (all []map[int]Range) {
	open, offsets := make([]map[int]Range, atOnce), make([]int64, atOnce)
	for i, r := range ranges {
		turn, size := i%atOnce, max(0, r.Until-r.From.Next)
		if _, taken := open[turn][r.Partition]; taken || open[turn] == nil || offsets[turn]+size > sharedOffsets {
			open[turn], offsets[turn] = map[int]Range{}, 0
			all = append(all, open[turn])
		}
		open[turn][r.Partition] = r
		offsets[turn] += size
	}
	return all
}

// scan reads ranges, by partition, with one reader.
func scan(ctx context.Context, log Source, ranges map[int]Range, visit func(Range, Fetch) error) error {
	positions := map[int]Position{}
	for partition, r := range ranges {
		positions[partition] = r.From
	}
	reader, err := log.Read(ctx, positions)
	if err != nil {
		return err
	}
	defer reader.Close()
	for moved := time.Now(); len(ranges) > 0; {
		fetches, err := reader.Poll(ctx)
		if err != nil {
			return err
		}
		for _, f := range fetches {
			if f.Stalled != nil {
				if time.Since(moved) > maxStall {
					return f.Stalled
				}
				continue
			}
			err := visit(ranges[f.Partition], f)
			enough := errors.Is(err, ErrEnough)
			if err != nil && !enough {
				return err
			}
			left := Range{f.Partition, f.Position, ranges[f.Partition].Until}
			ranges[f.Partition], moved = left, time.Now()
			if enough || left.From.Next >= left.Until {
				delete(ranges, f.Partition)
				reader.Drop(f.Partition)
			}
		}
	}
	return nil
}
