package edit

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/projection"
)

// rememberName adds the name that a Created replaces to the former names, and takes the new name out of them.
//
// It adds no name of a vessel that is hidden, or that is about to be, because a later reveal would show that name to
// every center.
func (d *draft) rememberName(c events.Created) events.Created {
	if spelling(c.Name) == spelling(d.Vessel.Name) {
		return c
	}
	replaced := ""
	if d.Vessel.Visibility == events.AllCenters && c.Visibility == events.AllCenters {
		replaced = d.Vessel.Name
	}
	list := c.Attributes.Get(projection.FormerNames)
	if list == "" && len(c.Attributes.Map()) >= events.MaxAttributes {
		return c
	}
	return withFormerNames(c, formerNames(c.Name, replaced, list))
}

// keepFormerNames keeps the vessel's former names if they are the row's, plus the name that an import of this row
// has replaced. Otherwise importing the file again would drop that name.
func (d *draft) keepFormerNames(row events.Created) events.Created {
	had, given := d.Vessel.Attributes.Get(projection.FormerNames), row.Attributes.Get(projection.FormerNames)
	newest, _, _ := strings.Cut(had, projection.BetweenNames)
	if given != "" && had == formerNames(d.Vessel.Name, newest, given) {
		return withFormerNames(row, had)
	}
	return row
}

func withFormerNames(c events.Created, list string) events.Created {
	return overlay(c, events.Created{Attributes: events.NewAttributes(map[string]string{projection.FormerNames: list})})
}

// formerNames puts a name, which may be empty, before those of a list. It leaves out repeats, the present name, and
// the oldest names if they do not fit.
func formerNames(present, newest, list string) string {
	newest = strings.ReplaceAll(newest, projection.BetweenNames, ", ") // so that it stays one name
	seen := []string{spelling(present), ""}
	var kept []string
	for _, name := range strings.Split(newest+projection.BetweenNames+list, projection.BetweenNames) {
		if slices.Contains(seen, spelling(name)) || !fitsAttribute(name) {
			continue
		}
		seen, kept = append(seen, spelling(name)), append(kept, strings.TrimSpace(name))
	}
	for !fitsAttribute(strings.Join(kept, projection.BetweenNames)) {
		kept = kept[:len(kept)-1]
	}
	return strings.Join(kept, projection.BetweenNames)
}

func fitsAttribute(value string) bool {
	return utf8.RuneCountInString(value) <= events.MaxAttributeValueLength
}

// spelling is the same for names that differ only in case, accents, spaces and punctuation.
func spelling(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Space, unicode.Punct, unicode.Cf) {
			return -1
		}
		return r
	}, projection.Fold(events.Narrow(name)))
}
