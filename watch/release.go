package watch

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/projection"
	"github.com/vesselprojector/vessel-projector/query"
)

// due is a vessel to report, and the first record that mentions it.
type due struct {
	vessel    uuid.UUID
	partition int
	offset    int64
}

// release reports, once each, the vessels whose events are before the checkpoints.
func (s *session) release(ctx context.Context, k *store.Keyspace, projected positions) error {
	var queue []due
	seen, read := map[uuid.UUID]bool{}, positions{}
	for _, id := range slices.Sorted(maps.Keys(s.partitions)) {
		p := s.partitions[id]
		read[id] = p.read
		count, _ := slices.BinarySearchFunc(p.waiting, projected[id].Next, func(m mention, next int64) int { return cmp.Compare(m.offset, next) })
		applied, err := s.applied(ctx, k, id, p.waiting[:count])
		if err != nil {
			return err
		}
		p.waiting = p.waiting[count:]
		for _, m := range applied {
			if !seen[m.vessel] {
				seen[m.vessel] = true
				queue = append(queue, due{m.vessel, id, m.offset})
			}
		}
	}
	reached := earliest(read, projected)
	if err := s.announce(ctx, k, queue, reached); err != nil {
		return err
	}
	s.advance(reached)
	return nil
}

// applied returns the mentions that the projector did not refuse.
func (s *session) applied(ctx context.Context, k *store.Keyspace, partition int, mentions []mention) ([]mention, error) {
	var doubtful []store.RecordID
	for _, m := range mentions {
		if m.refusal != "" {
			doubtful = append(doubtful, store.RecordID{Partition: partition, Offset: m.offset})
		}
	}
	refused := map[int64]bool{}
	for ids := range slices.Chunk(doubtful, store.MaxKeys) {
		ctx, cancel := s.bound(ctx)
		deadLetters, err := k.DeadLetters.Get(ctx, ids)
		cancel()
		if err != nil {
			return nil, err
		}
		for _, d := range deadLetters {
			refused[d.Offset] = true
		}
	}
	var kept []mention
	for _, m := range mentions {
		switch {
		case refused[m.offset]:
		case m.vessel != uuid.Nil:
			kept = append(kept, m)
		default: // its key is no proof of its vessel
			return nil, lost(fmt.Errorf("the projector read record %s and this watch cannot (%s), so it needs the projector's schema registry and release",
				events.Receipt{Topic: k.Topic, Partition: partition, Offset: m.offset}, m.refusal))
		}
	}
	return kept, nil
}

// announce reads the vessels' rows and yields them. Each token stops, in every
// partition, at the first record whose vessel is still in the queue.
func (s *session) announce(ctx context.Context, k *store.Keyspace, queue []due, reached positions) error {
	at := maps.Clone(reached)
	// The fingerprint stays that of reached, as any record tells one topic from another.
	stopAt := func(d due) {
		at[d.partition] = topic.Position{Next: d.offset, Fingerprint: reached[d.partition].Fingerprint}
	}
	for _, d := range slices.Backward(queue) {
		stopAt(d)
	}
	for some := range slices.Chunk(queue, store.MaxKeys) {
		rows, err := s.rows(ctx, k, some)
		if err != nil {
			return err
		}
		for _, d := range some {
			at[d.partition], queue = reached[d.partition], queue[1:]
			if len(queue) > 0 {
				stopAt(queue[0])
			}
			change := Change{UUID: d.vessel, Gone: true, Token: s.tokens.encode(s.topic, at)}
			row, found := rows[d.vessel]
			if vessel := query.Vessel(row); found && (s.Unrestricted || vessel.VisibleTo(s.Center)) {
				change.Gone, change.Vessel = false, vessel
			}
			if !s.yield(change) {
				return errStopped
			}
		}
	}
	return nil
}

func (s *session) rows(ctx context.Context, k *store.Keyspace, queue []due) (map[uuid.UUID]projection.Vessel, error) {
	ids := make([]uuid.UUID, len(queue))
	for i, d := range queue {
		ids[i] = d.vessel
	}
	ctx, cancel := s.bound(ctx)
	defer cancel()
	return k.Rows.Vessels(ctx, ids)
}
