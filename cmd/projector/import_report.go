package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"unique"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/operate"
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
	stats := operate.NewStats()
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

func summary(t operate.Tally) string {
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

// diff is --diff.
func (c importCmd) diff(ctx context.Context, a *app, j job) error {
	var draft operate.Draft
	n, err := j.also(draft.Add).check(ctx, a, c.Encoding, io.Discard)
	if err != nil {
		return err
	}
	bar := a.progress()
	register, err := a.register(ctx, bar)
	if err != nil {
		return err
	}
	d, err := register.Diff(ctx, &draft)
	bar.clear()
	if err != nil {
		return err
	}
	for _, m := range d.Moved {
		a.say("%s %q would move from center %q to %q.", m.UUID, m.Name, m.CreationCenter, m.To)
	}
	if d.Hidden+d.Revealed > 0 {
		a.say("warning: it would hide %d public vessels, and reveal %d hidden ones.", d.Hidden, d.Revealed)
	}
	a.out.record(field{"new", d.New}, field{"changed", d.Changed}, field{"moved", len(d.Moved)}, field{"same", d.Same},
		field{"overruled", d.Overruled}, field{"no_vessel", d.NoVessel}, field{"skipped_rows", n.skipped})
	return nil
}
