package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/vesselprojector/vessel-projector/internal/deadletter"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

// ErrUnread means that the projector read a record with a schema that the verification lacks.
var ErrUnread = errors.New("a record was not read")

// checkUnread makes sure that the projector could not read these records
// either. Otherwise their events would go unchecked.
func (v *verifier) checkUnread(ctx context.Context, unread []store.RecordID) error {
	read, err := deadletter.WithoutDeadLetter(ctx, v.Keyspace, unread)
	if err != nil || len(read) == 0 {
		return err
	}
	return fault.Mark(ErrUnread, "not finished: the projector read offset %d of partition %d with a schema that this check does not have",
		read[0].Offset, read[0].Partition)
}

// checkRefused reports a record that may be a hide or a deletion, whose vessel
// still shows, and that has no dead letter to tell anyone. It takes the refused
// records of one fetch, in order.
func (p *pass) checkRefused(ctx context.Context, refused []store.DeadLetter) error {
	described := make([]deadletter.Refusal, len(refused))
	for i, d := range refused {
		described[i] = deadletter.Describe(d)
	}
	showing, err := deadletter.StillShowing(ctx, p.Keyspace, described)
	if err != nil {
		return err
	}
	missing, err := deadletter.WithoutDeadLetter(ctx, p.Keyspace, deadletter.RecordIDs(showing))
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, id := range missing {
		if p.reported[id] {
			continue
		}
		p.reported[id] = true
		i, _ := slices.BinarySearchFunc(refused, id.Offset, func(d store.DeadLetter, offset int64) int { return cmp.Compare(d.Offset, offset) })
		if p.Repair != nil {
			if err := p.Keyspace.DeadLetters.Store(ctx, refused[i:i+1]); err != nil {
				return err
			}
		}
		err := p.report(Drift{
			Kind: Missing, Table: "dead_letters", UUID: described[i].Subject, Key: fmt.Sprintf("partition=%d offset=%d", id.Partition, id.Offset),
			Detail: "it may be a hide or a deletion, and the vessel still shows: " + refused[i].Reason, Repaired: p.Repair != nil,
		})
		if err != nil {
			return err
		}
	}
	return nil
}
