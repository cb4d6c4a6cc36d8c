package edit

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/projection"
)

// view is the journal together with the events that are not projected yet.
type view struct {
	editor  Editor
	journal store.Journal
	wanted  map[uuid.UUID]int32 // indexes into ofWanted
	// The facts of those events, encoded, as there may be millions.
	ofWanted []string
	ofOthers map[uuid.UUID]string
	// reach is, by partition, the offset after the wanted vessels' last such event.
	reach map[int]int64

	partitions []store.Partition
	// These are read from the topic when they are first needed.
	lastCreated []createdSummary // indexed as ofWanted is
	hides       map[uuid.UUID]hides
	hidesRead   map[topic.Range]bool
}

func (v *view) wants(id uuid.UUID) bool {
	_, ok := v.wanted[id]
	return ok
}

// view reads the topic beyond the checkpoints. It keeps the events of the wanted
// vessels, which are numbered from 0, or with everyVessel all of them.
func (ed Editor) view(ctx context.Context, wanted map[uuid.UUID]int32, everyVessel bool) (*view, error) {
	partitions, err := ed.partitions(ctx)
	if err != nil {
		return nil, err
	}
	ranges := make([]topic.Range, len(partitions))
	for i, p := range partitions {
		ranges[i] = topic.Range{Partition: i, From: p.Position, Until: p.End}
	}
	v := &view{
		editor: ed, journal: ed.Keyspace.Journal, partitions: partitions, wanted: wanted,
		ofWanted: make([]string, len(wanted)), ofOthers: map[uuid.UUID]string{}, reach: map[int]int64{},
		hides: map[uuid.UUID]hides{}, hidesRead: map[topic.Range]bool{},
	}
	scan := ed.scan()
	if !everyVessel {
		scan.Wanted = v.wants
		if len(wanted) == 1 {
			scan.Only = slices.Collect(maps.Keys(wanted))[0]
		}
	}
	return v, scan.Run(ctx, ranges, func(records []ingest.Judged) error {
		for _, r := range records {
			if !r.Applies() {
				continue
			}
			merged := string(decode(v.ahead(r.Vessel)).Merge(r.Facts).Encode())
			if i, ok := wanted[r.Vessel]; ok {
				v.ofWanted[i] = merged
				v.reach[r.Record.Partition] = r.Record.Offset + 1
			} else {
				v.ofOthers[r.Vessel] = merged
			}
		}
		return nil
	})
}

// ahead returns the encoded facts of a vessel's events that are not projected yet.
func (v *view) ahead(id uuid.UUID) string {
	if i, ok := v.wanted[id]; ok {
		return v.ofWanted[i]
	}
	return v.ofOthers[id]
}

// decode reads facts that this package encoded.
func decode(encoded string) projection.Facts {
	facts, _ := projection.DecodeFacts(encoded)
	return facts
}

const journalsAtOnce = store.Buckets * store.MaxKeys

// read visits the vessels in order, with their facts.
func (v *view) read(ctx context.Context, ids iter.Seq[uuid.UUID], visit func(uuid.UUID, projection.Facts) error) error {
	some := make([]uuid.UUID, 0, journalsAtOnce)
	flush := func() error {
		journals, err := v.journal.Read(ctx, some)
		if err != nil {
			return err
		}
		for _, id := range some {
			if err := visit(id, journals[id].Merged().Merge(decode(v.ahead(id)))); err != nil {
				return err
			}
		}
		some = some[:0]
		return nil
	}
	for id := range ids {
		if len(some) == journalsAtOnce {
			if err := flush(); err != nil {
				return err
			}
		}
		some = append(some, id)
	}
	return flush()
}

func uuidsOf(ids []ID) iter.Seq[uuid.UUID] {
	return func(yield func(uuid.UUID) bool) {
		for _, id := range ids {
			if !yield(id.UUID) {
				return
			}
		}
	}
}

var errEnough = errors.New("the visitor has seen enough")

// each visits the vessels that exist, in no order, until visit returns false.
func (v *view) each(ctx context.Context, visit func(projection.Vessel) bool) error {
	visitFacts := func(id uuid.UUID, f projection.Facts) error {
		if vessel, exists := f.Vessel(id); exists && !visit(vessel) {
			return errEnough
		}
		return nil
	}
	err := v.journal.Scan(ctx, func(id uuid.UUID, j projection.Journal) error {
		if v.ahead(id) != "" {
			return nil // it may have no journal row, so these are read below
		}
		return visitFacts(id, j.Merged())
	})
	if err == nil {
		err = v.read(ctx, v.eachAhead, visitFacts)
	}
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// eachAhead yields the vessels that have events that are not projected yet.
func (v *view) eachAhead(yield func(uuid.UUID) bool) {
	for id, i := range v.wanted {
		if v.ofWanted[i] != "" && !yield(id) {
			return
		}
	}
	maps.Keys(v.ofOthers)(yield)
}
