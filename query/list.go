package query

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/read/reader"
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
// After a switch it goes on in the new keyspace, or fails.
func (l List) All(ctx context.Context) iter.Seq2[Vessel, error] {
	return func(yield func(Vessel, error) bool) {
		if err := l.all(ctx, func(v Vessel) bool { return yield(v, nil) }); err != nil {
			yield(Vessel{}, err)
		}
	}
}

var errRowsTooOld = errors.New("the fetched rows are too old")

func (l List) all(ctx context.Context, visit func(Vessel) bool) error {
	w, err := l.start(ctx, "")
	if err != nil {
		return err
	}
	for {
		var waited time.Duration
		err := w.run(ctx, store.PageRows/4, func(h *projection.Hit) error {
			began := time.Now()
			if !visit(Vessel(h.Vessel)) {
				return errEnough
			}
			waited += time.Since(began)
			if waited > reader.KeepRowsFor {
				return errRowsTooOld
			}
			return w.view.Check(ctx)
		})
		if !errors.Is(err, errRowsTooOld) && !errors.Is(err, reader.ErrMoved) {
			return err
		}
		if err := w.renew(ctx); err != nil {
			return err
		}
	}
}

// Page returns up to limit vessels, and fewer only on the last page. The cursor
// is "" for the first page, and then the Next of the page before.
func (l List) Page(ctx context.Context, limit int, cursor string) (Page, error) {
	if limit < 1 || limit > MaxPageSize {
		return Page{}, invalid("limit: %d is not between 1 and %d", limit, MaxPageSize)
	}
	for {
		page, err := l.page(ctx, limit, cursor)
		if !errors.Is(err, reader.ErrMoved) {
			return page, err
		}
	}
}

func (l List) page(ctx context.Context, limit int, from string) (Page, error) {
	w, err := l.start(ctx, from)
	if err != nil {
		return Page{}, err
	}
	page := Page{Vessels: make([]Vessel, 0, min(limit, store.PageRows))}
	next := w.cursor
	// One row beyond the page shows whether there is another page.
	err = w.run(ctx, limit+1, func(h *projection.Hit) error {
		if len(page.Vessels) == limit {
			page.Next = l.encodeCursor(next)
			return errEnough
		}
		page.Vessels, next.after = append(page.Vessels, Vessel(h.Vessel)), h.Position
		return nil
	})
	if err != nil {
		return Page{}, err
	}
	return page, nil
}
