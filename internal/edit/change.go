// Package edit turns what a person or a file wants into events, and says what came of them.
package edit

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/csvimport"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Change is what a person asks of a vessel. Given the vessel as it is, it
// returns an event's data, and a time at which that wins.
type Change func(f projection.Facts, v projection.Vessel, now time.Time) (events.Data, time.Time)

// Hide is the [Change] that hides a vessel from other centers.
func Hide(f projection.Facts, _ projection.Vessel, now time.Time) (events.Data, time.Time) {
	return events.VisibilityChanged{Visibility: events.CreationCenterOnly}, after(now, f.Revealed)
}

// Reveal is the [Change] that shows a vessel to every center.
func Reveal(f projection.Facts, _ projection.Vessel, now time.Time) (events.Data, time.Time) {
	return events.VisibilityChanged{Visibility: events.AllCenters}, after(now, f.Hidden, f.Restriction())
}

// Delete is the [Change] that removes a vessel.
func Delete(f projection.Facts, _ projection.Vessel, now time.Time) (events.Data, time.Time) {
	return events.Deleted{}, after(now, f.Created.Mark)
}

// Rename returns the [Change] that gives a vessel another name.
//
// That takes a Created, which also states the visibility, and brings back a
// vessel that was deleted before its time. So it is dated not now, but as early
// as wins: just after the Created that it replaces, and after every import.
// Whatever else happens to the vessel, however late it arrives, then follows it.
func Rename(name string) Change {
	return func(f projection.Facts, v projection.Vessel, _ time.Time) (events.Data, time.Time) {
		renamed := events.Created{Name: name, Category: v.Category, CreationCenter: v.CreationCenter, Visibility: v.Visibility}
		// A hide stands by itself, and repeating it would make this look like the
		// hide. But one from an earlier topic is lost to whoever reads only this one.
		if era, _ := f.Hidden.Origin(); f.Created.Public && era == 0 {
			renamed.Visibility = events.AllCenters
		}
		return renamed, later(f.Created.When().Add(time.Microsecond), csvimport.AfterImports)
	}
}

// after steps by a millisecond, which leaves room for renames that cross the event.
func after(at time.Time, rivals ...projection.Mark) time.Time {
	for _, rival := range rivals {
		if rival.Set() {
			at = later(at, rival.When().Add(time.Millisecond))
		}
	}
	return at
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// Step is a change to one vessel.
type Step struct {
	Event events.Event
	// Refusal says why the event must not be published, if so.
	Refusal string
	before  projection.Facts
}

// ReplacesImport reports whether the step is a rename that takes the place of
// an import's Created, and so will outrank later imports.
func (s Step) ReplacesImport() bool {
	return s.Event.Data.Type() == events.TypeCreated && s.before.Created.When().Before(csvimport.AfterImports)
}

// Plan returns a step for each vessel, dated by the keyspace's clock. It takes
// account of the events that are not projected yet.
func (r Register) Plan(ctx context.Context, change Change, source string, ids []uuid.UUID) ([]Step, error) {
	facts, err := r.current(ctx, ids)
	if err != nil {
		return nil, err
	}
	steps, now := make([]Step, len(ids)), r.Keyspace.Now()
	for i, id := range ids {
		s := Step{Event: events.Event{ID: uuid.NewString(), Source: source, Subject: id}, before: facts[id]}
		s.Refusal = s.date(change, now)
		if s.Refusal == "" {
			s.Event, err = s.Event.Normalize()
		}
		if err != nil {
			return nil, fmt.Errorf("vessel %s: %w", id, err)
		}
		steps[i] = s
	}
	return steps, nil
}

func (s *Step) date(change Change, now time.Time) (refusal string) {
	e := &s.Event
	v, exists := s.before.Vessel(e.Subject)
	e.Data, e.Time = change(s.before, v, now)
	switch {
	case !exists && !s.before.EverCreated:
		return "no such vessel"
	case !exists && e.Data.Type() != events.TypeDeleted:
		return "it was deleted"
	case e.CheckClock(now) == nil:
		return ""
	case s.outcome(v, exists) == projection.InEffect && e.Data.Type() != events.TypeCreated:
		e.Time = now // an event dated further ahead still has done the job
		return ""
	}
	return fmt.Sprintf("it has an event dated %s, and none that follows that is accepted before %s",
		e.Time.UTC().Format(time.RFC3339), e.Time.Add(time.Second-events.MaxClockLead).UTC().Format(time.RFC3339))
}

func (s Step) outcome(v projection.Vessel, exists bool) projection.Outcome {
	renamed, isRename := s.Event.Data.(events.Created)
	switch {
	case !isRename:
		return projection.FactsOf(s.Event, 0, 0).Outcome(v, exists)
	case !exists:
		return projection.NoVessel
	case v.Name != renamed.Name:
		return projection.Overruled
	}
	return projection.InEffect
}

// Result is what the tables show after a step.
type Result struct {
	Outcome projection.Outcome
	// Vessel has only its UUID and its last name, if it is gone.
	Vessel projection.Vessel
	// Revived means that a rename crossed a deletion that was dated no later.
	Revived bool
}

// Results returns one for each step, once their events are projected.
func Results(ctx context.Context, k *store.Keyspace, steps []Step) ([]Result, error) {
	results := make([]Result, 0, len(steps))
	for some := range slices.Chunk(steps, store.MaxKeys) {
		var ids, renamed []uuid.UUID
		for _, s := range some {
			ids = append(ids, s.Event.Subject)
			if s.Event.Data.Type() == events.TypeCreated {
				renamed = append(renamed, s.Event.Subject)
			}
		}
		vessels, err := k.Rows.Vessels(ctx, ids)
		if err != nil {
			return nil, err
		}
		journals, err := k.Journal.Read(ctx, renamed)
		if err != nil {
			return nil, err
		}
		for _, s := range some {
			id := s.Event.Subject
			v, exists := vessels[id]
			result := Result{Outcome: s.outcome(v, exists), Vessel: v}
			if !exists {
				result.Vessel = projection.Vessel{UUID: id, Name: s.before.Created.Name}
			}
			if now := journals[id].Merged(); now.Exists() && now.Created.When().Equal(s.Event.Time) {
				result.Revived = !s.before.Created.Follows(now.Deleted)
			}
			results = append(results, result)
		}
	}
	return results, nil
}
