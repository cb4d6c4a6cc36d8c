// Package deadletter chooses, exports, dismisses and purges refused records.
package deadletter

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/ingest/salvage"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

// Refusal is a dead letter without its record's bytes, but with what can be read of its event.
type Refusal struct {
	store.DeadLetter
	Source, Type string

	events  []salvage.Event
	several bool
	effect  salvage.Effect
}

// Describe reads what it can of a refused record.
func Describe(d store.DeadLetter) Refusal {
	reading, effect := ingest.Reread(&d)
	first := reading.Events[0]
	r := Refusal{
		DeadLetter: d, Source: first.Source, Type: string(first.Type),
		events: reading.Events, several: reading.Several, effect: effect,
	}
	key, _ := uuid.ParseBytes(d.Key)
	r.Subject = cmp.Or(d.Subject, first.Subject, key)
	r.Key, r.Value, r.Headers = nil, nil, nil
	return r
}

// Event returns what can be read of the record's event for that vessel, or else of its first event.
func (r Refusal) Event(vessel uuid.UUID) salvage.Event {
	return r.events[max(0, slices.IndexFunc(r.events, func(e salvage.Event) bool { return e.Subject == vessel }))]
}

func (r Refusal) names(vessel uuid.UUID) bool {
	return r.Subject == vessel || vessel != uuid.Nil && r.Event(vessel).Subject == vessel ||
		slices.Contains(r.effect.Doubts, vessel) ||
		slices.ContainsFunc(r.effect.Hides, func(h salvage.Hide) bool { return h.Vessel == vessel })
}

func recordIDs(all []Refusal) (ids []store.RecordID) {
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
	Dismissed bool       // include dismissed dead letters
	Unpurged  bool       // leave out purged dead letters
	// Republished, if set, reads the topic, and chooses only the dead letters whose event
	// has since been published without a fault.
	Republished *ingest.Scan
	Limit       int // the first so many; 0 for all
}

// Choose returns the dead letters that f chooses, in the topic's order.
func (f Filter) Choose(ctx context.Context, letters store.DeadLetterReader) (chosen []Refusal, err error) {
	keepFirst := func() {
		slices.SortFunc(chosen, func(a, b Refusal) int { return a.Compare(b.DeadLetter) })
		if f.Limit > 0 {
			chosen = chosen[:min(len(chosen), f.Limit)]
		}
	}
	reason := strings.ToLower(f.Reason)
	for d, err := range letters.Scan(ctx) {
		if err != nil {
			return nil, err
		}
		if d.Dismissed && !f.Dismissed || d.Purged() && f.Unpurged || !strings.Contains(strings.ToLower(d.Reason), reason) {
			continue
		}
		if r := Describe(d); (f.Source == "" || r.Source == f.Source) && (f.Subject == nil || r.names(*f.Subject)) {
			chosen = append(chosen, r)
		}
		if f.Limit > 0 && len(chosen) > 2*f.Limit && f.Republished == nil {
			keepFirst()
		}
	}
	if f.Republished != nil && len(chosen) > 0 {
		chosen, err = republished(ctx, *f.Republished, chosen)
	}
	keepFirst()
	return chosen, err
}
