package csvimport

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/vesselprojector/vessel-projector/events"
)

func restricts(cell string) bool {
	return strings.EqualFold(events.Narrow(unwrapFormula(cell)), string(events.CreationCenterOnly))
}

// restriction returns the hide that the current row, which is bad, still asks for. It marks the row's fault if
// there is such a hide, or should be one.
func (t *table) restriction(rowErr error) Row {
	f, ok := errors.AsType[*fault](rowErr)
	if !ok || f.fatal || t.converter.Kind != Vessels {
		return Row{}
	}
	cells, column := t.rows.cells, t.header.columns[fieldID]
	broken := f.field == "row" // its cells may be in the wrong columns, or may not all have been read
	if !t.asksToRestrict(broken) {
		return Row{}
	}
	if broken && (column > 0 || len(cells) == 0 || len(t.header.where) > 0) {
		f.restricts = column < len(cells) || t.mentions(events.CreationCenterOnly)
		return Row{}
	}
	id, err := vesselID(cells[column], t.converter.IDKind)
	if err != nil {
		// A damaged id means some vessel. A missing one means none.
		text, err := cleanCell(fieldID, cells[column])
		f.restricts = err != nil || !isPlaceholder(cmp.Or(t.converter.IDKind, fieldID), text)
		return Row{}
	}
	f.restricts = true
	return Row{id, events.VisibilityChanged{Visibility: events.CreationCenterOnly}}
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
