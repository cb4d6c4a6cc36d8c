package reader

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/read/fleet"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// ErrMoved means that readers have left a view's keyspace. The view's rows may be out of date or gone, so the read
// must take a new view, or fail.
var ErrMoved = errors.New("readers have moved to another keyspace")

// KeepRowsFor is how long fetched rows may wait for a slow caller. After that they are fetched again, because some of
// their vessels may have been hidden.
const KeepRowsFor = time.Second

// View is where one read finds its vessels: a keyspace's tables, or the fleet in memory.
// It shows every vessel, whoever asks.
type View struct {
	db       *DB
	keyspace *store.Readable
	fleet    *fleet.Fleet // nil for the tables
}

// View returns the view for a read of that table.
func (db *DB) View(ctx context.Context, table projection.Table) (View, error) {
	if !db.cached {
		k, err := db.Keyspace(ctx)
		if err != nil || k.KeptBy(table) != projection.Reader {
			return View{db: db, keyspace: k}, err
		}
	}
	s, err := db.follower.Read(ctx, db.maxAge)
	if err != nil {
		return View{}, err
	}
	return View{db, s.Keyspace, s.Fleet}, nil
}

// Search returns a page of the vessels that match, and how many match.
func (db *DB) Search(ctx context.Context, q fleet.Query) ([]fleet.Hit, int, error) {
	s, err := db.follower.Read(ctx, db.maxAge)
	if err != nil {
		return nil, 0, err
	}
	hits, total := s.Fleet.Search(q)
	return hits, total, nil
}

// Keyspace describes the view's keyspace. The caller must not change the result.
func (v View) Keyspace() *store.Info { return &v.keyspace.Info }

// InMemory reports whether the view's reads make no request.
func (v View) InMemory() bool { return v.fleet != nil }

// Get returns one vessel, if there is one.
func (v View) Get(ctx context.Context, id uuid.UUID) (vessel projection.Vessel, found bool, err error) {
	if v.InMemory() {
		vessel, found = v.fleet.Get(id)
		return vessel, found, nil
	}
	rows, err := v.keyspace.Rows.Vessels(ctx, []uuid.UUID{id})
	if err != nil {
		return vessel, false, err
	}
	vessel, found = rows[id]
	return vessel, found, v.checkFetched(ctx)
}

// Select is like [store.Rows.Select], on the tables or on the fleet in memory.
func (v View) Select(
	ctx context.Context, sel projection.Selection, after *projection.Position, limit int,
) (projection.Chunk, error) {
	if v.InMemory() {
		return v.fleet.Select(sel, after, limit, v.keyspace.Now()), nil
	}
	chunk, err := v.keyspace.Rows.Select(ctx, sel, after, limit)
	if err != nil {
		return chunk, err
	}
	return chunk, v.checkFetched(ctx)
}

// Scan visits every vessel, in no set order, until visit returns false.
func (v View) Scan(ctx context.Context, visit func(projection.Vessel) bool) error {
	if v.InMemory() {
		for vessel := range v.fleet.All() {
			if err := v.Check(ctx); err != nil || !visit(vessel) {
				return err
			}
		}
		return nil
	}
	for page, err := range v.keyspace.Rows.Scan(ctx, projection.ByUUID) {
		if err != nil {
			return err
		}
		for i := range page {
			if err := v.Check(ctx); err != nil || !visit(page[i].Vessel) {
				return err
			}
		}
	}
	return v.checkFetched(ctx)
}

// Check fails with [ErrMoved] if a new read would use another keyspace. It makes
// a request once a second at most, so a list can call it for each vessel.
func (v View) Check(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if !v.db.cached {
		return v.compare(v.db.Keyspace(ctx))
	}
	s, err := v.db.follower.Read(ctx, max(v.db.maxAge, 2*refreshAfter))
	if err != nil {
		return err
	}
	return v.compare(s.Keyspace, nil)
}

// checkFetched is called after each request, because an emptied keyspace returns too few rows and no error.
func (v View) checkFetched(ctx context.Context) error { return v.compare(v.db.router.verified(ctx)) }

func (v View) compare(now *store.Readable, err error) error {
	if err != nil || now.ID == v.keyspace.ID {
		return err
	}
	cause := fmt.Sprintf("readers were switched from keyspace %q to %q", v.keyspace.Name, now.Name)
	if now.Name == v.keyspace.Name {
		cause = fmt.Sprintf("keyspace %q was emptied or created anew", now.Name)
	}
	return fault.Errorf(ErrMoved, "the list is not complete: %s while it was read; read it again", cause)
}
