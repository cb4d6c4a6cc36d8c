package pipeline

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// entryMaker turns written rounds into each partition's entries of the change log.
type entryMaker struct {
	logged map[int]int64 // the offset at which each partition's next entry starts
	// carried is the vessels with events past that offset. A round can end in the
	// middle of a fetch, and only a whole fetch moves the offset.
	carried map[int][]store.Change
}

// entries returns the entries that take the change log as far as a written round takes the checkpoints.
func (m *entryMaker) entries(r *round) (entries []store.Entry) {
	for partition, from := range m.logged {
		own := make([]store.Change, len(r.changed[partition]))
		for i, w := range r.changed[partition] {
			own[i] = store.Change{UUID: w.id, Audience: w.audience}
		}
		m.carried[partition] = append(m.carried[partition], own...)
		to, fetched := r.reached[partition]
		if !fetched || to.Next == from {
			continue
		}
		entries = append(entries, store.Entry{Series: store.Series(partition), From: from, To: to.Next, Changes: m.carried[partition]})
		m.logged[partition], m.carried[partition] = to.Next, nil
		if r.midFetch[partition] {
			m.carried[partition] = own
		}
	}
	return entries
}

// joinEntries joins each partition's small entries, which must come in order.
func joinEntries(entries []store.Entry) (joined []store.Entry) {
	const mostChanges = 4096
	last := map[store.Series]int{}
	for _, e := range entries {
		if i, ok := last[e.Series]; ok && len(joined[i].Changes)+len(e.Changes) <= mostChanges {
			joined[i].To, joined[i].Changes = e.To, append(joined[i].Changes, e.Changes...)
			continue
		}
		last[e.Series] = len(joined)
		joined = append(joined, e)
	}
	return joined
}

// rewrite tells readers of the rows that a replay, a repair or an upgrade writes.
// It logs their vessels first, so that readers find them even if the command is killed.
type rewrite struct {
	urgent *series
	// Only a replay has this series, which names every vessel. Its urgent series names only those that it changes.
	routine *series
}

func newRewrite() *rewrite { return &rewrite{urgent: newSeries(false)} }

func newReplayRewrite() *rewrite { return &rewrite{urgent: newSeries(false), routine: newSeries(true)} }

// log must succeed before the plans are applied.
func (r *rewrite) log(ctx context.Context, k *store.Keyspace, plans []projection.Plan) error {
	var urgent, routine []store.Change
	for i := range plans {
		change := store.Change{UUID: plans[i].ID, Audience: plans[i].Audience}
		if r.routine != nil {
			routine = append(routine, change)
		}
		if r.routine == nil || !plans[i].Routine {
			urgent = append(urgent, change)
		}
	}
	if err := r.urgent.log(ctx, k, urgent); err != nil || r.routine == nil {
		return err
	}
	return r.routine.log(ctx, k, routine)
}

// finish says that every vessel that was logged is written.
func (r *rewrite) finish(ctx context.Context, k *store.Keyspace) error {
	for _, s := range []*series{r.urgent, r.routine} {
		if s == nil || s.Entries == 0 {
			continue
		}
		if err := s.store(ctx, k, true); err != nil {
			return err
		}
	}
	return nil
}

// series writes one of a rewrite's sequences of entries.
type series struct {
	id       store.Series
	turn     chan struct{} // held while one group is logged
	attempts int64
	store.Rewrite
}

func newSeries(routine bool) *series {
	return &series{id: store.Series(-1 - rand.Int64()), turn: make(chan struct{}, 1), Rewrite: store.Rewrite{Routine: routine}}
}

func (s *series) log(ctx context.Context, k *store.Keyspace, changes []store.Change) error {
	if len(changes) == 0 {
		return nil
	}
	if err := send(ctx, s.turn, struct{}{}); err != nil {
		return err
	}
	defer func() { <-s.turn }()
	// An entry that failed may still land, so its key is never used again.
	s.attempts++
	entry := store.Entry{Series: s.id, From: s.Entries, To: s.attempts, Changes: changes}
	if err := k.Changes.Append(ctx, []store.Entry{entry}); err != nil {
		return err
	}
	s.Entries = entry.To
	return s.store(ctx, k, false)
}

func (s *series) store(ctx context.Context, k *store.Keyspace, done bool) error {
	s.At, s.Done = time.UnixMicro(max(k.Now().UnixMicro(), s.At.UnixMicro()+1)), done
	return k.Changes.SetRewrite(ctx, k.Topic, s.id, s.Rewrite)
}
