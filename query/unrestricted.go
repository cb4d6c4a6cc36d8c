package query

import (
	"context"
	"errors"
	"iter"

	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Scan is a read of a whole table. It suits an export, not a request: it has
// no order, and so no pages.
type Scan struct{ db *DB }

// List is every vessel of every center.
func (u Unrestricted) List() Scan { return Scan{u.db} }

var errStopped = errors.New("the caller has stopped")

// All yields each vessel once, fetching as it goes. An error ends it.
func (s Scan) All(ctx context.Context) iter.Seq2[Vessel, error] {
	return func(yield func(Vessel, error) bool) {
		tables, err := s.db.reader().Keyspace(ctx)
		if err != nil {
			yield(Vessel{}, err)
			return
		}
		err = tables.Rows.Scan(ctx, projection.ByUUID, func(page []store.Row) error {
			for _, row := range page {
				if !yield(Vessel(row.Vessel), nil) {
					return errStopped
				}
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStopped) {
			yield(Vessel{}, err)
		}
	}
}
