package deadletter

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Vessels is the part of [store.Rows] that says which vessels show.
type Vessels interface {
	Vessels(context.Context, []uuid.UUID) (map[uuid.UUID]projection.Vessel, error)
}

// restrictingType matches a type, however spelled, that can take a vessel out of sight.
var restrictingType = regexp.MustCompile(`(?i)delet|remov|hid|visib|creat`)

// isDoubtful is true of a misspelled type or visibility, a Created that restricts
// its vessel, a null value, and unreadable Avro.
func isDoubtful(d store.DeadLetter, event events.Remains) bool {
	switch {
	case event.Hides():
		return d.Timestamp.IsZero() // then the hide may be dated too early to count
	case event.Type == "":
		return d.Value == nil || d.Truncated || bytes.IndexByte(d.Value, 0) >= 0 || event.Visibility == events.CreationCenterOnly
	}
	return event.Visibility != events.AllCenters && restrictingType.MatchString(string(event.Type))
}

// StillShowing returns the open dead letters that may have been meant to hide or
// delete a vessel that is public. A plain hide or deletion is not among them, as
// it hid its vessel although it was refused.
func StillShowing(ctx context.Context, rows Vessels, all []Refusal) (showing []Refusal, err error) {
	doubtful := slices.DeleteFunc(slices.Clone(all), func(r Refusal) bool { return r.Dismissed || !r.doubtful })
	for some := range slices.Chunk(doubtful, store.MaxKeys) {
		ids := make([]uuid.UUID, len(some))
		for i, r := range some {
			ids[i] = r.Subject
		}
		vessels, err := rows.Vessels(ctx, ids)
		if err != nil {
			return nil, err
		}
		for _, r := range some {
			if vessels[r.Subject].Visibility == events.AllCenters {
				showing = append(showing, r)
			}
		}
	}
	return showing, nil
}

const dismissedAtOnce = 2000

// Dismiss marks dead letters as dealt with, and tells progress how many are done.
// Callers ask [StillShowing] first.
func Dismiss(ctx context.Context, letters store.DeadLetters, chosen []Refusal, progress func(done int)) error {
	done := 0
	for ids := range slices.Chunk(RecordIDs(chosen), dismissedAtOnce) {
		if err := letters.Dismiss(ctx, ids); err != nil {
			return fmt.Errorf("stopped after %d of %d; run it again: %w", done, len(chosen), err)
		}
		done += len(ids)
		progress(done)
	}
	return nil
}
