package reader

import (
	"context"
	"slices"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// CenterSample is what a few requests show of a center's own vessels.
type CenterSample struct {
	Found  bool // the center has a vessel
	Public int  // how many public vessels of other centers were read
	Whole  bool // those are all that there are
}

// samplePages bounds the cost of a sample, because no table lists a center's public vessels.
const samplePages = 5

// SampleCenter looks for a vessel of the center among its hidden vessels, and then among the first public ones.
func (db *DB) SampleCenter(ctx context.Context, center string) (s CenterSample, err error) {
	k, err := db.Keyspace(ctx)
	if err != nil {
		return s, err
	}
	chunk, err := k.Rows.Select(ctx, projection.Selection{Table: projection.Vessels, Scope: center}, nil, 1)
	if s.Found = len(chunk.Hits) > 0 || chunk.Next != nil; err != nil || s.Found {
		return s, err
	}
	public := projection.Selection{Table: projection.Vessels, Scope: events.PublicScope}
	for range samplePages {
		if chunk, err = k.Rows.Select(ctx, public, chunk.Next, store.PageRows); err != nil {
			return s, err
		}
		s.Found = slices.ContainsFunc(chunk.Hits, func(h projection.Hit) bool { return h.Vessel.CreationCenter == center })
		s.Public += len(chunk.Hits)
		s.Whole = chunk.Next == nil
		if s.Found || s.Whole {
			break
		}
	}
	return s, nil
}
