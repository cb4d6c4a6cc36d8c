package query

import (
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/read/reader"
	"github.com/vesselprojector/vessel-projector/projection"
)

// viewer is who asks. The zero viewer sees nothing that is hidden.
type viewer struct {
	db           *DB
	center       string
	unrestricted bool
	err          error // a fault in the request, reported when it is made
}

func (v viewer) sees(vessel Vessel) bool { return v.unrestricted || vessel.VisibleTo(v.center) }

// view returns where to read that table, unless the request has a fault.
func (v viewer) view(ctx context.Context, table projection.Table) (reader.View, error) {
	if v.err != nil {
		return reader.View{}, v.err
	}
	return v.db.reader().View(ctx, table)
}

// refuse notes a fault in the request. Only the first fault is kept.
func (v *viewer) refuse(format string, args ...any) {
	if v.err == nil {
		v.err = invalid(format, args...)
	}
}

// text normalizes part of a request in the same way as the text of events.
func (v *viewer) text(what string, normalize func(string) (string, error), s string) string {
	s, err := normalize(s)
	if field, ok := errors.AsType[*events.FieldError](err); ok {
		v.refuse("%s: %s", what, field.Cause)
	}
	return s
}

// fragment folds part of a name.
func (v *viewer) fragment(s string) string {
	folded := projection.Fold(v.text("name fragment", events.LookupName, s))
	if folded == "" {
		v.refuse("name fragment: only accents")
	}
	return folded
}

// Center reads as one center: it sees the public vessels, and its own.
type Center struct{ viewer }

// Center returns the reads of that center. Its name is case-sensitive; if it is
// not valid, each read fails with [ErrInvalid].
func (db *DB) Center(name string) Center {
	v := viewer{db: db}
	v.center = v.text("center", events.LookupCenter, name)
	return Center{v}
}

// Name returns the center's name as the tables spell it, or [ErrInvalid].
func (c Center) Name() (string, error) { return c.center, c.err }

// Get is Q2: one vessel, or [ErrNotFound]. A vessel that is hidden from the
// center cannot be told from one that does not exist.
func (v viewer) Get(ctx context.Context, id uuid.UUID) (Vessel, error) {
	for {
		view, err := v.view(ctx, projection.ByUUID)
		if err != nil {
			return Vessel{}, err
		}
		switch vessel, found, err := view.Get(ctx, id); {
		case errors.Is(err, reader.ErrMoved):
			continue
		case err != nil:
			return Vessel{}, err
		case found && v.sees(Vessel(vessel)):
			return Vessel(vessel), nil
		}
		return Vessel{}, fmt.Errorf("%w: %s", ErrNotFound, id)
	}
}

// List is Q1: every vessel that the center sees, in Cassandra's order of UUIDs.
func (c Center) List() List { return List{viewer: c.viewer, table: projection.Vessels} }

// ByName is Q3: the vessels whose name holds fragment, whatever its case,
// accents and repeated spaces. The order is stable, but not alphabetical.
// For a search box, use [Center.Search].
func (c Center) ByName(fragment string) List {
	folded := c.fragment(fragment)
	return List{viewer: c.viewer, table: projection.ByName, text: folded}
}

// ByCategory is Q4: the vessels of a category, in the order of [Center.List].
func (c Center) ByCategory(category string) List {
	category = c.text("category", events.LookupCategory, category)
	return List{viewer: c.viewer, table: projection.ByCategory, text: category}
}

// Departures is Q5: the cargo vessels whose last departure was from that port,
// newest first. It looks 20 hours back, or as far as departures are kept if
// that is less.
func (v viewer) Departures(port string) Departures {
	port = v.text("port", events.LookupPort, port)
	return Departures{List{viewer: v, table: projection.ByDeparturePort, text: port}}
}
