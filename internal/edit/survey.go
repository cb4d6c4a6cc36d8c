package edit

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Each check in this file reads every vessel, so it is made only when it is needed.

// nameKey stands for a name and a center, or a name and an id, whatever their case and accents.
type nameKey [8]byte

func keyOf(name, other string) nameKey {
	sum := sha256.Sum256([]byte(projection.Fold(name) + "\x00" + projection.Fold(other)))
	return nameKey(sum[:len(nameKey{})])
}

// zerosKey stands for a name and an id without its leading zeros, which a spreadsheet drops from a number.
func zerosKey(id ID, name string) (key nameKey, isNumber bool) {
	_, value, _ := strings.Cut(id.Text, ":")
	if value == "" || strings.Trim(value, "0123456789") != "" {
		return key, false
	}
	return keyOf(name, "\x00"+strings.TrimLeft(value, "0")), true // no center holds a NUL
}

// find returns a hidden vessel by its name and center, or any vessel by its [zerosKey]. A new vessel with the
// same key is probably that vessel again, under another id.
func (p *importer) find(ctx context.Context, key nameKey) (twin uuid.UUID, found bool, err error) {
	if p.known == nil {
		p.known = map[nameKey]uuid.UUID{}
		err = p.view.each(ctx, func(v projection.Vessel) bool {
			if v.Visibility != events.AllCenters {
				p.known[keyOf(v.Name, v.CreationCenter)] = v.UUID
			}
			if key, isNumber := zerosKey(idOf(v, p.idKind), v.Name); isNumber {
				p.known[key] = v.UUID
			}
			return true
		})
	}
	twin, found = p.known[key]
	return twin, found, err
}

// checkZeros warns of a new vessel whose id has lost or gained leading zeros. Its twin may be in the file too.
func (p *importer) checkZeros(ctx context.Context, d *draft) error {
	key, isNumber := zerosKey(d.ID, d.Vessel.Name)
	if !isNumber {
		return nil
	}
	twin, found, err := p.find(ctx, key)
	if found {
		d.note(New, fmt.Sprintf("warning: vessel %s has this name, and this id but for leading zeros. "+
			"If they are one vessel, delete the wrong one, and save the column of ids as text", twin))
	}
	p.known[key] = d.ID.UUID
	return err
}

// sayNewCenters names the centers that the plan gives to vessels, and that no vessel has yet.
func (p *planner) sayNewCenters(ctx context.Context) error {
	unseen := maps.Clone(p.centers)
	maps.DeleteFunc(unseen, func(_ string, seen bool) bool { return seen })
	if len(unseen) == 0 || p.view.offline() {
		return nil
	}
	spellings := map[string]string{} // the first that is seen, by folded name
	firstSpelling := func(center string) string {
		folded := projection.Fold(center)
		if spellings[folded] == "" {
			spellings[folded] = strings.Clone(center)
		}
		return spellings[folded]
	}
	err := p.view.each(ctx, func(v projection.Vessel) bool {
		firstSpelling(v.CreationCenter)
		delete(unseen, v.CreationCenter)
		return len(unseen) > 0
	})
	if err != nil {
		return err
	}
	for _, center := range slices.Sorted(maps.Keys(unseen)) {
		if like := firstSpelling(center); like != center {
			p.Say("warning: the center %q is new, and is not the center %q: case and accents count.", center, like)
		} else {
			p.Say("The center %q is new.", center)
		}
	}
	return nil
}

// findMissing reports the vessels of the file's centers and kind of id that the file lacks.
func (p *importer) findMissing(ctx context.Context) error {
	if len(p.centers) == 0 {
		return nil
	}
	type lacked struct {
		id   ID
		name string
	}
	var missing []lacked
	unmatched := 0
	err := p.view.each(ctx, func(v projection.Vessel) bool {
		_, atCenter := p.centers[v.CreationCenter]
		switch {
		case !atCenter || p.file.has(v.UUID) || p.file.leftOut[v.UUID]:
		case p.idKind == "" || idOf(v, p.idKind).Text != "":
			missing = append(missing, lacked{idOf(v, p.idKind), strings.Clone(v.Name)})
		case !hasKnownID(v):
			unmatched++
		}
		return true
	})
	if err != nil {
		return err
	}
	slices.SortFunc(missing, func(a, b lacked) int {
		return cmp.Or(cmp.Compare(a.id.Text, b.id.Text), cmp.Compare(a.name, b.name))
	})
	for _, m := range missing {
		p.report(Note{ID: m.id, Action: Missing, Vessel: projection.Vessel{Name: m.name}, Detail: "the file lacks it"})
	}
	if unmatched > 0 {
		p.Say("warning: %d more vessels of these centers are not in the file. "+
			"They have no attribute that shows their kind of id, so they are not named.", unmatched)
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
