package cassandra

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/gocql/gocql"

	"github.com/vesselprojector/vessel-projector/projection"
)

// rowFunc reads the next row, and then further columns.
type rowFunc[T any] func(iter *gocql.Iter, more ...any) (T, bool)

func (read rowFunc[T]) alone(iter *gocql.Iter) (T, bool) { return read(iter) }

// tableScan reads a whole table by token range.
type tableScan[T any] struct {
	table, columns string
	partition      []string
	page           int
	read           rowFunc[T]
	// Both are nil for a table with no clustering.
	rows     slice
	position func(T) projection.Position
}

// region is the same slice of every partition in a range of tokens. Splitting
// it both ways gets past tombstones in partitions whose keys nobody knows.
type region struct {
	first, last int64
	rows        slice
	sliced      bool // rows is less than all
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

func (s tableScan[T]) run(ctx context.Context, k *Keyspace, visit func([]T) error) error {
	partitioner, err := fetch(ctx, k.requester, bind(`SELECT partitioner FROM system.local`), scanText)
	if err != nil {
		return err
	}
	if name := strings.Join(partitioner, ""); !strings.HasSuffix(name, ".Murmur3Partitioner") {
		return denied("this cluster has %s, and only Murmur3Partitioner's tables can be scanned", name)
	}
	const ranges, span = 16, 1 << 60
	var left []region
	for i := range int64(ranges) {
		first := math.MinInt64 + i*span
		left = append(left, region{first: first, last: first + (span - 1), rows: s.rows})
	}
	for len(left) > 0 {
		rest, err := s.scan(ctx, k, left[0], visit)
		if err != nil {
			return fmt.Errorf("scanning %s: %w", s.table, err)
		}
		left = append(rest, left[1:]...)
	}
	return nil
}

// scan visits a region. If tombstones stop it, it returns what is left, in parts.
func (s tableScan[T]) scan(ctx context.Context, k *Keyspace, r region, visit func([]T) error) ([]region, error) {
	token := "token(" + strings.Join(s.partition, ", ") + ")"
	query := k.bind(fmt.Sprintf(`SELECT %s, %s FROM ks.%s WHERE %[2]s >= ? AND %[2]s <= ?`, s.columns, token, s.table), r.first, r.last)
	if r.sliced {
		// Cassandra asks for these words, but it seeks to the slice and filters nothing.
		where, args := r.rows.where()
		query = bind(query.cql+where+` ALLOW FILTERING`, append(query.args, args...)...)
	}
	var last *T
	var scanned, lastToken int64
	var stopped error
	more := []any{&scanned}
	err := eachPage(ctx, k.requester, query, s.page, func(iter *gocql.Iter) (T, bool) { return s.read(iter, more...) }, func(rows []T) error {
		if len(rows) > 0 {
			last, lastToken = new(rows[len(rows)-1]), scanned
		}
		stopped = visit(rows)
		return stopped
	})
	if stopped != nil || !errors.Is(err, ErrTombstones) {
		return nil, err
	}
	if last == nil {
		if parts := r.split(); parts != nil {
			return parts, nil
		}
		return nil, err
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
