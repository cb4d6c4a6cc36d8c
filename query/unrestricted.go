package query

import (
	"context"
	"iter"
	"strings"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Unrestricted reads vessels whatever their visibility.
type Unrestricted struct{ viewer }

// Unrestricted returns the reads with no filter, for callers that may see every
// center's hidden vessels.
func (db *DB) Unrestricted() Unrestricted { return Unrestricted{viewer{db: db, unrestricted: true}} }

// Scan is a read that goes through every vessel. It suits an export, not a
// request: it has no order, and so no pages.
type Scan struct {
	viewer viewer
	keep   func(projection.Vessel) bool
}

// List is every vessel of every center.
func (u Unrestricted) List() Scan {
	return Scan{u.viewer, func(projection.Vessel) bool { return true }}
}

// ByName is [Center.ByName] for every center.
func (u Unrestricted) ByName(fragment string) Scan {
	folded := u.fragment(fragment)
	return Scan{u.viewer, func(v projection.Vessel) bool { return strings.Contains(projection.Fold(v.Name), folded) }}
}

// ByCategory is [Center.ByCategory] for every center.
func (u Unrestricted) ByCategory(category string) Scan {
	category = u.text("category", events.LookupCategory, category)
	return Scan{u.viewer, func(v projection.Vessel) bool { return v.Category == category }}
}

// All yields each vessel once, fetching as it goes. An error ends it, as a
// switch to another keyspace does.
func (s Scan) All(ctx context.Context) iter.Seq2[Vessel, error] {
	return func(yield func(Vessel, error) bool) {
		view, err := s.viewer.view(ctx, projection.ByUUID)
		if err == nil {
			err = view.Scan(ctx, func(v projection.Vessel) bool { return !s.keep(v) || yield(Vessel(v), nil) })
		}
		if err != nil {
			yield(Vessel{}, err)
		}
	}
}
