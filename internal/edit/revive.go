package edit

import (
	"context"
	"unique"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/projection"
)

// createdSummary is the part of a Created that says who sees its vessel.
type createdSummary struct {
	projection.Mark
	center unique.Handle[string]
	public bool
}

func (s createdSummary) facts() (f projection.Facts) {
	if s.Set() {
		f.Created = projection.Creation{Mark: s.Mark, Center: s.center.Value(), Public: s.public}
	}
	return f
}

// beforeDeletion returns a deleted vessel's facts with its last Created, if the
// topic still has that. The journal forgets it.
func (p *planner) beforeDeletion(ctx context.Context, d *draft) (projection.Facts, error) {
	f := d.facts
	if !f.EverCreated || f.Created.Set() {
		return f, nil
	}
	if p.lastCreated == nil {
		if err := p.readLastCreated(ctx); err != nil {
			return f, err
		}
	}
	f.Created = p.lastCreated[p.view.wanted[d.ID.UUID]].facts().Created
	return f, nil
}

func (p *planner) readLastCreated(ctx context.Context) error {
	partitions, err := p.view.editor.partitions(ctx)
	if err != nil {
		return err
	}
	ranges := make([]topic.Range, len(partitions))
	for i, at := range partitions {
		ranges[i] = topic.Range{Partition: i, From: topic.Position{Next: at.Start}, Until: at.End}
	}
	scan := p.view.editor.scan()
	scan.Wanted = func(id uuid.UUID) bool {
		_, ok := p.view.wanted[id]
		return ok
	}
	p.lastCreated = make([]createdSummary, len(p.view.wanted))
	return scan.Run(ctx, ranges, func(records []ingest.Judged) error {
		for _, r := range records {
			if r.Facts.Created.Set() {
				last := &p.lastCreated[p.view.wanted[r.Vessel]]
				c := last.facts().Merge(r.Facts).Created
				*last = createdSummary{c.Mark, unique.Make(c.Center), c.Public}
			}
		}
		return nil
	})
}
