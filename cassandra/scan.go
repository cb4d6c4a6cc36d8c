package cassandra

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// tableScan reads a whole table by token range.
type tableScan[T any] struct {
	table    *table
	selected string // by default, every column
	pageRows int    // by default, store.PageRows
	// reader returns new targets to scan a row into, and a function that builds the row from them.
	reader func() (targets []any, row func() T)
	// Without position, a scan that passes tombstones may repeat rows of a table with clustering.
	position func(T) projection.Position
}

// region is the same slice of every partition in a range of tokens. Splitting
// it both ways gets past tombstones in partitions whose keys nobody knows.
type region struct {
	first, last int64
	rows        slice
	sliced      bool // rows is only a part of each partition
	byRows      bool // which way to split next
}

func (r region) withRows(parts []slice) (regions []region) {
	for _, part := range parts {
		regions = append(regions, region{first: r.first, last: r.last, rows: part, sliced: true})
	}
	return regions
}

func (r region) split() []region {
	if r.rows != nil && (r.byRows || r.first == r.last) {
		if parts := r.rows.split(); parts != nil {
			return r.withRows(parts)
		}
	}
	if r.first == r.last {
		return nil
	}
	r.byRows = true
	low, high := r, r
	low.last = r.first + int64(uint64(r.last-r.first)/2)
	high.first = low.last + 1
	return []region{low, high}
}

// pages yields the table's rows, while the next pages are fetched.
func (s tableScan[T]) pages(ctx context.Context, k *keyspace) iter.Seq2[[]T, error] {
	return func(yield func([]T, error) bool) {
		if err := s.run(ctx, k, func(page []T) bool { return yield(page, nil) }); err != nil {
			yield(nil, err)
		}
	}
}

func (s tableScan[T]) rows(ctx context.Context, k *keyspace) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for page, err := range s.pages(ctx, k) {
			if err != nil {
				page = make([]T, 1)
			}
			for _, row := range page {
				if !yield(row, err) {
					return
				}
			}
		}
	}
}

func (s tableScan[T]) run(ctx context.Context, k *keyspace, visit func([]T) bool) error {
	partitioner, err := k.local(ctx, "partitioner")
	if err != nil {
		return err
	}
	if !strings.HasSuffix(partitioner, ".Murmur3Partitioner") {
		return fault.Permanent("this cluster has %s, and only Murmur3Partitioner's tables can be scanned", partitioner)
	}
	var whole slice
	if s.position != nil {
		whole = wholeSlice(s.table)
	}
	const ranges, span, atOnce = 16, 1 << 60, 4
	pages := make(chan []T, atOnce)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	scanners, scanning := errgroup.WithContext(ctx)
	scanners.SetLimit(atOnce)
	var failure error
	go func() {
		defer close(pages)
		for i := range int64(ranges) {
			first := math.MinInt64 + i*span
			scanners.Go(func() error {
				return s.scanWhole(scanning, k, region{first: first, last: first + (span - 1), rows: whole}, pages)
			})
		}
		failure = scanners.Wait()
	}()
	for page := range pages {
		if !visit(page) {
			return nil
		}
	}
	return failure
}

func (s tableScan[T]) scanWhole(ctx context.Context, k *keyspace, whole region, pages chan<- []T) error {
	for left := []region{whole}; len(left) > 0; {
		rest, err := s.scan(ctx, k, left[0], pages)
		if err != nil {
			return fmt.Errorf("scanning %s: %w", s.table.name, err)
		}
		left = append(rest, left[1:]...)
	}
	return nil
}

// scan sends the pages of a region. If tombstones stop it, it returns what is left, in parts.
func (s tableScan[T]) scan(ctx context.Context, k *keyspace, r region, pages chan<- []T) ([]region, error) {
	token := "token(" + s.table.partition.String() + ")"
	query := k.bind(fmt.Sprintf(`SELECT %s, %s FROM ks.%s WHERE %[2]s >= ? AND %[2]s <= ?`,
		cmp.Or(s.selected, s.table.columns().String()), token, s.table.name), r.first, r.last)
	if r.sliced {
		// Cassandra demands ALLOW FILTERING here, although it seeks to the slice and filters nothing.
		where, args := r.rows.where()
		query = query.and(where+` ALLOW FILTERING`, args...)
	}
	var last *T
	var lastToken int64
	var state []byte
	var err error
	targets, row := s.reader()
	targets = append(targets, &lastToken)
	pageRows := cmp.Or(s.pageRows, store.PageRows)
	for size := 0; ; size = pageRows {
		page := make([]T, 0, size)
		state, err = k.page(ctx, query, pageRows, state, targets, func() { page = append(page, row()) })
		if err != nil {
			break
		}
		if len(page) > 0 {
			last = new(page[len(page)-1])
			select {
			case pages <- page:
			case <-ctx.Done():
				return nil, context.Cause(ctx)
			}
		}
		if len(state) == 0 {
			return nil, nil
		}
	}
	if !errors.Is(err, errTombstones) {
		return nil, err
	}
	if last == nil || r.rows == nil && len(s.table.clustering) > 0 {
		if parts := r.split(); parts != nil {
			return parts, nil
		}
		return nil, fault.Permanent("%w", err)
	}
	var rest []region
	if r.rows != nil {
		rest = region{first: lastToken, last: lastToken}.withRows(r.rows.after(s.position(*last)))
	}
	if lastToken < r.last {
		r.first = lastToken + 1
		rest = append(rest, r)
	}
	return rest, nil
}
