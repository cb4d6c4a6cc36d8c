package edit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/projection"
)

// sayFleet counts a file's vessels by visibility and by category, so that a person notices a forgotten flag.
func (im Import) sayFleet(f *file) {
	visibility, category := map[string]int{}, map[string]int{}
	for _, row := range f.rows {
		if v := row.unpack(); v.Name != "" {
			visibility[cmp.Or(string(v.Visibility), "not given")]++
			category[v.Category]++
		}
	}
	if len(category) == 0 {
		return
	}
	im.Say("Vessels by visibility: %s.", summary(visibility))
	im.Say("Vessels by category: %s.", summary(category))
	if visibility[string(events.AllCenters)] == 0 {
		im.Say("hint: no vessel in the file is public, so only its creation center sees a new one. " +
			"For every center, give --set visibility=all_centers.")
	}
	if category[projection.Cargo] == 0 {
		im.Say("hint: no vessel in the file is cargo, the one category that shows departures. " +
			"--cargo REGEX says which categories are.")
	}
}

// maxCategories is how many categories an import names, besides cargo.
const maxCategories = 8

func summary(counts map[string]int) string {
	values := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b))
	})
	var parts []string
	others := 0
	for i, value := range values {
		if i < maxCategories || value == projection.Cargo {
			parts = append(parts, fmt.Sprintf("%d %s", counts[value], value))
		} else {
			others += counts[value]
		}
	}
	if others > 0 {
		parts = append(parts, fmt.Sprintf("and %d in %d more", others, len(values)-len(parts)))
	}
	return strings.Join(parts, ", ")
}

// sayCounts ends the report of a plan.
func (p *importer) sayCounts() {
	if p.rehidden > 0 {
		p.Say("%d vessels that are restricted already get a hide, so that no Created or undo can make them public.", p.rehidden)
	}
	layout, whose := projection.DefaultLayout(), "the default"
	if !p.view.offline() {
		layout, whose = p.view.editor.Keyspace.Layout, "the keyspace's"
	}
	expired := 0
	for _, s := range p.plan.steps {
		if d := s.facts.Unpack().LastDeparture(); d.Port != "" {
			if _, live := layout.TTL(departureOf(d, false).DepartedAt, p.now); !live {
				expired++
			}
		}
	}
	if expired > 0 {
		p.Say("warning: %d departures have already expired under %s departure TTL of %s. They show on their vessels, "+
			`but not in "query departures"; see "projector migrate --departure-ttl".`, expired, whose, layout.DepartureTTL)
	}
	if p.view.offline() {
		p.endNotes()
	} else {
		p.sayPlan(New, Changed, Same, Left, NoVessel, Refused, Missing)
	}
}
