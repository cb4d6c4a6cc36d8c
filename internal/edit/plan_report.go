package edit

import (
	"fmt"
	"regexp"
	"strings"
)

// A brief plan shows notesOfAKind notes of each kind. Past maxKinds, the notes of one action are one kind.
const (
	notesOfAKind = 5
	maxKinds     = 100
)

// particulars matches the values in a note: quoted text, numbers, times, UUIDs and ports.
var particulars = regexp.MustCompile(`"(\\.|[^"\\])*"|\b[a-f]*[A-Z0-9][\w:.-]*`)

// digest picks the notes that a brief plan shows.
type digest struct {
	kinds    []string // in the order that they first came
	counts   map[string]int
	refusals []Note
}

// shows reports whether to show a note now. It keeps refusals for the end.
func (g *digest) shows(n Note) bool {
	kind := fmt.Sprintf("%s: %s", n.Action, particulars.ReplaceAllString(n.Detail, "…"))
	if g.counts[kind] == 0 && len(g.kinds) >= maxKinds {
		kind = string(n.Action)
	}
	if g.counts[kind]++; g.counts[kind] == 1 {
		g.kinds = append(g.kinds, kind)
	}
	few := g.counts[kind] <= notesOfAKind
	if few && n.Action == Refused {
		g.refusals = append(g.refusals, n)
	}
	return few && n.Action != Refused
}

func (p *planner) report(n Note) {
	p.plan.Counts[n.Action]++
	// A person's change, which has no ID prefix, lists every vessel that the person named.
	brief := p.Brief && p.plan.idPrefix != "" && n.Detail != ""
	if p.Planned != nil && (!brief || p.digest.shows(n)) {
		p.Planned(n)
	}
}

// endNotes gives the refusals of a brief plan, and counts the notes that it did not show.
func (p *planner) endNotes() {
	for _, n := range p.digest.refusals {
		p.Planned(n)
	}
	hint := false
	for _, kind := range p.digest.kinds {
		if more := p.digest.counts[kind] - notesOfAKind; more > 0 {
			p.Say("And %d more %s", more, kind)
			hint = true
		}
	}
	if hint {
		p.Say("With --output csv or json, the plan names every vessel.")
	}
}

// sayPlan ends a plan with its counts. It leaves out the actions after Same that have no vessel.
func (p *planner) sayPlan(actions ...Action) {
	p.endNotes()
	var counts []string
	always := true
	for _, action := range actions {
		if n := p.plan.Counts[action]; n > 0 || always {
			counts = append(counts, fmt.Sprintf("%d %s", n, action))
		}
		always = always && action != Same
	}
	p.Say("Plan: %s.", strings.Join(counts, ", "))
}
