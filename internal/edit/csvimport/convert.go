package csvimport

import (
	"errors"
	"regexp"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/projection"
)

// converter makes a [Row] of cells.
type converter struct {
	Options
	cargo    *regexp.Regexp // nil if none was given
	calendar calendar
}

// convert makes a row. Beside an error, it returns as much as it could read.
func (c *converter) convert(cells []string, h header) (Row, error) {
	row, err := c.assemble(cells, h)
	if err != nil {
		return row, c.blame(err, cells, h)
	}
	e, err := events.Event{ID: "row", Source: "file", Subject: row.ID.UUID, Time: c.Now, Data: row.Data}.Normalize()
	if err == nil {
		err = e.CheckClock(c.Now)
	}
	if err != nil {
		return row, c.blame(err, cells, h)
	}
	if written, _ := row.Data.(events.Created); c.Kind == Vessels && written.Visibility == "" {
		created, _ := e.Data.(events.Created)
		created.Visibility = ""
		e.Data = created
	}
	return Row{row.ID, e.Data}, nil
}

// cell returns a field's text in a row, and the flag that gave it, if one did.
func (c *converter) cell(field string, cells []string, h header) (text, flag string) {
	i, inColumn := h.columns[field]
	switch {
	case inColumn && h.export && cells[i] != "":
		return unescapeExport(cells[i]), ""
	case inColumn && !isNull(field, cells[i]) && !saysNoValue(field, cells[i]):
		return cells[i], ""
	case c.Set[field] != "":
		return trim(c.Set[field]), "--set"
	case c.Defaults[field] != "":
		return trim(c.Defaults[field]), "--default"
	}
	return "", ""
}

func (c *converter) assemble(cells []string, h header) (row Row, err error) {
	if row.ID, err = vesselID(cells[h.columns[fieldID]], c.IDKind); err != nil {
		return row, err
	}
	if c.SharedIDs[row.ID.UUID] {
		return row, badRow(fieldID, "%s has three or more names in this file, so it may stand for several vessels; "+
			"if it is one vessel, add --allow-shared-ids", quote(cells[h.columns[fieldID]]))
	}
	values := make(map[string]string, 4)
	for _, field := range fieldsOf[c.Kind][1:] {
		cell, _ := c.cell(field, cells, h)
		if values[field], err = cleanCell(field, cell); err != nil {
			return row, err
		}
		if h.export && field == fieldName {
			values[field] = cell // its no-break spaces are its own
		}
	}
	if c.Kind == Departures {
		row.Data, err = c.departure(values)
	} else {
		row.Data, err = c.vessel(row.ID, values, cells, h)
	}
	return row, err
}

func (c *converter) vessel(id events.ID, values map[string]string, cells []string, h header) (events.Created, error) {
	v := events.Created{
		Name:           values[fieldName],
		Category:       values[fieldCategory],
		CreationCenter: events.WholeNumber(values[fieldCenter]),
		Visibility:     events.Visibility(values[fieldVisibility]),
	}
	for _, i := range h.overruled {
		if restricts(cells[i]) && !restricts(string(v.Visibility)) {
			return v, badFlag("--set", "it would make public a vessel that the file's column %s restricts; "+
				"give it as a default instead", quote(h.names[i]))
		}
	}
	attributes := map[string]string{}
	isOther := v.Category != "" && !strings.EqualFold(v.Category, projection.Cargo)
	if isOther && c.cargo != nil && c.cargo.MatchString(norm.NFC.String(v.Category)) {
		attributes[typeAttribute], v.Category = v.Category, projection.Cargo
	}
	err := h.readAttributes(cells, attributes)
	if id.Kind != "" {
		attributes[id.Kind] = id.Value
	}
	v.Attributes = events.NewAttributes(attributes)
	return v, err
}

func (c *converter) departure(values map[string]string) (d events.DepartureRecorded, err error) {
	d.Port, d.Correction = port(values[fieldPort]), c.Correct
	switch {
	case d.Correction && d.Port == "" && values[fieldDepartedAt] == "": // there was none
	case c.gives(fieldDepartedTime):
		d.DepartedAt, err = c.calendar.parseApart(values[fieldDepartedAt], values[fieldDepartedTime])
	default:
		d.DepartedAt, err = c.calendar.parse(values[fieldDepartedAt])
	}
	return d, err
}

// blame makes a bad row of an invalid event. If the value at fault came from a flag, it blames that flag
// instead, because every other row would fail alike.
func (c *converter) blame(err error, cells []string, h header) error {
	bad, _ := errors.AsType[*RowError](err)
	if invalid, ok := errors.AsType[*events.FieldError](err); ok {
		bad = &RowError{Field: strings.Replace(invalid.Field, "subject", fieldID, 1), Cause: invalid.Cause}
	}
	if bad == nil {
		return err
	}
	if _, flag := c.cell(bad.Field, cells, h); flag != "" {
		return badFlag(flag, "%s: %s", bad.Field, bad.Cause)
	}
	return bad
}
