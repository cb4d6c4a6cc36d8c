package edit

import (
	"cmp"
	"context"
	"crypto/sha256"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Each of these checks reads every vessel, so it is made only when needed.

// nameKey stands for a name and a center, whatever their case and accents.
type nameKey [8]byte

func keyOf(name, center string) nameKey {
	sum := sha256.Sum256([]byte(projection.Fold(name) + "\x00" + projection.Fold(center)))
	return nameKey(sum[:len(nameKey{})])
}

// findHidden returns a hidden vessel with the row's name and center. The row is
// then probably that vessel, under an id that was made by another rule.
func (p *planner) findHidden(ctx context.Context, row events.Created) (twin uuid.UUID, found bool, err error) {
	if p.hidden == nil && p.view != nil {
		p.hidden = map[nameKey]uuid.UUID{}
		err = p.view.each(ctx, func(v projection.Vessel) bool {
			if v.Visibility != events.AllCenters {
				p.hidden[keyOf(v.Name, v.CreationCenter)] = v.UUID
			}
			return true
		})
	}
	if len(p.hidden) > 0 {
		twin, found = p.hidden[keyOf(row.Name, row.CreationCenter)]
	}
	return twin, found, err
}

// zerosKey stands for a name and an id without its leading zeros, which a spreadsheet drops from a number.
func zerosKey(id ID, name string) (key nameKey, isNumber bool) {
	kind, value, _ := strings.Cut(id.Text, ":")
	if value == "" || strings.Trim(value, "0123456789") != "" {
		return key, false
	}
	return keyOf(name, kind+":"+strings.TrimLeft(value, "0")), true
}

// noteNewID remembers a new vessel for findZeroTwins, and finds its twin if that is in the file too.
func (p *planner) noteNewID(file *File, d *draft) {
	key, isNumber := zerosKey(d.ID, d.Vessel.Name)
	if !isNumber || d.Action != New {
		return
	}
	if i, ok := p.newIDs[key]; ok {
		p.plan.ZeroTwins = append(p.plan.ZeroTwins, [2]ID{d.ID, file.ids[i]})
	}
	p.newIDs[key] = file.index[d.ID.UUID]
}

// findZeroTwins finds the vessels that the file adds again, under an id that has lost or gained leading zeros.
func (p *planner) findZeroTwins(ctx context.Context, file *File) error {
	if len(p.newIDs) == 0 {
		return nil
	}
	return p.view.each(ctx, func(v projection.Vessel) bool {
		id := idOf(v, p.IDKind)
		key, isNumber := zerosKey(id, v.Name)
		if i, ok := p.newIDs[key]; ok && isNumber {
			p.plan.ZeroTwins = append(p.plan.ZeroTwins, [2]ID{file.ids[i], id})
		}
		return true
	})
}

// findNewCenters names the centers that vessels are given and that none has yet.
func (p *planner) findNewCenters(ctx context.Context) error {
	unseen := maps.Clone(p.centers)
	maps.DeleteFunc(unseen, func(_ string, seen bool) bool { return seen })
	if len(unseen) == 0 || p.view == nil {
		return nil
	}
	spellings := map[string][]string{} // by folded name
	add := func(center string) {
		if folded := projection.Fold(center); !slices.Contains(spellings[folded], center) {
			spellings[folded] = append(spellings[folded], strings.Clone(center))
		}
	}
	err := p.view.each(ctx, func(v projection.Vessel) bool {
		add(v.CreationCenter)
		delete(unseen, v.CreationCenter)
		return len(unseen) > 0
	})
	names := slices.Sorted(maps.Keys(unseen))
	for _, name := range names {
		add(name)
		center := NewCenter{Name: name}
		if first := spellings[projection.Fold(name)][0]; first != name {
			center.Like = first
		}
		p.plan.NewCenters = append(p.plan.NewCenters, center)
	}
	return err
}

// findMissing reports the vessels of the file's centers and kind of id that it lacks.
func (p *planner) findMissing(ctx context.Context, file *File) error {
	if len(p.centers) == 0 {
		return nil
	}
	type lacked struct {
		id   ID
		name string
	}
	var missing []lacked
	err := p.view.each(ctx, func(v projection.Vessel) bool {
		_, atCenter := p.centers[v.CreationCenter]
		if _, inFile := file.index[v.UUID]; !atCenter || inFile || file.leftOut[v.UUID] {
			return true
		}
		switch id := idOf(v, p.IDKind); {
		case p.IDKind == "" || id.Text != "":
			missing = append(missing, lacked{id, strings.Clone(v.Name)})
		case !hasKnownID(v):
			p.plan.Unmatched++
		}
		return true
	})
	if err != nil {
		return err
	}
	slices.SortFunc(missing, func(a, b lacked) int { return cmp.Or(cmp.Compare(a.id.Text, b.id.Text), cmp.Compare(a.name, b.name)) })
	for _, m := range missing {
		p.report(Note{ID: m.id, Action: Missing, Vessel: projection.Vessel{UUID: m.id.UUID, Name: m.name}, Reasons: []Reason{{Text: "the file lacks it"}}})
	}
	return nil
}

// hasKnownID reports whether an attribute shows what kind of id the vessel was given.
func hasKnownID(v projection.Vessel) bool {
	for kind := range v.Attributes.All() {
		if idOf(v, kind).Text != "" {
			return true
		}
	}
	return false
}

// idOf returns a vessel's id as KIND:VALUE, if its UUID was made from its attribute of that kind.
func idOf(v projection.Vessel, kind string) ID {
	value := v.Attributes.Get(kind)
	if id, err := events.VesselID(kind, value); err == nil && id == v.UUID {
		return ID{UUID: id, Text: kind + ":" + value}
	}
	return ID{UUID: v.UUID}
}
