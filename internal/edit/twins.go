package edit

import (
	"cmp"
	"iter"
	"slices"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Twins are vessels that share an identifier. No table is keyed by identifier, so finding them reads every vessel.

// twinKey stands for an identifier. It is the end of the UUID that the identifier would give a vessel, so a vessel
// that was made from an identifier has that key even without the attribute.
type twinKey [8]byte

func twinKeyOf(id uuid.UUID) twinKey { return twinKey(id[8:]) }

// identifiers returns the vessel's identifying attributes, normalized as ids are. It leaves out placeholders.
func identifiers(attributes events.Attributes) (all []events.ID) {
	for kind, value := range attributes.All() {
		if slices.Contains(projection.Identifiers[:], kind) {
			if id, err := events.NewID(kind, value); err == nil {
				all = append(all, id)
			}
		}
	}
	return all
}

// twinKeys returns the keys that a vessel has. Its own UUID gives one if that may have been made from an id.
func twinKeys(v projection.Vessel) (keys []twinKey) {
	if v.UUID.Version() == 5 {
		keys = append(keys, twinKeyOf(v.UUID))
	}
	for _, id := range identifiers(v.Attributes) {
		if id.UUID != v.UUID {
			keys = append(keys, twinKeyOf(id.UUID))
		}
	}
	return keys
}

// Twin is a vessel, and an identifier that it shares with another.
type Twin struct {
	Shared events.ID
	Vessel projection.Vessel
}

// AllTwins returns the twins among the vessels, ordered by what they share. It reads the vessels a second time if
// there are any, so that it need not hold the others.
func AllTwins(vessels iter.Seq2[projection.Vessel, error]) ([]Twin, error) {
	seen, groups := map[twinKey]bool{}, map[twinKey][]projection.Vessel{}
	for v, err := range vessels {
		if err != nil {
			return nil, err
		}
		for _, key := range twinKeys(v) {
			if seen[key] {
				groups[key] = nil
			}
			seen[key] = true
		}
	}
	if len(groups) == 0 {
		return nil, nil
	}
	shared := map[twinKey]events.ID{}
	for v, err := range vessels {
		if err != nil {
			return nil, err
		}
		for _, key := range twinKeys(v) {
			if group, ok := groups[key]; ok {
				groups[key] = append(group, v)
			}
		}
		for _, id := range identifiers(v.Attributes) {
			if key := twinKeyOf(id.UUID); len(groups[key]) > 0 {
				shared[key] = id
			}
		}
	}
	var twins []Twin
	for key, group := range groups {
		if len(group) < 2 {
			continue // a vessel changed between the two reads
		}
		for _, v := range group {
			twins = append(twins, Twin{shared[key], v})
		}
	}
	slices.SortFunc(twins, func(a, b Twin) int {
		return cmp.Or(cmp.Compare(a.Shared.Kind, b.Shared.Kind), cmp.Compare(a.Shared.Value, b.Shared.Value),
			cmp.Compare(a.Vessel.Name, b.Vessel.Name), projection.CompareUUIDs(a.Vessel.UUID, b.Vessel.UUID))
	})
	return twins, nil
}
