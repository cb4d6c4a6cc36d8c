package pipeline

import (
	"context"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Rejudge is the part of an upgrade that applies today's rules to the journal and
// the dead letters, and finishes the old projectors' writes. It needs no topic,
// and is safe to stop and run again.
//
// For each vessel that it has hidden or removed, it calls hid with the vessel as it was
// before. A run that is stopped may have hidden some vessels without naming them.
func Rejudge(ctx context.Context, config Config, hid func(projection.Vessel)) error {
	p, before := newPipeline(config), map[uuid.UUID]projection.Vessel{}
	return p.retry(ctx, func(ctx context.Context) (err error) {
		r := &replay{pipeline: p, mode: writeMode{rewrite: newRewrite(), upgrade: true}}
		// The write format is raised only after this.
		if r.target, err = p.Cluster.OpenWriter(ctx, p.Keyspace, func(error) {}); err != nil {
			return permanentIf(err, store.ErrNoKeyspace, store.ErrUnfilled)
		}
		r.beforeRound = func(ctx context.Context, round *round) error {
			shown, err := r.target.Rows.Vessels(ctx, slices.Collect(maps.Keys(round.vessels)))
			if err == nil {
				maps.Copy(shown, before) // an earlier round or attempt saw them sooner
				before = shown
			}
			return err
		}
		if _, err := r.rewrite(ctx); err != nil {
			return err
		}
		ids := slices.SortedFunc(maps.Keys(before), projection.CompareUUIDs)
		after, err := r.target.Rows.Vessels(ctx, ids)
		if err != nil {
			return err
		}
		for _, id := range ids {
			if now, exists := after[id]; !exists || before[id].Visibility == events.AllCenters && now.Visibility != events.AllCenters {
				hid(before[id])
			}
		}
		return nil
	})
}
