package query

import (
	"context"
	"iter"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// MaxPageSize is the largest limit of a page.
const MaxPageSize = 10_000

// List is a read of many vessels. It does nothing until [List.All] or
// [List.Page] is called, and may be used many times.
type List struct {
	viewer viewer
	table  projection.Table
	text   string
	window window
}

// Page is part of a list.
type Page struct {
	Vessels []Vessel `json:"vessels"`
	// Next is the URL-safe cursor of the following page, or "" after the last.
	Next string `json:"next"`
}

// All yields every vessel of the list, fetching as it goes. An error ends it.
func (l List) All(ctx context.Context) iter.Seq2[Vessel, error] {
	return func(yield func(Vessel, error) bool) {
		_, err := l.read(ctx, "", store.PageRows/4, func(h projection.Hit) bool { return yield(Vessel(h.Vessel), nil) })
		if err != nil {
			yield(Vessel{}, err)
		}
	}
}

// Page returns up to limit vessels, and fewer only on the last page. The cursor
// is "" for the first page, and then the Next of the page before.
func (l List) Page(ctx context.Context, limit int, cursor string) (Page, error) {
	if limit < 1 || limit > MaxPageSize {
		return Page{}, invalid("limit: %d is not between 1 and %d", limit, MaxPageSize)
	}
	page := Page{Vessels: make([]Vessel, 0, min(limit, store.PageRows))}
	var last projection.Position
	more := false
	// One row beyond the page shows whether there is another page.
	next, err := l.read(ctx, cursor, limit+1, func(h projection.Hit) bool {
		more = len(page.Vessels) == limit
		if !more {
			page.Vessels, last = append(page.Vessels, Vessel(h.Vessel)), h.Position
		}
		return !more
	})
	if err != nil {
		return Page{}, err
	}
	if more {
		next.after = last
		page.Next = l.encodeCursor(next)
	}
	return page, nil
}

// read visits the list after a cursor, fetching that many rows at first, and
// returns the window that it read.
func (l List) read(ctx context.Context, from string, rows int, visit func(projection.Hit) bool) (cursor, error) {
	if l.viewer.err != nil {
		return cursor{}, l.viewer.err
	}
	tables, err := l.viewer.db.reader().Keyspace(ctx)
	if err != nil {
		return cursor{}, err
	}
	var c cursor
	var after *projection.Position
	switch {
	case from != "":
		c, err = l.decodeCursor(from, tables.Layout)
		after = &c.after
	case l.table == projection.ByDeparturePort:
		c.since, c.until, err = l.window.resolve(tables.Layout, time.Now())
	}
	if err != nil {
		return cursor{}, err
	}

	scopes := []string{events.PublicScope, l.viewer.center}
	if l.table == projection.ByDeparturePort {
		// One partition holds every scope, so ask for enough to fill a page
		// that loses some rows to the filter.
		scopes = []string{""}
		if !l.viewer.unrestricted {
			rows += rows / 3
		}
	}
	streams := make([]*stream, len(scopes))
	for i, scope := range scopes {
		sel := projection.Selection{Table: l.table, Scope: scope, Text: l.text, Since: c.since, Until: c.until}
		streams[i] = &stream{table: tables.Rows, selection: sel, after: after, rows: rows}
	}

	// In UUID order a repeat is adjacent. In the other orders it can be anywhere.
	seen := map[uuid.UUID]bool{}
	byUUID := l.table == projection.Vessels || l.table == projection.ByCategory
	return c, merge(ctx, streams, func(h projection.Hit) bool {
		if seen[h.Vessel.UUID] || !l.viewer.sees(Vessel(h.Vessel)) {
			return true
		}
		if byUUID {
			clear(seen)
		}
		seen[h.Vessel.UUID] = true
		return visit(h)
	})
}
