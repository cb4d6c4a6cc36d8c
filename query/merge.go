package query

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/vesselprojector/vessel-projector/internal/read/reader"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// stream reads one selection in order.
type stream struct {
	selection projection.Selection
	after     *projection.Position
	rows      int // in the next request

	hits []projection.Hit
	done bool
}

// fill fetches until the stream has a hit, or has ended.
func (s *stream) fill(ctx context.Context, view reader.View) error {
	for len(s.hits) == 0 && !s.done {
		chunk, err := view.Select(ctx, s.selection, s.after, s.rows)
		if err != nil {
			return err
		}
		s.hits, s.after, s.done = chunk.Hits, chunk.Next, chunk.Next == nil
		// Having to ask again means a long list, or a filter that drops much.
		s.rows = min(2*s.rows, store.PageRows)
	}
	return nil
}

// merge visits the streams' hits in order, until there is an error.
func merge(ctx context.Context, view reader.View, streams []stream, visit func(*projection.Hit) error) error {
	if !view.InMemory() {
		if err := fillTogether(ctx, view, streams); err != nil {
			return err
		}
	}
	for {
		var first *stream
		for i := range streams {
			s := &streams[i]
			if err := s.fill(ctx, view); err != nil {
				return err
			}
			if len(s.hits) > 0 && (first == nil || s.hits[0].Position.Compare(first.hits[0].Position) < 0) {
				first = s
			}
		}
		if first == nil {
			return nil
		}
		if err := visit(&first.hits[0]); err != nil {
			return err
		}
		first.hits = first.hits[1:]
	}
}

// fillTogether sends the first requests at once, because most reads need no others.
func fillTogether(ctx context.Context, view reader.View, streams []stream) error {
	var others errgroup.Group
	for i := 1; i < len(streams); i++ {
		others.Go(func() error { return streams[i].fill(ctx, view) })
	}
	return cmp.Or(streams[0].fill(ctx, view), others.Wait())
}
