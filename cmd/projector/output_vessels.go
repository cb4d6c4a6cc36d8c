package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/query"
)

var vesselColumns = []string{
	"uuid", "name", "category", "visibility", "creation_center", "last_departure_port", "last_departure_time",
}

// showFlag is for every command that prints vessels.
type showFlag struct {
	Show []string `help:"An attribute to give a column of its own, in a table or CSV. It repeats." default:"imo" placeholder:"KEY"`
}

// printer returns a vesselPrinter that puts the extra columns after a vessel's own.
func (f showFlag) printer(out *printer, extra ...string) (vesselPrinter, error) {
	p := vesselPrinter{printer: out, extra: extra}
	for _, key := range f.Show {
		if key == "" {
			continue // an empty key asks for no column
		}
		key, err := events.AttributeKey(key)
		switch {
		case err != nil:
			return p, fmt.Errorf("--show: %w", err)
		case key == "attributes" || slices.Contains(vesselColumns, key) || slices.Contains(extra, key):
			return p, fmt.Errorf("--show: there is a column %q already; --output json has every attribute", key)
		case out.format != "json" && !slices.Contains(p.show, key):
			p.show = append(p.show, key)
		}
	}
	return p, nil
}

// vesselPrinter prints vessels. JSON and CSV have all their attributes, as one
// JSON object, so that an export can be imported again.
type vesselPrinter struct {
	*printer
	extra []string
	show  []string
}

func (p vesselPrinter) begin() {
	columns := slices.Concat(vesselColumns, p.extra)
	if p.format != "table" {
		columns = append(columns, "attributes")
	}
	p.printer.begin(append(columns, p.show...)...)
}

// vessel prints a vessel, with a value for each extra column. A vessel that is gone has only its UUID.
func (p vesselPrinter) vessel(v query.Vessel, extra ...any) {
	cells := append([]any{
		v.UUID, orNull(v.Name), orNull(v.Category), orNull(v.Visibility), orNull(v.CreationCenter),
		orNull(v.LastDeparturePort), orNull(v.LastDepartureTime),
	}, extra...)
	switch {
	case p.format == "table":
	case v.Name == "":
		cells = append(cells, nil)
	default:
		cells = append(cells, v.Attributes)
	}
	for _, key := range p.show {
		cells = append(cells, orNull(v.Attributes.Get(key)))
	}
	p.row(cells...)
}

// list prints up to limit vessels, or all if that is 0.
func (p vesselPrinter) list(ctx context.Context, list vesselList, limit int) error {
	p.begin()
	for v, err := range list.All(ctx) {
		if err != nil {
			return err
		}
		p.vessel(v)
		if p.rows == limit {
			break
		}
	}
	p.end()
	return nil
}
