// Package deadletter chooses, exports and dismisses refused records.
package deadletter

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

// Refusal is a dead letter without its record's bytes, and what can be read of its event.
type Refusal struct {
	store.DeadLetter
	Source, Type string

	event    events.Remains
	doubtful bool // it counts as no hide, but may have been meant as one
}

// Describe reads what it can of a refused event.
func Describe(d store.DeadLetter) Refusal {
	event := events.Salvage(events.Record{Value: d.Value, Headers: d.Headers})
	r := Refusal{DeadLetter: d, Source: event.Source, Type: string(event.Type), event: event, doubtful: isDoubtful(d, event)}
	key, _ := uuid.ParseBytes(d.Key)
	r.Subject = cmp.Or(d.Subject, event.Subject, key)
	r.Key, r.Value, r.Headers = nil, nil, nil
	return r
}

// RecordIDs returns the places of the records.
func RecordIDs(all []Refusal) (ids []store.RecordID) {
	for _, r := range all {
		ids = append(ids, r.ID())
	}
	return ids
}

// Filter chooses dead letters. Its zero value chooses those that are open.
type Filter struct {
	Source    string     // must equal the event's
	Reason    string     // must occur in the reason, in any case
	Subject   *uuid.UUID // nil for any
	Dismissed bool       // include the dismissed ones
	// Republished, if set, reads the topic, and chooses only those whose event
	// has since been published without a fault.
	Republished *ingest.Scan
	Limit       int // the first so many; 0 for all
}

// Choose returns the dead letters that f chooses, in the topic's order.
func (f Filter) Choose(ctx context.Context, letters store.DeadLetters) (chosen []Refusal, err error) {
	keepFirst := func() {
		slices.SortFunc(chosen, func(a, b Refusal) int { return a.Compare(b.DeadLetter) })
		if f.Limit > 0 {
			chosen = chosen[:min(len(chosen), f.Limit)]
		}
	}
	reason := strings.ToLower(f.Reason)
	err = letters.Scan(ctx, func(page []store.DeadLetter) error {
		for _, d := range page {
			if d.Dismissed && !f.Dismissed || !strings.Contains(strings.ToLower(d.Reason), reason) {
				continue
			}
			if r := Describe(d); (f.Source == "" || r.Source == f.Source) && (f.Subject == nil || r.Subject == *f.Subject) {
				chosen = append(chosen, r)
			}
		}
		if f.Limit > 0 && len(chosen) > 2*f.Limit && f.Republished == nil {
			keepFirst()
		}
		return nil
	})
	if err == nil && f.Republished != nil && len(chosen) > 0 {
		chosen, err = republished(ctx, *f.Republished, chosen)
	}
	keepFirst()
	return chosen, err
}

// Export gives write each chosen event in turn, as a line that "publish" reads.
// It returns those whose records hold no whole JSON event.
func Export(ctx context.Context, letters store.DeadLetters, chosen []Refusal, write func(line []byte)) (left []Refusal, err error) {
	for ids := range slices.Chunk(RecordIDs(chosen), store.MaxKeys) {
		records, err := letters.Get(ctx, ids)
		if err != nil {
			return nil, err
		}
		slices.SortFunc(records, store.DeadLetter.Compare)
		for _, d := range records {
			line, ok := events.Record{Value: d.Value, Headers: d.Headers}.Structured()
			if ok && !d.Truncated {
				write(line)
			} else {
				left = append(left, Describe(d))
			}
		}
	}
	return left, nil
}
