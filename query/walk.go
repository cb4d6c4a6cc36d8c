package query

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/read/reader"
	"github.com/vesselprojector/vessel-projector/projection"
)

// walk is one pass through a list.
type walk struct {
	List
	view reader.View
	cursor
	begun bool               // the cursor's position is set
	seen  map[uuid.UUID]bool // only in an order in which a vessel can move
}

// errEnough ends a walk early, with no error.
var errEnough = errors.New("the caller has enough vessels")

// start returns a walk from a cursor, or from the beginning if that is empty.
func (l List) start(ctx context.Context, from string) (*walk, error) {
	view, err := l.viewer.view(ctx, l.table)
	if err != nil {
		return nil, err
	}
	w := &walk{List: l, view: view, begun: from != ""}
	switch {
	case w.begun:
		w.cursor, err = l.decodeCursor(from, view.Metadata().Layout)
	case l.table == projection.ByDeparturePort:
		w.since, w.until, err = l.window.resolve(view.Metadata().DepartureTTL, time.Now())
	}
	if err != nil {
		return nil, err
	}
	if l.table == projection.ByName || l.table == projection.ByDeparturePort {
		w.seen = map[uuid.UUID]bool{}
	}
	return w, w.checkWindow()
}

// renew takes a new view, if the walk can go on in that one from where it is.
func (w *walk) renew(ctx context.Context) error {
	old := w.view
	view, err := w.viewer.view(ctx, w.table)
	if err != nil {
		return err
	}
	w.view = view
	was, now := old.Metadata(), view.Metadata()
	var obstacle string
	switch {
	case now.ID != was.ID && view.Keyspace() == old.Keyspace():
		obstacle = "was emptied or created anew"
	case w.begun && w.isBySuffix(now.Layout) != w.isBySuffix(was.Layout):
		obstacle = "lists names in another order"
	case w.table == projection.ByDeparturePort && !keeps(now.DepartureTTL, was.DepartureTTL, time.UnixMilli(w.since)):
		obstacle = "keeps departures for less time"
	default:
		return w.checkWindow()
	}
	return fmt.Errorf("the list is not complete: it was to go on in keyspace %q, which %s; read it again", view.Keyspace(), obstacle)
}

// keeps reports whether a TTL keeps as many departures since that time as the old TTL did.
func keeps(ttl, old time.Duration, since time.Time) bool {
	return ttl == 0 || ttl == old || time.Since(since) <= ttl
}

// checkWindow refuses departures that expired under a shorter TTL, and have not been written again.
func (w *walk) checkWindow() error {
	from := w.view.Metadata().DeparturesFrom
	if w.table != projection.ByDeparturePort || from.IsZero() || w.since >= from.UnixMilli() {
		return nil
	}
	return invalid(`departures before %s expired under an earlier, shorter TTL, so those since %s are not all here; ask for less, or run "projector replay"`,
		from.UTC().Format(time.RFC3339), time.UnixMilli(w.since).UTC().Format(time.RFC3339))
}

// run visits the vessels after the cursor, and moves it on. It fetches that many rows at first.
func (w *walk) run(ctx context.Context, rows int, visit func(*projection.Hit) error) error {
	scopes := []string{events.PublicScope, w.viewer.center}
	if w.table == projection.ByDeparturePort {
		// One partition holds every scope, so ask for enough to fill a page
		// that loses some rows to the filter.
		scopes = []string{""}
		if !w.viewer.unrestricted {
			rows += rows / 3
		}
	}
	var after *projection.Position
	if w.begun {
		after = new(w.after)
	}
	streams := make([]stream, len(scopes))
	for i, scope := range scopes {
		sel := projection.Selection{Table: w.table, Scope: scope, Text: w.text, Since: w.since, Until: w.until}
		streams[i] = stream{selection: sel, after: after, rows: rows}
	}
	// Few of a page's vessels are the center's hidden ones, and in memory it is cheap to ask again.
	if w.view.InMemory() && (w.table == projection.Vessels || w.table == projection.ByCategory) {
		streams[1].rows = 4
	}
	err := merge(ctx, w.view, streams, func(h *projection.Hit) error {
		// A vessel that is moving between scopes can be in both.
		repeat := w.begun && h.Position == w.after || w.seen[h.Vessel.UUID]
		if repeat || !w.viewer.sees(Vessel(h.Vessel)) {
			return nil
		}
		w.after, w.begun = h.Position, true
		if w.seen != nil {
			w.seen[h.Vessel.UUID] = true
		}
		return visit(h)
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}
