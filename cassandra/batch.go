package cassandra

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gocql/gocql"
)

// What Cassandra 5.0 counts against its batch thresholds, beside the values.
const (
	partitionBytes = 29
	rowBytes       = 21
	expiryBytes    = 12
	cellBytes      = 20
)

const (
	// Stock Cassandra warns of a batch above 5 KiB, and refuses one above 50.
	stockBatchBytes = 5 << 10
	MaxBatchBytes   = 45 << 10
	// It also warns of an unlogged one with more partitions than this.
	unloggedPartitions = 10
	// A batch for one partition is one mutation, to which no threshold applies.
	partitionBatchRows = 500
)

// change is a put or a delete of one row.
type change struct {
	statement
	partition partition
	bytes     int // as Cassandra counts the row
}

// partition tells the partitions in a batch apart.
type partition struct {
	table  *table
	text   [2]string
	id     gocql.UUID
	number int
}

// batch is statements and their size as Cassandra counts it.
type batch struct {
	statements []statement
	partitions []partition
	bytes      int
	took       time.Duration // to be acknowledged
}

// batches fills one batch after another, up to a size and a number of partitions.
type batches struct {
	maxBytes, maxPartitions int
	all                     []batch
}

// add keeps the changes together, alone if they are above the limits.
func (b *batches) add(changes ...change) {
	if len(changes) == 0 {
		return
	}
	if last := len(b.all) - 1; last >= 0 {
		if grown := b.all[last].with(changes); grown.bytes <= b.maxBytes && len(grown.partitions) <= b.maxPartitions {
			b.all[last] = grown
			return
		}
	}
	b.all = append(b.all, batch{}.with(changes))
}

func (b batch) with(changes []change) batch {
	b.statements = slices.Grow(b.statements, len(changes))
	for i := range changes {
		c := &changes[i]
		b.statements, b.bytes = append(b.statements, c.statement), b.bytes+c.bytes
		if !slices.Contains(b.partitions, c.partition) {
			b.partitions, b.bytes = append(b.partitions, c.partition), b.bytes+partitionBytes
		}
	}
	return b
}

// writeUnlogged sends independent changes. Cassandra's cost goes by the
// partitions that a request touches, so each partition's changes go together.
func (r requester) writeUnlogged(ctx context.Context, changes []change) error {
	var order []partition
	byPartition := map[partition][]change{}
	for _, c := range changes {
		if byPartition[c.partition] == nil {
			order = append(order, c.partition)
		}
		byPartition[c.partition] = append(byPartition[c.partition], c)
	}
	slices.SortStableFunc(order, func(a, b partition) int { return cmp.Compare(len(byPartition[b]), len(byPartition[a])) })
	packed := batches{maxBytes: r.batchBytes(ctx), maxPartitions: unloggedPartitions}
	for _, p := range order {
		for some := range slices.Chunk(byPartition[p], partitionBatchRows) {
			packed.add(some...)
		}
	}
	return concurrently(ctx, r, packed.all, func(ctx context.Context, b *batch) error { return r.batch(ctx, gocql.UnloggedBatch, b.statements) })
}

// batchBytes is the size up to which changes share a batch: unless configured,
// the largest of which the server logs no warning.
func (r requester) batchBytes(ctx context.Context) int {
	c := r.cluster
	if size := cmp.Or(c.config.MaxBatchBytes, int(c.serverBatchBytes.Load())); size != 0 {
		return size
	}
	size, setting := MaxBatchBytes, ""
	read := false
	// A role may lack the right to read settings.
	_ = r.each(ctx, statement{cql: `SELECT value FROM system_views.settings WHERE name IN ('batch_size_warn_threshold', 'batch_size_fail_threshold')`},
		[]any{&setting}, func() {
			if kib, err := strconv.Atoi(strings.TrimSuffix(setting, "KiB")); err == nil && kib > 0 {
				size, read = min(size, kib<<10), true
			}
		})
	if !read {
		size = stockBatchBytes
	}
	c.serverBatchBytes.Store(int64(size))
	return size
}
