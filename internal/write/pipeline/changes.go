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
	series store.Series

	turn     chan struct{} // held while one group is logged
	attempts int64
	store.Rewrite
}

func newRewrite() *rewrite {
	return &rewrite{series: store.Series(-1 - rand.Int64()), turn: make(chan struct{}, 1)}
}

// log must succeed before the plans are applied.
func (r *rewrite) log(ctx context.Context, k *store.Keyspace, plans []projection.Plan) error {
	changes := make([]store.Change, len(plans))
	for i := range plans {
		changes[i] = store.Change{UUID: plans[i].ID, Audience: plans[i].Audience}
	}
	if err := send(ctx, r.turn, struct{}{}); err != nil {
		return err
	}
	defer func() { <-r.turn }()
	// An entry that failed may still land, so its key is never used again.
	r.attempts++
	entry := store.Entry{Series: r.series, From: r.Entries, To: r.attempts, Changes: changes}
	if err := k.Changes.Append(ctx, []store.Entry{entry}); err != nil {
		return err
	}
	r.Entries = entry.To
	return r.store(ctx, k, false)
}

// finish says that every vessel that was logged is written.
func (r *rewrite) finish(ctx context.Context, k *store.Keyspace) error {
	if r.Entries == 0 {
		return nil
	}
	return r.store(ctx, k, true)
}

func (r *rewrite) store(ctx context.Context, k *store.Keyspace, done bool) error {
	r.At, r.Done = time.UnixMicro(max(k.Now().UnixMicro(), r.At.UnixMicro()+1)), done
	return k.Changes.SetRewrite(ctx, k.Topic, r.series, r.Rewrite)
}
