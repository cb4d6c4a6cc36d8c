package edit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/projection"
)

// LookingForTwins is the stage that [Options.Progress] is told of. A change's results are complete when it begins.
const LookingForTwins = "looking for twins"

// twinSearch finds the twins that a plan makes or, if it hides or deletes, those that go on showing.
type twinSearch struct {
	vessels *idSet // the plan's
	removes bool   // the plan hides or deletes them
	sought  map[twinKey]holder
	// centers has the one center that still sees each vessel that is removed, or "" if it is deleted.
	centers map[int32]string
	// dropped has the identifiers that the plan takes from vessels.
	dropped map[heldKey]bool
	named   map[[2]uuid.UUID]bool
	found   faults
}

// holder is the first vessel of the plan to have an identifier. It is small because a file may have a million.
type holder struct {
	vessel int32 // an index into the plan's vessels
	kind   uint8 // an index into projection.Identifiers
}

type heldKey struct {
	vessel uuid.UUID
	key    twinKey
}

func newTwinSearch(vessels *idSet, removes bool) *twinSearch {
	return &twinSearch{
		vessels: vessels, removes: removes, sought: map[twinKey]holder{}, centers: map[int32]string{},
		dropped: map[heldKey]bool{}, named: map[[2]uuid.UUID]bool{},
	}
}

// add takes a vessel that the plan has an event for, and notes which of its identifiers to look for.
func (s *twinSearch) add(d *draft) {
	i := s.vessels.index[d.ID.UUID]
	after, _ := d.facts.Vessel(d.ID.UUID)
	var ids []events.ID
	if s.removes {
		ids = identifiersOf(d.ID, d.Vessel)
		s.centers[i] = strings.Clone(after.CreationCenter)
	} else {
		ids = s.gained(d, after)
	}
	for _, id := range ids {
		if first, taken := s.sought[twinKeyOf(id.UUID)]; taken {
			s.compare(first, after)
		} else {
			s.sought[twinKeyOf(id.UUID)] = holder{i, uint8(slices.Index(projection.Identifiers[:], id.Kind))}
		}
	}
}

// identifiersOf adds to a vessel's identifiers the one by which it was asked for, if any.
func identifiersOf(id ID, v projection.Vessel) []events.ID {
	all := identifiers(v.Attributes)
	if kind, _, _ := strings.Cut(id.Text, ":"); slices.Contains(projection.Identifiers[:], kind) {
		all = append(all, events.ID{UUID: id.UUID, Kind: kind})
	}
	return all
}

// gained returns the identifiers that the plan gives a vessel, and notes those that it takes away.
func (s *twinSearch) gained(d *draft, after projection.Vessel) []events.ID {
	if !d.existed {
		return identifiers(after.Attributes)
	}
	had, has := twinKeys(d.Vessel), twinKeys(after)
	for _, key := range had {
		if !slices.Contains(has, key) {
			s.dropped[heldKey{after.UUID, key}] = true
		}
	}
	isOld := func(id events.ID) bool { return slices.Contains(had, twinKeyOf(id.UUID)) }
	return slices.DeleteFunc(identifiers(after.Attributes), isOld)
}

// compare notes a vessel that has the same identifier as one of the plan's, if it is worth a warning.
func (s *twinSearch) compare(h holder, twin projection.Vessel) {
	id, format := s.vessels.ids[h.vessel], "warning: %s has the same %s as %s %q of %s."
	pair := [2]uuid.UUID{id.UUID, twin.UUID}
	if twin.UUID == id.UUID || s.named[pair] || s.named[[2]uuid.UUID{twin.UUID, id.UUID}] {
		return
	}
	if s.removes {
		if s.vessels.has(twin.UUID) || twin.Scope() == s.centers[h.vessel] {
			return
		}
		format = "warning: %s has the same %s as %s %q of %s, which goes on showing."
	}
	s.named[pair] = true
	s.found.add(format, id, projection.Identifiers[h.kind], twin.UUID, twin.Name, twin.CreationCenter)
}

// run names the twins among the vessels of each, which may be from before the plan was published, or after.
func (s *twinSearch) run(ctx context.Context, o Options, each vesselScan) error {
	if len(s.sought) == 0 {
		return nil
	}
	var read int64
	o.Progress.Report(LookingForTwins, read, 0)
	err := each(ctx, func(other projection.Vessel) bool {
		read++
		if read%1000 == 0 {
			o.Progress.Report(LookingForTwins, read, 0)
		}
		for _, key := range twinKeys(other) {
			if h, ok := s.sought[key]; ok && !s.dropped[heldKey{other.UUID, key}] {
				s.compare(h, other)
			}
		}
		return true
	})
	s.found.say(o)
	if s.found.count > 0 {
		o.Say(`Nothing merges such twins; "projector stats --twins" lists them all.`)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", LookingForTwins, err)
	}
	return nil
}

type vesselScan func(context.Context, func(projection.Vessel) bool) error

// eachVessel is [view.each] on a new view, which has every vessel's events.
func (ed Editor) eachVessel(ctx context.Context, visit func(projection.Vessel) bool) error {
	v, err := ed.view(ctx, &idSet{}, true)
	if err != nil {
		return err
	}
	return v.each(ctx, visit)
}
