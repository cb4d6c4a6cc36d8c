package csvimport

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"regexp"

	"github.com/vesselprojector/vessel-projector/events"
)

// source is the same for all files, so that a row's event is too.
const source = "/projector/import"

// converter makes an event of a row's cells.
type converter struct {
	Options
	cargo    *regexp.Regexp // nil without --cargo
	calendar calendar
}

func (c *converter) event(cells []string, columns map[string]int) (events.Event, error) {
	e, err := c.assemble(cells, columns)
	if err == nil {
		e, err = e.Normalize()
	}
	if err == nil {
		err = e.CheckClock(c.Now)
	}
	if err != nil {
		return e, c.blame(err)
	}
	return e, nil
}

func (c *converter) assemble(cells []string, columns map[string]int) (events.Event, error) {
	e := events.Event{ID: "pending", Source: source}
	values := make(map[string]string, 5)
	var err error
	for _, field := range fieldsOf[c.Kind] {
		cell := trim(c.Set[field])
		if i, ok := columns[field]; ok {
			cell = cells[i]
		}
		if values[field], err = cleanCell(field, cell); err != nil {
			return e, err
		}
	}
	if e.Subject, err = subject(values[fieldID], c.IDKind); err != nil {
		return e, err
	}
	if c.Kind == Departures {
		e.Time, err = c.calendar.parse(values[fieldDepartedAt])
		e.Data = events.DepartureRecorded{Port: wholeNumber(values[fieldPort]), DepartedAt: e.Time}
		return e, err
	}
	category := values[fieldCategory]
	if c.cargo != nil && category != "" && c.cargo.MatchString(category) {
		category = "cargo"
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

// blame names the flag if the value at fault came from one: then every row
// would fail alike.
func (c *converter) blame(err error) error {
	var f *fault
	var invalid *events.FieldError
	if errors.As(err, &invalid) {
		f = &fault{field: invalid.Field, cause: invalid.Cause}
	} else if !errors.As(err, &f) {
		return err
	}
	if f.field == "time" {
		if c.Kind == Vessels {
			return errors.New("--as-of: " + f.cause)
		}
		f.field = fieldDepartedAt
	}
	if _, set := c.Set[f.field]; set {
		return errors.New("--set " + f.Error())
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
	}
	sum := sha256.Sum256(b)
	return digest(sum[:16])
}

func (d digest) String() string { return hex.EncodeToString(d[:]) }
