package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/edit"
	"github.com/vesselprojector/vessel-projector/projection"
)

// planReport names the vessels that an import changes or leaves: as the result
// of --diff, and otherwise on standard error.
type planReport struct {
	app    *app
	bar    *progress
	diff   bool
	needed map[edit.Remedy]bool // to get past the refusals
}

func newPlanReport(a *app, bar *progress, diff bool) *planReport {
	columns := []string{"action", "id", "name", "detail", "uuid"}
	if a.out.format == "table" {
		columns = columns[:4]
	}
	a.out.begin(columns...)
	return &planReport{app: a, bar: bar, diff: diff, needed: map[edit.Remedy]bool{}}
}

// remedies says how to get what a plan would not do, where that is no --allow.
var remedies = map[edit.Remedy]string{
	edit.RevealByHand:     `only "projector reveal" undoes a hide`,
	edit.SendAsCorrection: "if the file is right, give --correct",
	edit.MakeCargo:        `see "projector set --category", or import the vessels with --cargo`,
	edit.DateLater:        "leave out --as-of",
}

func (r *planReport) add(n edit.Note) {
	if n.Action == edit.Same || n.Action == edit.New && n.Reasons == nil {
		return
	}
	for _, reason := range n.Reasons {
		for _, remedy := range reason.Remedies {
			if n.Action == edit.Refused && (remedy == edit.AllowReveal || remedy == edit.AllowMove) {
				r.needed[remedy] = true
			}
		}
	}
	r.bar.clear()
	switch detail := explainNote(n); {
	case r.diff:
		cells := []any{n.Action, n.ID.String(), orNull(n.Vessel.Name), detail, n.ID.UUID}
		r.app.out.row(cells[:len(r.app.out.columns)]...)
	case n.Vessel.Name == "":
		r.app.say("%s: %s: %s", n.Action, n.ID, detail)
	default:
		r.app.say("%s: %s %q: %s", n.Action, n.ID, n.Vessel.Name, detail)
	}
}

func explainNote(n edit.Note) string {
	var parts []string
	for _, reason := range n.Reasons {
		if reason.Remedies == nil {
			parts = append(parts, reason.Text)
			continue
		}
		advice := cmp.Or(remedies[reason.Remedies[0]], "needs "+allowFlags(reason.Remedies))
		parts = append(parts, fmt.Sprintf("%s (%s)", reason.Text, advice))
	}
	return strings.Join(parts, "; ")
}

func allowFlags(all []edit.Remedy) string {
	var flags []string
	for _, remedy := range all {
		flags = append(flags, "--allow "+string(remedy))
	}
	return strings.Join(flags, " ")
}

// end gives the counts, and a negative answer if the plan may not be published.
func (r *planReport) end(plan *edit.Plan) error {
	a := r.app
	r.bar.clear()
	if r.diff {
		a.out.end()
		if err := a.out.flush(); err != nil {
			return err
		}
	}
	sayNewCenters(a, plan)
	sayZeroTwins(a, plan)
	if plan.Rehidden > 0 {
		a.say("%d vessels that are restricted already get a hide, so that no Created can make them public.", plan.Rehidden)
	}
	if plan.Unmatched > 0 {
		a.say("warning: %d more vessels of these centers are not in the file. They have no attribute that shows their kind of id, so they are not named.", plan.Unmatched)
	}
	var counts []string
	for i, action := range []edit.Action{edit.New, edit.Changed, edit.Same, edit.Left, edit.NoVessel, edit.Refused, edit.Missing} {
		if n := plan.Counts[action]; n > 0 || i < 3 {
			counts = append(counts, fmt.Sprintf("%d %s", n, action))
		}
	}
	a.say("Plan: %s.", strings.Join(counts, ", "))
	if plan.Counts[edit.Refused] == 0 {
		return nil
	}
	refusal := fmt.Sprintf("%d refused vessels stop the import; correct the file or the flags", plan.Counts[edit.Refused])
	if len(r.needed) > 0 {
		refusal += ", or if that is meant, give " + allowFlags(slices.Sorted(maps.Keys(r.needed)))
	}
	if r.diff {
		a.say("warning: %s", refusal)
		return nil
	}
	return no("%s", refusal)
}

func sayNewCenters(a *app, plan *edit.Plan) {
	for _, c := range plan.NewCenters {
		if c.Like == "" {
			a.say("The center %q is new.", c.Name)
		} else {
			a.say("warning: the center %q is new, and is not the center %q: case and accents count.", c.Name, c.Like)
		}
	}
}

func sayZeroTwins(a *app, plan *edit.Plan) {
	var twins faults
	for _, pair := range plan.ZeroTwins {
		twins.add(fmt.Sprintf("warning: the new vessel %s has the name of %s, and its id differs only in leading zeros. "+
			"If they are one vessel, delete the wrong one, and save the column of ids as text.", pair[0], pair[1]))
	}
	twins.say(a)
}

// sayFleet gives the counts of a file of vessels that show a forgotten flag.
func sayFleet(a *app, file *edit.File) {
	visibility, category := map[string]int{}, map[string]int{}
	for v := range file.Vessels() {
		visibility[cmp.Or(string(v.Visibility), "not given")]++
		category[v.Category]++
	}
	if len(category) == 0 {
		return
	}
	a.say("Vessels by visibility: %s.", summary(visibility))
	a.say("Vessels by category: %s.", summary(category))
	if visibility[string(events.AllCenters)] == 0 {
		a.say("hint: no vessel in the file is public, so only its creation center sees a new one. For every center, give --set visibility=all_centers.")
	}
	if category[projection.Cargo] == 0 {
		a.say("hint: no vessel in the file is cargo, the one category that shows departures. --cargo REGEX says which categories are.")
	}
}

// maxCategories is how many an import names, beside cargo.
const maxCategories = 8

func summary(counts map[string]int) string {
	values := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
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

// sayExpired warns of the plan's departures that no port's list will show.
func sayExpired(a *app, plan *edit.Plan, layout projection.Layout, whose string) {
	expired, now := 0, plan.Now()
	for e := range plan.Events() {
		if d, ok := e.Data.(events.DepartureRecorded); ok && d.Port != "" {
			if _, live := layout.TTL(d.DepartedAt, now); !live {
				expired++
			}
		}
	}
	if expired > 0 {
		a.say("warning: %d departures have already expired under %s departure TTL of %s. They show on their vessels, "+
			`but not in "query departures"; see "projector migrate --departure-ttl".`, expired, whose, layout.DepartureTTL)
	}
}
