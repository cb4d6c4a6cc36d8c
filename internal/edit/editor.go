// Package edit turns what a person or a file wants into events, and says what
// came of them. It also gives a vessel's history.
//
// It plans against the facts as they will be once the projector has caught up,
// so it never waits for one. The caller publishes the plan's events.
package edit

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/registry"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Editor is a keyspace together with its topic, which is ahead of it.
type Editor struct {
	Keyspace *store.Keyspace
	Log      topic.Log
	Schemas  *registry.Client // nil if there is none
	// Progress, if set, is told how many offsets of the topic have been read.
	Progress func(done, total int64)
}

// ID is a vessel, and what a person calls it.
type ID struct {
	UUID uuid.UUID
	Text string // such as imo:9074729; empty if that is the UUID
}

func (id ID) String() string {
	if id.Text == "" {
		return id.UUID.String()
	}
	return id.Text
}

func (ed Editor) partitions(ctx context.Context) ([]store.Partition, error) {
	if err := ed.Keyspace.CheckComplete(); err != nil {
		return nil, err
	}
	return store.Partitions(ctx, ed.Keyspace, ed.Log)
}

func (ed Editor) scan() ingest.Scan {
	return ingest.Scan{Log: ed.Log, Registry: ed.Schemas, DeadLetters: ed.Keyspace.DeadLetters, Progress: ed.Progress}
}

// view is the journal together with the events that are not projected yet.
type view struct {
	journal store.Journal
	ahead   map[uuid.UUID]string // their facts, encoded, as there may be millions
	// reach is, by partition, the offset after the wanted vessels' last such event.
	reach map[int]int64
}

// view reads the topic beyond the checkpoints. It keeps the events of the wanted
// vessels, or with everyVessel all of them.
func (ed Editor) view(ctx context.Context, wanted map[uuid.UUID]int32, everyVessel bool) (*view, error) {
	partitions, err := ed.partitions(ctx)
	if err != nil {
		return nil, err
	}
	ranges := make([]topic.Range, len(partitions))
	for i, p := range partitions {
		ranges[i] = topic.Range{Partition: i, From: p.Position, Until: p.End}
	}
	isWanted := func(id uuid.UUID) bool {
		_, ok := wanted[id]
		return ok
	}
	scan := ed.scan()
	if !everyVessel {
		scan.Wanted = isWanted
		if len(wanted) == 1 {
			scan.Only = slices.Collect(maps.Keys(wanted))[0]
		}
	}
	v := &view{journal: ed.Keyspace.Journal, ahead: map[uuid.UUID]string{}, reach: map[int]int64{}}
	return v, scan.Run(ctx, ranges, func(records []ingest.Judged) error {
		for _, r := range records {
			if !r.Applies() {
				continue
			}
			v.ahead[r.Vessel] = string(decode(v.ahead[r.Vessel]).Merge(r.Facts).Encode())
			if isWanted(r.Vessel) {
				v.reach[r.Record.Partition] = r.Record.Offset + 1
			}
		}
		return nil
	})
}

// decode reads facts that this package encoded.
func decode(encoded string) projection.Facts {
	facts, _ := projection.DecodeFacts(encoded)
	return facts
}

const journalsAtOnce = store.Buckets * store.MaxKeys

// read visits the vessels in order, with their facts.
func (v *view) read(ctx context.Context, ids []ID, visit func(i int, f projection.Facts) error) error {
	for first := 0; first < len(ids); first += journalsAtOnce {
		some := make([]uuid.UUID, min(journalsAtOnce, len(ids)-first))
		for i := range some {
			some[i] = ids[first+i].UUID
		}
		journals, err := v.journal.Read(ctx, some)
		if err != nil {
			return err
		}
		for i, id := range some {
			if err := visit(first+i, journals[id].Merged().Merge(decode(v.ahead[id]))); err != nil {
				return err
			}
		}
	}
	return nil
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
		if v.ahead[id] != "" {
			return nil // it may have no journal row, so these are read below
		}
		return visitFacts(id, j.Merged())
	})
	if err == nil {
		ids := make([]ID, 0, len(v.ahead))
		for id := range v.ahead {
			ids = append(ids, ID{UUID: id})
		}
		err = v.read(ctx, ids, func(i int, f projection.Facts) error { return visitFacts(ids[i].UUID, f) })
	}
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}
