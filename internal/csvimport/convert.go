package csvimport

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"regexp"

	"golang.org/x/text/unicode/norm"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/projection"
)

// source is the same for all files, so that a row's event is too.
const source = "/projector/import"

// converter makes an event of a row's cells.
type converter struct {
	Options
	cargo    *regexp.Regexp // nil if none was given
	calendar calendar
}

// event converts a row. Beside an error it returns as much as it could read.
func (c *converter) event(cells []string, columns map[string]int) (events.Event, error) {
	raw, err := c.assemble(cells, columns)
	if err != nil {
		return raw, c.blame(err, cells, columns)
	}
	e, err := raw.Normalize()
	if err == nil {
		e.ID = digestOf(e).String()
	}
	if err == nil && c.Check != nil {
		err = c.Check(e)
	}
	if err != nil {
		return raw, c.blame(err, cells, columns)
	}
	return e, nil
}

// cell returns a field's text in a row, and the option that gave it, if one did.
func (c *converter) cell(field string, cells []string, columns map[string]int) (string, Option) {
	i, inColumn := columns[field]
	switch {
	case inColumn && !isNull(field, cells[i]):
		return cells[i], ""
	case c.Set[field] != "":
		return trim(c.Set[field]), OptionSet
	case c.Defaults[field] != "":
		return trim(c.Defaults[field]), OptionDefaults
	}
	return "", ""
}

func (c *converter) assemble(cells []string, columns map[string]int) (events.Event, error) {
	e := events.Event{ID: "pending", Source: source}
	values := make(map[string]string, 5)
	var err error
	for _, field := range fieldsOf[c.Kind] {
		cell, _ := c.cell(field, cells, columns)
		if values[field], err = cleanCell(field, cell); err != nil {
			return e, err
		}
	}
	if e.Subject, err = subject(values[fieldID], c.IDKind); err != nil {
		return e, err
	}
	if c.SharedIDs[e.Subject] {
		return e, badRow(fieldID, "%s has three or more names in this file, so it may stand for several vessels", quote(values[fieldID])).needs(OptionSharedIDs)
	}
	if c.Kind == Departures {
		d, err := c.departure(values)
		e.Time, e.Data = cmp.Or(c.CorrectedAt, d.DepartedAt), d
		return e, err
	}
	category := values[fieldCategory]
	if c.cargo != nil && category != "" && c.cargo.MatchString(norm.NFC.String(category)) {
		category = projection.Cargo
	}
	e.Time = c.AsOf
	e.Data = events.Created{
		Name:           values[fieldName],
		Category:       category,
		CreationCenter: wholeNumber(values[fieldCenter]),
		Visibility:     events.Visibility(values[fieldVisibility]),
	}
	return e, nil
}

func (c *converter) departure(values map[string]string) (d events.DepartureRecorded, err error) {
	d.Port, d.Correction = port(values[fieldPort]), c.corrects()
	switch {
	case d.Correction && d.Port == "" && values[fieldDepartedAt] == "": // there was none
	case c.gives(fieldDepartedTime):
		d.DepartedAt, err = c.calendar.parseApart(values[fieldDepartedAt], values[fieldDepartedTime])
	default:
		d.DepartedAt, err = c.calendar.parse(values[fieldDepartedAt])
	}
	return d, err
}

// blame names the option if the value at fault came from one: then other rows
// would fail alike.
func (c *converter) blame(err error, cells []string, columns map[string]int) error {
	var f *fault
	var invalid *events.FieldError
	if errors.As(err, &invalid) {
		f = &fault{field: invalid.Field, cause: invalid.Cause}
	} else if !errors.As(err, &f) {
		return err
	}
	switch {
	case f.field == "subject":
		f.field = fieldID
	case f.field == "time" && c.Kind == Vessels:
		return badOption(OptionAsOf, "%s", f.cause)
	case f.field == "time" && c.corrects():
		return badOption(OptionCorrect, "%s", f.cause)
	case f.field == "time":
		f.field = fieldDepartedAt
	}
	if _, option := c.cell(f.field, cells, columns); option != "" && f.remedy.Option == "" {
		return badOption(option, "%v", f)
	}
	return f
}

// digest stands for a normalized event's content. It is short because one is
// kept for every row.
type digest [16]byte

func digestOf(e events.Event) digest {
	b := append(make([]byte, 0, 256), e.Subject[:]...)
	b = binary.AppendVarint(b, e.Time.UnixMicro())
	add := func(texts ...string) {
		for _, s := range texts {
			b = append(append(b, s...), 0) // no cell holds a NUL
		}
	}
	switch d := e.Data.(type) {
	case events.Created:
		add(d.Name, d.Category, d.CreationCenter, string(d.Visibility))
	case events.DepartureRecorded:
		add(d.Port)
		if d.Correction {
			b = binary.AppendVarint(b, d.DepartedAt.UnixMilli())
		}
	}
	sum := sha256.Sum256(b)
	return digest(sum[:16])
}

func (d digest) String() string { return hex.EncodeToString(d[:]) }
