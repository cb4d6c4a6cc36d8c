package edit

import (
	"context"
	"slices"
	"strings"
	"unique"

	"github.com/google/uuid"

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

// importHide is a vessel's latest hide by an import.
type importHide struct {
	projection.Mark
	overOther bool // it may have been sent while someone else's hide stood
}

func isImportsHide(r ingest.Judged) bool {
	return r.Facts.Hidden.Set() && r.DeadLetter == nil && strings.HasPrefix(r.Event.ID, events.ImportIDPrefix)
}

func laterHide(hide projection.Mark, r ingest.Judged) projection.Mark {
	return projection.Facts{Hidden: hide}.Merge(r.Facts).Hidden
}

// blockOffsets is how much of a partition is read to find one record. The hides of one command lie close
// together, so most of them are found by the same read.
const blockOffsets = 4096

// sentByImport reports whether the topic shows that an import sent that hide of the vessel.
func (v *view) sentByImport(ctx context.Context, id ID, hide projection.Mark) (_ bool, err error) {
	at := recordOf(hide)
	if isGone(v.partitions, at) {
		return false, nil
	}
	p, first := v.partitions[at.Partition], at.Offset-at.Offset%blockOffsets
	block := topic.Range{
		Partition: p.Partition, From: topic.Position{Next: max(first, p.Start)}, Until: min(first+blockOffsets, p.End),
	}
	if !v.blocksRead[block] {
		v.blocksRead[block] = true
		scan := v.scanner(false)
		scan.Registry, scan.SkipSchemas = nil, true // an import publishes JSON
		err = eachChange(ctx, scan, []topic.Range{block}, func(r ingest.Judged) {
			if isImportsHide(r) && laterHide(v.importHides[r.Vessel].Mark, r) == r.Facts.Hidden {
				overOther := strings.HasPrefix(r.Event.ID, offlineIDPrefix) || strings.HasPrefix(r.Event.ID, repeatIDPrefix)
				v.importHides[r.Vessel] = importHide{r.Facts.Hidden, overOther}
			}
		})
	}
	return err == nil && v.importHides[id.UUID].Mark == hide, err
}

// hiddenByImport reports whether the topic shows that imports' hides, and nobody else's, keep a vessel hidden.
func (v *view) hiddenByImport(ctx context.Context, id ID, f projection.Facts) (_ bool, err error) {
	if own, err := v.sentByImport(ctx, id, f.Hidden); !own {
		return false, err
	}
	// The journal keeps only the latest hide, so someone else's may lie under the import's, and may be gone.
	if v.importHides[id.UUID].overOther {
		if lost, err := v.hasLostEvents(ctx); lost || err != nil {
			return false, err
		}
	}
	if v.otherHides == nil {
		v.otherHides = map[uuid.UUID]projection.Mark{}
		err = v.scan(ctx, store.Ranges(v.partitions, store.Partition.Held), false, func(r ingest.Judged) {
			if r.Facts.Hidden.Set() && !isImportsHide(r) {
				v.otherHides[r.Vessel] = laterHide(v.otherHides[r.Vessel], r)
			}
		})
	}
	f.Hidden = v.otherHides[id.UUID]
	return err == nil && !f.HideStands(), err
}

// hasLostEvents reports whether retention has cut the topic, or the keyspace has facts from an earlier topic.
func (v *view) hasLostEvents(ctx context.Context) (bool, error) {
	if v.lostEvents != nil {
		return *v.lostEvents, nil
	}
	v.lostEvents = new(true)
	k := v.editor.Keyspace
	if k.EarlierTopic || slices.ContainsFunc(v.partitions, func(p store.Partition) bool { return p.Start > 0 }) {
		return true, nil
	}
	for j, err := range k.Journal.Scan(ctx) {
		if err != nil || slices.ContainsFunc(factsIn(j.Merged()), func(f fact) bool { return recordOf(f.Mark).Era > 0 }) {
			return true, err
		}
	}
	*v.lostEvents = false
	return false, nil
}
