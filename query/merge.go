package query

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// stream reads one selection in order.
type stream struct {
	table     store.Rows
	selection projection.Selection
	after     *projection.Position
	rows      int // in the next request

	hits []projection.Hit
	done bool
}

// fill fetches until the stream has a hit, or has ended.
func (s *stream) fill(ctx context.Context) error {
	for len(s.hits) == 0 && !s.done {
		chunk, err := s.table.Select(ctx, s.selection, s.after, s.rows)
		if err != nil {
			return err
		}
		s.hits, s.after, s.done = chunk.Hits, chunk.Next, chunk.Next == nil
		// Having to ask again means a long list, or a filter that drops much.
		s.rows = min(2*s.rows, store.PageRows)
	}
	return nil
}

// merge visits the streams' hits in order, until visit says to stop.
func merge(ctx context.Context, streams []*stream, visit func(projection.Hit) bool) error {
	// Most reads need only the first requests, so those go out together.
	var others errgroup.Group
	for _, s := range streams[1:] {
		others.Go(func() error { return s.fill(ctx) })
	}
	err := cmp.Or(streams[0].fill(ctx), others.Wait())
	for err == nil {
		var first *stream
		for _, s := range streams {
			if len(s.hits) > 0 && (first == nil || s.hits[0].Position.Compare(first.hits[0].Position) < 0) {
				first = s
			}
		}
		if first == nil || !visit(first.hits[0]) {
			break
		}
		first.hits = first.hits[1:]
		err = first.fill(ctx)
	}
	return err
}
