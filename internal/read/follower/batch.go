package follower

import (
	"bytes"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/read/changelog"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// The follower keeps a batch until this many later batches or changes have come. A feed that is further behind
// catches up from the change log.
const keepBatches, keepChanges = 128, 1 << 16

// batch is the vessels that changed between two positions. It is never changed, so feeds share it.
type batch struct {
	changes     []store.Change // in the order of their UUIDs
	partial     bool           // more vessels follow the last of these
	within, end place
	step        uint64    // the follower's step at its end; 0 if that is unknown
	at          time.Time // when that step was current

	withinToken, endToken func() string
}

func newBatch(s *State, from, to changelog.Position, changes []store.Change) *batch {
	b := &batch{changes: changes, step: s.step, at: s.at}
	b.within = place{Keyspace: s.Keyspace.Name, ID: s.Keyspace.ID, Log: from, Batch: &to}
	b.end = place{Keyspace: s.Keyspace.Name, ID: s.Keyspace.ID, Log: to}
	b.withinToken, b.endToken = sync.OnceValue(b.within.encode), sync.OnceValue(b.end.encode)
	return b
}

// addBatch records the changes that have led to the state's position.
func (s *State) addBatch(from changelog.Position, changes []store.Change) {
	if len(changes) == 0 {
		return
	}
	s.step++
	if s.shared == nil {
		return
	}
	first, later := len(s.batches), len(changes)
	for first > 0 && len(s.batches)-first < keepBatches && later < keepChanges {
		first--
		later += len(s.batches[first].changes)
	}
	s.batches = slices.Concat(s.batches[first:], []*batch{newBatch(s, from, s.position, changes)})
}

// batchAfter returns the batch that follows a step, or nil if it is not kept.
func (s *State) batchAfter(step uint64) *batch {
	if step == 0 || s.step-step > uint64(len(s.batches)) {
		return nil
	}
	return s.batches[len(s.batches)-int(s.step-step)]
}

// compareIDs is the order of a batch, which tokens rely on.
func compareIDs(a, b uuid.UUID) int { return bytes.Compare(a[:], b[:]) }

// changeSet merges the changes of each vessel.
type changeSet map[uuid.UUID]projection.Audience

func (set changeSet) add(c store.Change) { set[c.UUID] = set[c.UUID].Union(c.Audience) }

func (set changeSet) visit(c store.Change) error {
	set.add(c)
	return nil
}

func (set changeSet) sorted() []store.Change {
	changes := make([]store.Change, len(set))
	for i, id := range slices.SortedFunc(maps.Keys(set), compareIDs) {
		changes[i] = store.Change{UUID: id, Audience: set[id]}
	}
	return changes
}

func idsOf(changes []store.Change) []uuid.UUID {
	ids := make([]uuid.UUID, len(changes))
	for i, c := range changes {
		ids[i] = c.UUID
	}
	return ids
}
