package csvimport

import (
	"cmp"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
)

func restricts(cell string) bool {
	return strings.EqualFold(events.Narrow(unwrapFormula(cell)), string(events.CreationCenterOnly))
}

// Restriction says which vessel a bad row restricts. Skipping the row must not leave that vessel public.
type Restriction int

// The restrictions. The zero value is none.
const (
	ItsVessel  Restriction = iota + 1 // the vessel in [Row.ID]
	SomeVessel                        // the row's id is damaged, or may have slid into another column
)

// restriction says which vessel the current row restricts. That row is bad. If it is also broken, its cells may be in
// the wrong columns, or may not all have been read.
func (t *table) restriction(id events.ID, broken bool) Restriction {
	cells, column := t.rows.cells, t.header.columns[fieldID]
	switch {
	case t.converter.Kind != Vessels || !t.asksToRestrict(broken):
		return 0
	case column >= len(cells) && !t.mentions(events.CreationCenterOnly):
		return 0 // it is too short to have an id, as a footer is
	case column >= len(cells), broken && (column > 0 || len(t.header.where) > 0):
		return SomeVessel
	case id.UUID != uuid.Nil:
		return ItsVessel
	}
	text, err := cleanCell(fieldID, cells[column])
	if err == nil && isPlaceholder(cmp.Or(t.converter.IDKind, fieldID), text) {
		return 0 // no vessel has a missing id
	}
	return SomeVessel
}

func (t *table) asksToRestrict(broken bool) bool {
	c, cells := t.converter, t.rows.cells
	if broken {
		return t.mentions(events.CreationCenterOnly) || restricts(c.Set[fieldVisibility]) ||
			restricts(c.Defaults[fieldVisibility]) && !t.mentions(events.AllCenters)
	}
	cell, _ := c.cell(fieldVisibility, cells, t.header)
	return restricts(cell) || slices.ContainsFunc(t.header.overruled, func(i int) bool { return restricts(cells[i]) })
}

// mentions reports whether the visibility is anywhere in the current row.
func (t *table) mentions(v events.Visibility) bool {
	text := t.rows.first + strings.Join(t.rows.continued, "\n")
	return strings.Contains(strings.ToLower(events.Narrow(text)), string(v))
}
