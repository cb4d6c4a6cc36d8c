package deadletter

import (
	"context"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/progress"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

// Doubt is an open dead letter that may have been meant to hide or delete vessels that are public.
type Doubt struct {
	Refusal
	Showing []uuid.UUID
	// Unread says that a part of its record could not be read, so other vessels may be showing too.
	Unread bool
}

// StillShowing returns the dead letters that may have left a vessel showing. A plain hide or
// deletion raises no doubt, because it hid its vessel although it was refused.
func StillShowing(ctx context.Context, rows store.RowReader, all []Refusal) (doubts []Doubt, err error) {
	open := slices.DeleteFunc(slices.Clone(all), func(r Refusal) bool { return r.Dismissed })
	var doubted []uuid.UUID
	for _, r := range open {
		doubted = append(doubted, r.effect.Doubts...)
	}
	vessels, err := rows.Vessels(ctx, doubted)
	if err != nil {
		return nil, err
	}
	notPublic := func(id uuid.UUID) bool { return vessels[id].Visibility != events.AllCenters }
	for _, r := range open {
		showing := slices.DeleteFunc(slices.Clone(r.effect.Doubts), notPublic)
		if len(showing) > 0 || r.effect.Unread {
			doubts = append(doubts, Doubt{r, showing, r.effect.Unread})
		}
	}
	return doubts, nil
}

const dismissedAtOnce = 2000

// Dismiss sets the status of the chosen dead letters to dismissed. Unless forced, it dismisses
// nothing if [StillShowing] has doubts, and returns the doubts with its error.
func Dismiss(ctx context.Context, k *store.Keyspace, chosen []Refusal, force bool, report progress.Func) ([]Doubt, error) {
	doubts, err := StillShowing(ctx, k.Rows, chosen)
	if err != nil {
		return nil, err
	}
	if len(doubts) > 0 && !force {
		return doubts, fmt.Errorf("nothing was dismissed, as %d of them may leave a vessel showing; "+
			`"projector hide" or "projector delete" it, or pass --force`, len(doubts))
	}
	done := 0
	for ids := range slices.Chunk(recordIDs(chosen), dismissedAtOnce) {
		if err := k.DeadLetters.Dismiss(ctx, ids); err != nil {
			return nil, fmt.Errorf("stopped after %d of %d; run it again: %w", done, len(chosen), err)
		}
		done += len(ids)
		report.Report("dismissing", int64(done), int64(len(chosen)))
	}
	return nil, nil
}

// Purge is [Dismiss], and then removes each record's key, headers and value, and the reason, from
// this keyspace for good. The topic and other keyspaces keep their copies.
func Purge(ctx context.Context, k *store.Keyspace, chosen []Refusal, force bool, report progress.Func) ([]Doubt, error) {
	// An upgrade needs the records, to find the hides that an earlier release did not apply.
	if err := k.CheckWriteFormat(); err != nil {
		return nil, err
	}
	if doubts, err := Dismiss(ctx, k, chosen, force, report); err != nil {
		return doubts, err
	}
	done := 0
	for some := range slices.Chunk(chosen, dismissedAtOnce) {
		purged := make([]store.DeadLetter, len(some))
		for i, r := range some {
			purged[i] = ingest.Purge(r.DeadLetter, r.effect)
		}
		if err := k.DeadLetters.Store(ctx, purged); err != nil {
			return nil, fmt.Errorf("stopped after purging %d of %d; run it again: %w", done, len(chosen), err)
		}
		done += len(some)
		report.Report("purging", int64(done), int64(len(chosen)))
	}
	return nil, nil
}
