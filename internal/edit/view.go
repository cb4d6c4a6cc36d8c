package edit

import (
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/projection"
)

// idSet numbers vessels in the order that they first come. The zero value is empty.
type idSet struct {
	ids   []ID
	index map[uuid.UUID]int32 // into ids
}

func (s *idSet) add(id ID) (i int32, again bool) {
	if i, again = s.index[id.UUID]; again {
		return i, true
	}
	if s.index == nil {
		s.index = map[uuid.UUID]int32{}
	}
	i = int32(len(s.ids))
	s.ids, s.index[id.UUID] = append(s.ids, id), i
	return i, false
}

func (s *idSet) has(id uuid.UUID) bool {
	_, ok := s.index[id]
	return ok
}

// view is the journal together with the events that are not projected yet. The zero value has no vessels.
type view struct {
	editor     Editor
	partitions []store.Partition
	wanted     *idSet
	// ahead has the facts of the events that are not projected yet.
	ahead map[uuid.UUID]projection.PackedFacts
	// reach is, for each partition, the offset after the last waiting event of a wanted vessel.
	reach map[int]int64

	// These are read from the topic when they are first needed.
	lastCreated []createdSummary         // indexed as the wanted ids are
	importHides map[uuid.UUID]importHide // of the blocks that were read
	blocksRead  map[topic.Range]bool
	otherHides  map[uuid.UUID]projection.Mark // each vessel's latest hide that is not an import's
	lostEvents  *bool
}

func (v *view) offline() bool { return v.editor.Keyspace == nil }

// view reads the topic beyond the checkpoints. It keeps the events of the wanted vessels or, with everyVessel,
// all of them.
func (ed Editor) view(ctx context.Context, wanted *idSet, everyVessel bool) (*view, error) {
	partitions, err := ed.partitions(ctx)
	if err != nil {
		return nil, err
	}
	v := &view{
		editor: ed, partitions: partitions, wanted: wanted,
		ahead: map[uuid.UUID]projection.PackedFacts{}, reach: map[int]int64{},
		importHides: map[uuid.UUID]importHide{}, blocksRead: map[topic.Range]bool{},
	}
	return v, v.scan(ctx, store.Ranges(partitions, store.Partition.Waiting), everyVessel, func(r ingest.Judged) {
		v.ahead[r.Vessel] = v.ahead[r.Vessel].Unpack().Merge(r.Facts).Pack()
		if wanted.has(r.Vessel) {
			v.reach[r.Record.Partition] = r.Record.Offset + 1
		}
	})
}

// scan gives visit each record in the ranges that changes a wanted vessel or, with everyVessel, any vessel.
func (v *view) scan(ctx context.Context, ranges []topic.Range, everyVessel bool, visit func(ingest.Judged)) error {
	return eachChange(ctx, v.scanner(everyVessel), ranges, visit)
}

func (v *view) scanner(everyVessel bool) ingest.Scan {
	scan := v.editor.scan()
	if !everyVessel {
		scan.Wanted = v.wanted.has
		if len(v.wanted.ids) == 1 {
			scan.Only = v.wanted.ids[0].UUID
		}
	}
	return scan
}

// eachChange gives visit each record of the scan that changes a vessel.
func eachChange(ctx context.Context, scan ingest.Scan, ranges []topic.Range, visit func(ingest.Judged)) error {
	return scan.Run(ctx, ranges, func(records []ingest.Judged) error {
		for _, r := range records {
			if r.Applies() {
				visit(r)
			}
		}
		return nil
	})
}

const journalsAtOnce = store.Buckets * store.MaxKeys

// read visits the vessels in order, with their facts.
func (v *view) read(ctx context.Context, ids []ID, visit func(ID, projection.Facts) error) (err error) {
	for some := range slices.Chunk(ids, journalsAtOnce) {
		var journals map[uuid.UUID]projection.Journal
		if !v.offline() {
			uuids := make([]uuid.UUID, len(some))
			for i, id := range some {
				uuids[i] = id.UUID
			}
			if journals, err = v.editor.Keyspace.Journal.Read(ctx, uuids); err != nil {
				return err
			}
		}
		for _, id := range some {
			if err := visit(id, journals[id.UUID].Merged().Merge(v.ahead[id.UUID].Unpack())); err != nil {
				return err
			}
		}
	}
	return nil
}

var errEnough = errors.New("the visitor has seen enough")

// each visits the vessels that exist, in no order, until visit returns false.
func (v *view) each(ctx context.Context, visit func(projection.Vessel) bool) error {
	if v.offline() {
		return nil
	}
	for j, err := range v.editor.Keyspace.Journal.Scan(ctx) {
		vessel, exists := j.Merged().Vessel(j.ID)
		if err != nil || exists && v.ahead[j.ID] == "" && !visit(vessel) {
			return err
		}
	}
	// A vessel with events that are not projected yet may have no journal row, so a scan would miss it.
	ahead := make([]ID, 0, len(v.ahead))
	for id := range v.ahead {
		ahead = append(ahead, ID{UUID: id})
	}
	err := v.read(ctx, ahead, func(id ID, f projection.Facts) error {
		if vessel, exists := f.Vessel(id.UUID); exists && !visit(vessel) {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// Facts returns a vessel's facts as they will be once the projector has caught up.
func (ed Editor) Facts(ctx context.Context, id ID) (facts projection.Facts, err error) {
	var wanted idSet
	wanted.add(id)
	view, err := ed.view(ctx, &wanted, false)
	if err != nil {
		return facts, err
	}
	err = view.read(ctx, wanted.ids, func(_ ID, f projection.Facts) error {
		facts = f
		return nil
	})
	return facts, err
}
