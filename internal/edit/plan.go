package edit

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"iter"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/await"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Action is what a plan does about a vessel.
type Action string

// The actions.
const (
	New      Action = "new"
	Same     Action = "same"
	Changed  Action = "changed"
	Left     Action = "left"      // it will not show what the file says
	NoVessel Action = "no_vessel" // its departures wait for it
	Refused  Action = "refused"   // so nothing of the plan may be published
	Missing  Action = "missing"   // the file lacks it, and nothing is done
)

// Remedy is a way to get what a plan would not do.
type Remedy string

// The first four are for [Options.Allow].
const (
	AllowReveal    Remedy = "reveal"
	AllowMove      Remedy = "move"
	AllowRevive    Remedy = "revive"
	AllowOverwrite Remedy = "overwrite"

	RevealByHand     Remedy = "reveal by hand"
	SendAsCorrection Remedy = "send as a correction"
	MakeCargo        Remedy = "make it cargo"
	DateLater        Remedy = "date it later"
)

// Note says what a plan does about one vessel, and why.
type Note struct {
	ID     ID
	Action Action
	// Vessel is as it is now or, if it does not exist, as the file has it.
	Vessel  projection.Vessel
	Reasons []Reason
}

// Reason is one thing that a plan does or does not do, and what it would take to do it.
type Reason struct {
	Text     string
	Remedies []Remedy
}

// NewCenter is a center that no vessel has yet.
type NewCenter struct {
	Name string
	Like string // another center that differs only in case, if there is one
}

// Plan is the events to publish, and what is left undone.
type Plan struct {
	Counts     map[Action]int // of vessels
	NewCenters []NewCenter
	// ZeroTwins pairs a new vessel with another of its name whose id differs only in leading zeros.
	ZeroTwins [][2]ID
	// Rehidden counts the vessels that only a Created restricted, and that now get a hide too.
	Rehidden int
	// Unmatched counts the vessels that may be missing from the file, but have no
	// attribute to say what kind of id they were given.
	Unmatched int
	// Unsent counts the vessels that get no event, by what the tables will show.
	Unsent [projection.NoVessel + 1]int
	// Reach is how far each partition must be projected for the tables to show
	// the events that the plan counted on.
	Reach map[int]int64
	// Now is the clock by which the events were dated.
	Now func() time.Time

	source, idPrefix string
	steps            []step
	// replaced is nil, but for a person's rename, set or delete. Then it has, for
	// each step, the facts of the Created that the step takes the place of.
	replaced []string
}

// step is one event. Its facts are encoded, as a plan may have millions.
type step struct {
	vessel uuid.UUID
	facts  string
}

// Len returns the number of events.
func (p *Plan) Len() int { return len(p.steps) }

// Events yields them in the order to publish. They are normalized, and an
// event's ID depends only on what it says.
func (p *Plan) Events() iter.Seq[events.Event] {
	return func(yield func(events.Event) bool) {
		for _, s := range p.steps {
			sum := sha256.Sum256(append(s.vessel[:], s.facts...))
			fact := factsIn(decode(s.facts))[0]
			e := events.Event{
				ID: p.idPrefix + hex.EncodeToString(sum[:16]), Source: p.source,
				Subject: s.vessel, Time: fact.When(), Data: fact.data,
			}
			if !yield(e) {
				return
			}
		}
	}
}

// Result is what the tables show of a vessel after the plan's events.
type Result struct {
	await.Result
	// Revived means that a person's Created undid a deletion that was published at about the same time.
	Revived bool
}

// Confirm visits the vessels that have events, in order, once those are projected.
// After a person's change, a vessel that is gone has its last name.
func (p *Plan) Confirm(ctx context.Context, k *store.Keyspace, visit func(Result)) error {
	revived, err := p.findRevived(ctx, k)
	if err != nil {
		return err
	}
	intents := await.Intents{AnyVisibility: true}
	for e := range p.Events() {
		intents.Add(e)
	}
	i := -1 // a person's change has one step for each vessel
	return intents.Confirm(ctx, k, func(r await.Result) {
		i++
		if gone := r.Vessel.Name == ""; gone && p.replaced != nil {
			r.Vessel.Name = decode(p.replaced[i]).Created.Name
			if decode(p.steps[i].facts).Created.Set() {
				r.Outcome = projection.NoVessel
			}
		}
		visit(Result{r, revived[r.Vessel.UUID]})
	})
}

func (p *Plan) findRevived(ctx context.Context, k *store.Keyspace) (map[uuid.UUID]bool, error) {
	revived := map[uuid.UUID]bool{}
	if p.replaced == nil || !decode(p.steps[0].facts).Created.Set() {
		return revived, nil
	}
	vessels := func(yield func(uuid.UUID) bool) {
		for _, s := range p.steps {
			if !yield(s.vessel) {
				return
			}
		}
	}
	i := -1
	return revived, (&view{journal: k.Journal}).read(ctx, vessels, func(id uuid.UUID, now projection.Facts) error {
		i++
		ours := now.Exists() && now.Created.Time == decode(p.steps[i].facts).Created.Time
		if ours && !decode(p.replaced[i]).Created.Follows(now.Deleted) {
			revived[id] = true
		}
		return nil
	})
}
