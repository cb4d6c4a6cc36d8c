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
	"github.com/vesselprojector/vessel-projector/query"
)

// release reports, once each, the vessels whose events are before the checkpoints.
func (s *session) release(ctx context.Context, k *store.Keyspace, projected positions) error {
	var vessels []uuid.UUID
	seen, read := map[uuid.UUID]bool{}, positions{}
	for _, id := range slices.Sorted(maps.Keys(s.partitions)) {
		p := s.partitions[id]
		read[id] = p.read
		count, _ := slices.BinarySearchFunc(p.waiting, projected[id].Next, func(m mention, next int64) int { return cmp.Compare(m.offset, next) })
		applied, err := applied(ctx, k, id, p.waiting[:count])
		if err != nil {
			return err
		}
		p.waiting = p.waiting[count:]
		for _, vessel := range applied {
			if !seen[vessel] {
				seen[vessel] = true
				vessels = append(vessels, vessel)
			}
		}
	}
	reached := earliest(read, projected)
	if err := s.announce(ctx, k, vessels, reached); err != nil {
		return err
	}
	s.advance(reached)
	return nil
}

// applied returns the vessels of the records that the projector did not refuse.
func applied(ctx context.Context, k *store.Keyspace, partition int, mentions []mention) ([]uuid.UUID, error) {
	var doubtful []store.RecordID
	for _, m := range mentions {
		if m.refusal != "" {
			doubtful = append(doubtful, store.RecordID{Partition: partition, Offset: m.offset})
		}
	}
	refused := map[int64]bool{}
	for ids := range slices.Chunk(doubtful, store.MaxKeys) {
		letters, err := k.DeadLetters.Get(ctx, ids)
		if err != nil {
			return nil, err
		}
		for _, letter := range letters {
			refused[letter.Offset] = true
		}
	}
	var vessels []uuid.UUID
	for _, m := range mentions {
		switch {
		case refused[m.offset]:
		case m.vessel != uuid.Nil:
			vessels = append(vessels, m.vessel)
		default: // its key is no proof of its vessel
			return nil, lost(fmt.Errorf("the projector read record %s and this watch cannot (%s), so it needs the projector's schema registry and release",
				events.Receipt{Topic: k.Topic, Partition: partition, Offset: m.offset}, m.refusal))
		}
	}
	return vessels, nil
}

// announce reads the vessels' rows and yields them. Only the last carries the
// token of reached: resuming from an earlier one must bring the rest.
func (s *session) announce(ctx context.Context, k *store.Keyspace, vessels []uuid.UUID, reached positions) error {
	if len(vessels) == 0 {
		return nil
	}
	token, last := encodeToken(s.topic, s.done), vessels[len(vessels)-1]
	for ids := range slices.Chunk(vessels, store.MaxKeys) {
		rows, err := k.Rows.Vessels(ctx, ids)
		if err != nil {
			return err
		}
		for _, id := range ids {
			if id == last {
				token = encodeToken(s.topic, reached)
			}
			change := Change{UUID: id, Gone: true, Token: token}
			row, found := rows[id]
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
