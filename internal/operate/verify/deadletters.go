package verify

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/operate/deadletter"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

// checkRefused reports a record that may be a hide or a deletion, whose vessel
// still shows, and that has no dead letter to warn anyone. It takes the refused
// records of one fetch, in order.
func (p *pass) checkRefused(ctx context.Context, refused []store.DeadLetter) error {
	described := make([]deadletter.Refusal, len(refused))
	for i, d := range refused {
		described[i] = deadletter.Describe(d)
	}
	showing, err := deadletter.StillShowing(ctx, p.Keyspace.Rows, described)
	if err != nil {
		return err
	}
	var doubted []store.RecordID
	for _, doubt := range showing {
		doubted = append(doubted, doubt.ID())
	}
	missing, err := ingest.WithoutDeadLetter(ctx, p.Keyspace.DeadLetters, doubted)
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
		i, _ := slices.BinarySearchFunc(refused, id.Offset, func(d store.DeadLetter, offset int64) int {
			return cmp.Compare(d.Offset, offset)
		})
		if p.Repair != nil {
			if err := p.Keyspace.DeadLetters.Store(ctx, refused[i:i+1]); err != nil {
				return err
			}
		}
		p.report(Drift{
			Kind: Missing, Table: "dead_letters", UUID: described[i].Subject,
			Key:    fmt.Sprintf("partition=%d offset=%d", id.Partition, id.Offset),
			Detail: "it may be a hide or a deletion, and the vessel still shows: " + refused[i].Reason, Repaired: p.Repair != nil,
		})
	}
	return nil
}
