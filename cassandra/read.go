package cassandra

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/gocql/gocql"
	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/projection"
)

// Vessel is Q2, whoever asks.
func (k *Keyspace) Vessel(ctx context.Context, id uuid.UUID) (v projection.Vessel, found bool, err error) {
	rows, err := fetch(ctx, k.requester, k.bind(`SELECT `+vesselColumns+` FROM ks.vessels_by_uuid WHERE uuid = ?`, gocql.UUID(id)), scanVessel)
	if err != nil || len(rows) == 0 {
		return v, false, err
	}
	return rows[0], true, nil
}

// Vessels is Q2 for up to 100 vessels. Those that have no row are left out.
func (k *Keyspace) Vessels(ctx context.Context, ids ...uuid.UUID) (map[uuid.UUID]projection.Vessel, error) {
	rows, err := fetch(ctx, k.requester, k.bind(`SELECT `+vesselColumns+` FROM ks.vessels_by_uuid WHERE uuid IN ?`, driverIDs(ids)), scanVessel)
	vessels := make(map[uuid.UUID]projection.Vessel, len(rows))
	for _, v := range rows {
		vessels[v.UUID] = v
	}
	return vessels, err
}

// Select reads up to limit rows of a selection, from after that position, or
// from the start if it is nil.
func (k *Keyspace) Select(ctx context.Context, sel projection.Selection, after *projection.Position, limit int) (projection.Chunk, error) {
	limit = min(limit, PageRows)
	native := k.Indexing == projection.Native
	switch {
	case sel.Table == projection.ByName && native:
		return k.selectByIndex(ctx, sel, after, limit)
	case sel.Table == projection.ByName:
		return k.selectBySuffix(ctx, sel, after, limit)
	}
	partition := k.shape(sel.Table).partition
	key := appendKey(nil, uuid.Nil, projection.Key{Table: sel.Table, Scope: sel.Scope, Text: sel.Text})[:len(partition)]
	from := k.bind(fmt.Sprintf(`SELECT %s FROM ks.%s WHERE %s`, vesselColumns, sel.Table, matching(partition)), key...)
	rows := wholeSlice(sel.Table)
	if sel.Table == projection.ByDeparturePort {
		rows = timeSlice{sel.Until, sel.Since}
	}
	vessels, err := readSlice(ctx, k, from, rows, after, limit, scanVessel)
	if err != nil {
		return projection.Chunk{}, err
	}
	positions := make([]projection.Position, len(vessels))
	hits := make([]projection.Hit, len(vessels))
	for i, v := range vessels {
		positions[i] = positionOf(sel.Table, v)
		hits[i] = projection.Hit{Position: positions[i], Vessel: v}
	}
	if sel.Table == projection.ByCategory && native {
		return k.loadHits(ctx, sel.Scope, positions, limit, func(h projection.Hit) bool { return h.Vessel.Category == sel.Text })
	}
	return projection.Chunk{Hits: hits, Next: next(positions, limit)}, nil
}

// readSlice reads up to limit rows of the partition that from names, and fewer
// only at the slice's end.
func readSlice[T any](ctx context.Context, k *Keyspace, from statement, whole slice, after *projection.Position, limit int, scan scanFunc[T]) ([]T, error) {
	left := []slice{whole}
	if after != nil {
		left = whole.after(*after)
	}
	var rows []T
	for len(left) > 0 && len(rows) < limit {
		where, args := left[0].where()
		more, err := fetch(ctx, k.requester, bind(from.cql+where+` LIMIT ?`, slices.Concat(from.args, args, []any{limit - len(rows)})...), scan)
		var parts []slice
		if errors.Is(err, ErrTombstones) {
			parts = left[0].split()
		}
		if err != nil && parts == nil {
			return nil, err
		}
		rows, left = append(rows, more...), append(parts, left[1:]...)
	}
	return rows, nil
}

func positionOf(t projection.Table, v projection.Vessel) projection.Position {
	if t == projection.ByDeparturePort {
		return projection.Position{At: v.LastDepartureTime.UnixMilli(), UUID: v.UUID}
	}
	return projection.Position{UUID: v.UUID}
}

func next(positions []projection.Position, limit int) *projection.Position {
	if len(positions) < limit {
		return nil
	}
	return &positions[len(positions)-1]
}

// pastSuffixes sorts after whatever can follow a fragment in a suffix.
var pastSuffixes = strings.Repeat(string(unicode.MaxRune), projection.SuffixLength+1)

func (k *Keyspace) selectBySuffix(ctx context.Context, sel projection.Selection, after *projection.Position, limit int) (projection.Chunk, error) {
	prefix := projection.Clip(sel.Text)
	from := k.bind(`SELECT suffix, uuid FROM ks.vessels_by_name WHERE scope = ? AND initial = ?`, sel.Scope, projection.Initial(prefix))
	suffixes := suffixSlice{from: prefix, to: prefix + pastSuffixes}
	positions, err := readSlice(ctx, k, from, suffixes, after, limit, func(iter *gocql.Iter) (p projection.Position, ok bool) {
		ok = iter.Scan(&p.Suffix, (*gocql.UUID)(&p.UUID))
		return p, ok
	})
	if err != nil {
		return projection.Chunk{}, err
	}
	return k.loadHits(ctx, sel.Scope, positions, limit, func(h projection.Hit) bool {
		least, ok := projection.Match(h.Vessel.Name, sel.Text)
		return ok && least == h.Position.Suffix
	})
}

func (k *Keyspace) selectByIndex(ctx context.Context, sel projection.Selection, after *projection.Position, limit int) (projection.Chunk, error) {
	from := k.bind(`SELECT uuid FROM ks.vessels WHERE scope = ? AND folded_name LIKE ?`, sel.Scope, "%"+sel.Text+"%")
	positions, err := readSlice(ctx, k, from, wholeSlice(projection.Vessels), after, limit, func(iter *gocql.Iter) (p projection.Position, ok bool) {
		ok = iter.Scan((*gocql.UUID)(&p.UUID))
		return p, ok
	})
	if err != nil {
		return projection.Chunk{}, err
	}
	return k.loadHits(ctx, sel.Scope, positions, limit, func(h projection.Hit) bool {
		return strings.Contains(projection.Fold(h.Vessel.Name), sel.Text)
	})
}

// loadHits reads an index's hits from vessels, in the same scope, and keeps those
// that still match. So a stale entry can never show a vessel that has moved.
func (k *Keyspace) loadHits(ctx context.Context, scope string, positions []projection.Position, limit int, matches func(projection.Hit) bool) (projection.Chunk, error) {
	chunk := projection.Chunk{Next: next(positions, limit)}
	if len(positions) == 0 {
		return chunk, nil
	}
	ids := make([]gocql.UUID, len(positions))
	for i, p := range positions {
		ids[i] = gocql.UUID(p.UUID)
	}
	rows, err := fetch(ctx, k.requester, k.bind(`SELECT `+vesselColumns+` FROM ks.vessels WHERE scope = ? AND uuid IN ?`, scope, ids), scanVessel)
	vessels := make(map[uuid.UUID]projection.Vessel, len(rows))
	for _, v := range rows {
		vessels[v.UUID] = v
	}
	for _, p := range positions {
		if v, ok := vessels[p.UUID]; ok && matches(projection.Hit{Position: p, Vessel: v}) {
			chunk.Hits = append(chunk.Hits, projection.Hit{Position: p, Vessel: v})
		}
	}
	return chunk, err
}
