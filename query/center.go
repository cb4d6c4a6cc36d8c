package query

import (
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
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

// text normalizes part of a request as the events' own text is.
func (v *viewer) text(what string, normalize func(string) (string, error), s string) string {
	s, err := normalize(s)
	var field *events.FieldError
	if v.err == nil && errors.As(err, &field) {
		v.err = invalid("%s: %s", what, field.Cause)
	}
	return s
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

// Unrestricted reads vessels whatever their visibility.
type Unrestricted struct{ viewer }

// Unrestricted returns Q2, Q5 and a list of all vessels, with no filter, for
// callers that may see every center's hidden vessels.
func (db *DB) Unrestricted() Unrestricted { return Unrestricted{viewer{db: db, unrestricted: true}} }

// Get is Q2: one vessel, or [ErrNotFound]. A vessel that is hidden from the
// center cannot be told from one that does not exist.
func (v viewer) Get(ctx context.Context, id uuid.UUID) (Vessel, error) {
	if v.err != nil {
		return Vessel{}, v.err
	}
	tables, err := v.db.reader().Keyspace(ctx)
	if err != nil {
		return Vessel{}, err
	}
	rows, err := tables.Rows.Vessels(ctx, []uuid.UUID{id})
	if err != nil {
		return Vessel{}, err
	}
	vessel, found := rows[id]
	if !found || !v.sees(Vessel(vessel)) {
		return Vessel{}, fmt.Errorf("%w: %s", ErrNotFound, id)
	}
	return Vessel(vessel), nil
}

// List is Q1: every vessel that the center sees, in Cassandra's order of UUIDs.
func (c Center) List() List { return List{viewer: c.viewer, table: projection.Vessels} }

// ByName is Q3: the vessels whose name holds fragment, whatever its case,
// accents and repeated spaces. The order is stable, but not alphabetical.
func (c Center) ByName(fragment string) List {
	folded := projection.Fold(c.text("name fragment", events.LookupName, fragment))
	if c.err == nil && folded == "" {
		c.err = invalid("name fragment: only accents")
	}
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
