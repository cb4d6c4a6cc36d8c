package edit

import (
	"context"
	"slices"
	"strings"
	"unique"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/projection"
)

// The journal keeps neither a deleted vessel's Created nor who sent a hide. This file reads them from the topic.

// createdSummary is the part of a Created that says who sees its vessel.
type createdSummary struct {
	projection.Mark
	center unique.Handle[string]
	public bool
}

func (s createdSummary) creation() (c projection.Creation) {
	if s.Set() {
		c = projection.Creation{Mark: s.Mark, Center: s.center.Value(), Public: s.public}
	}
	return c
}

// beforeDeletion returns a deleted vessel's facts with its last Created, if the topic still has that.
func (v *view) beforeDeletion(ctx context.Context, id ID, f projection.Facts) (_ projection.Facts, err error) {
	if !f.EverCreated || f.Created.Set() {
		return f, nil
	}
	if v.lastCreated == nil {
		v.lastCreated = make([]createdSummary, len(v.wanted.ids))
		err = v.scan(ctx, store.Ranges(v.partitions, store.Partition.Held), false, func(r ingest.Judged) {
			if last := &v.lastCreated[v.wanted.index[r.Vessel]]; r.Facts.Created.Set() {
				c := projection.Facts{Created: last.creation()}.Merge(r.Facts).Created
				*last = createdSummary{c.Mark, unique.Make(c.Center), c.Public}
			}
		})
	}
	f.Created = v.lastCreated[v.wanted.index[id.UUID]].creation()
	return f, err
}

// hides is a vessel's latest hide by an import, and its latest by anyone else.
type hides struct {
	byImport, byOther projection.Mark
	overOther         bool // the import's hide may have been sent while someone else's stood
}

// readHides adds the hides in those ranges to v.hides. It reads no range twice.
func (v *view) readHides(ctx context.Context, ranges ...topic.Range) error {
	ranges = slices.DeleteFunc(ranges, func(r topic.Range) bool { return v.hidesRead[r] })
	if len(ranges) == 0 {
		return nil
	}
	for _, r := range ranges {
		v.hidesRead[r] = true
	}
	return v.scan(ctx, ranges, false, func(r ingest.Judged) {
		if !r.Facts.Hidden.Set() {
			return
		}
		latest := func(m projection.Mark) projection.Mark { return projection.Facts{Hidden: m}.Merge(r.Facts).Hidden }
		h := v.hides[r.Vessel]
		if r.DeadLetter != nil || !strings.HasPrefix(r.Event.ID, events.ImportIDPrefix) {
			h.byOther = latest(h.byOther)
		} else if latest(h.byImport) == r.Facts.Hidden {
			h.byImport = r.Facts.Hidden
			h.overOther = strings.HasPrefix(r.Event.ID, offlineIDPrefix) || strings.HasPrefix(r.Event.ID, repeatIDPrefix)
		}
		v.hides[r.Vessel] = h
	})
}

// blockOffsets is how much of a partition is read to find one record. The hides of one command lie close
// together, so most of them are found by the same read.
const blockOffsets = 4096

// isImportsHide reports whether the topic shows that an import sent that hide of the vessel.
func (v *view) isImportsHide(ctx context.Context, id ID, hide projection.Mark) (bool, error) {
	at := recordOf(hide)
	if isGone(v.partitions, at) {
		return false, nil
	}
	p, first := v.partitions[at.Partition], at.Offset-at.Offset%blockOffsets
	err := v.readHides(ctx, topic.Range{
		Partition: p.Partition, From: topic.Position{Next: max(first, p.Start)}, Until: min(first+blockOffsets, p.End),
	})
	return err == nil && v.hides[id.UUID].byImport == hide, err
}

// hiddenByImport reports whether the topic shows that imports' hides, and nobody else's, keep a vessel hidden.
func (v *view) hiddenByImport(ctx context.Context, id ID, f projection.Facts) (bool, error) {
	if own, err := v.isImportsHide(ctx, id, f.Hidden); !own {
		return false, err
	}
	// The journal keeps only the latest hide, so someone else's may lie under the import's, and may have expired.
	cut := slices.ContainsFunc(v.partitions, func(p store.Partition) bool { return p.Start > 0 })
	if cut && v.hides[id.UUID].overOther {
		return false, nil
	}
	err := v.readHides(ctx, store.Ranges(v.partitions, store.Partition.Held)...)
	f.Hidden = v.hides[id.UUID].byOther
	return err == nil && !f.HideStands(), err
}
