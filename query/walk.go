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
	seen  map[uuid.UUID]bool // nil unless a change can move a vessel within the list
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
		w.cursor, err = l.decodeCursor(from, view.Keyspace().Layout)
	case l.table == projection.ByDeparturePort:
		w.since, w.until, err = l.window.resolve(view.Keyspace().DepartureTTL, time.Now())
	}
	if err != nil {
		return nil, err
	}
	if l.table == projection.ByName || l.table == projection.ByDeparturePort {
		w.seen = map[uuid.UUID]bool{}
	}
	return w, w.checkWindow()
}

// renew takes a new view. It fails if the walk cannot go on from its position in that view.
func (w *walk) renew(ctx context.Context) error {
	was := w.view.Keyspace()
	view, err := w.viewer.view(ctx, w.table)
	if err != nil {
		return err
	}
	w.view = view
	now := view.Keyspace()
	ttl := now.DepartureTTL
	keepsDepartures := ttl == 0 || ttl == was.DepartureTTL || time.Since(time.UnixMilli(w.since)) <= ttl
	var obstacle string
	switch {
	case now.ID != was.ID && now.Name == was.Name:
		obstacle = "was emptied or created anew"
	case w.begun && w.isBySuffix(now.Layout) != w.isBySuffix(was.Layout):
		obstacle = "lists names in another order"
	case w.table == projection.ByDeparturePort && !keepsDepartures:
		obstacle = "keeps departures for less time"
	default:
		return w.checkWindow()
	}
	return fmt.Errorf("the list is not complete: it was to go on in keyspace %q, which %s; read it again",
		now.Name, obstacle)
}

// checkWindow refuses departures that expired under a shorter TTL, and have not been written again.
func (w *walk) checkWindow() error {
	from := w.view.Keyspace().DeparturesFrom
	if w.table != projection.ByDeparturePort || from.IsZero() || w.since >= from.UnixMilli() {
		return nil
	}
	return invalid("departures before %s expired under an earlier, shorter TTL, so those since %s are not all here; "+
		`ask for less, or run "projector replay"`,
		from.UTC().Format(time.RFC3339), time.UnixMilli(w.since).UTC().Format(time.RFC3339))
}

// run visits the vessels after the cursor, and moves the cursor on. Its first request asks for that many rows.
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
	// Ask for only a few of the center's hidden vessels, because most pages have few, and asking again is cheap in
	// memory.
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
