package verify

import (
	"context"
	"fmt"
	"slices"

	"github.com/vesselprojector/vessel-projector/internal/operate"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

// checkRefused reports a record that may be a hide or a deletion, whose vessel
// still shows, and that has no dead letter to tell anyone.
func (p *pass) checkRefused(ctx context.Context, refused []store.DeadLetter) error {
	described := make([]operate.Refusal, len(refused))
	for i, d := range refused {
		described[i] = operate.Describe(d)
	}
	showing, err := operate.StillShowing(ctx, p.Keyspace, described)
	if err != nil || len(showing) == 0 {
		return err
	}
	stored, err := p.Keyspace.DeadLetters.Get(ctx, operate.RecordIDs(showing))
	if err != nil {
		return err
	}
	slices.SortFunc(stored, store.DeadLetter.Compare)
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range showing {
		if _, found := slices.BinarySearchFunc(stored, r.DeadLetter, store.DeadLetter.Compare); found {
			continue
		}
		if p.Repair != nil {
			i, _ := slices.BinarySearchFunc(refused, r.DeadLetter, store.DeadLetter.Compare)
			if err := p.Keyspace.DeadLetters.Store(ctx, refused[i:i+1]); err != nil {
				return err
			}
		}
		err := p.report(finding{drifts: []Drift{{
			Kind: Missing, Table: "dead_letters", UUID: r.Subject, Key: fmt.Sprintf("partition=%d offset=%d", r.Partition, r.Offset),
			Detail: "it may be a hide or a deletion, and the vessel still shows: " + r.Reason, Repaired: p.Repair != nil,
		}}})
		if err != nil {
			return err
		}
	}
	return nil
}
