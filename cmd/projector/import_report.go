package main

import (
	"fmt"
	"strings"
	"unique"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/edit"
	"github.com/vesselprojector/vessel-projector/projection"
)

// maxCategories is how many an import names.
const maxCategories = 8

// fleet is what a file's last row says of each vessel. Vessels share a few kinds.
type fleet map[uuid.UUID]unique.Handle[projection.Vessel]

func (f fleet) add(e events.Event) {
	if c, ok := e.Data.(events.Created); ok {
		f[e.Subject] = unique.Make(projection.Vessel{Category: c.Category, Visibility: c.Visibility})
	}
}

// report gives the counts that show a forgotten flag.
func (f fleet) report(a *app) {
	if len(f) == 0 {
		return
	}
	stats := edit.NewStats()
	for _, v := range f {
		stats.Add(v.Value())
	}
	a.say("Vessels by visibility: %s.", summary(stats.Visibility))
	a.say("Vessels by category: %s.", summary(stats.Category))
	if stats.Visibility[string(events.AllCenters)] == 0 {
		a.say("hint: no vessel in the file is public, so only its creation center sees each. For every center, give --set visibility=all_centers.")
	}
	if stats.Category[projection.Cargo] == 0 {
		a.say("hint: no vessel in the file is cargo, the one category that shows departures. --cargo REGEX says which categories are.")
	}
}

func summary(t edit.Tally) string {
	var parts []string
	values, others := t.Ranked(), 0
	for i, value := range values {
		if i < maxCategories || value == projection.Cargo {
			parts = append(parts, fmt.Sprintf("%d %s", t[value], value))
		} else {
			others += t[value]
		}
	}
	if others > 0 {
		parts = append(parts, fmt.Sprintf("and %d in %d more", others, len(values)-len(parts)))
	}
	return strings.Join(parts, ", ")
}
