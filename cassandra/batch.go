package cassandra

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gocql/gocql"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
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
	entries    []gocql.BatchEntry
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
	bytes := 0
	for i := range changes {
		bytes += changes[i].bytes
	}
	if last := len(b.all) - 1; last >= 0 && b.all[last].bytes+bytes <= b.maxBytes {
		if grown := b.all[last].with(changes); grown.bytes <= b.maxBytes && len(grown.partitions) <= b.maxPartitions {
			b.all[last] = grown
			return
		}
	}
	b.all = append(b.all, batch{}.with(changes))
}

func (b batch) with(changes []change) batch {
	b.entries = slices.Grow(b.entries, len(changes))
	for i := range changes {
		c := &changes[i]
		b.entries, b.bytes = append(b.entries, gocql.BatchEntry{Stmt: c.cql, Args: c.args}), b.bytes+c.bytes
		if !slices.Contains(b.partitions, c.partition) {
			b.partitions, b.bytes = append(b.partitions, c.partition), b.bytes+partitionBytes
		}
	}
	return b
}

// writeUnlogged sends independent changes. Cassandra's cost goes by the
// partitions that a request touches, so each partition's changes go together.
func (r requester) writeUnlogged(ctx context.Context, changes []change) error {
	var groups [][]*change
	places := map[partition]int{}
	for i := range changes {
		place, known := places[changes[i].partition]
		if !known {
			place, groups = len(groups), append(groups, nil)
			places[changes[i].partition] = place
		}
		groups[place] = append(groups[place], &changes[i])
	}
	// The small ones come last, and share batches.
	slices.SortStableFunc(groups, func(a, b []*change) int { return len(b) - len(a) })
	packed := batches{maxBytes: r.batchBytes(ctx), maxPartitions: unloggedPartitions}
	var together []change
	for _, group := range groups {
		for some := range slices.Chunk(group, partitionBatchRows) {
			together = together[:0]
			for _, c := range some {
				together = append(together, *c)
			}
			packed.add(together...)
		}
	}
	return concurrently(ctx, r, packed.all, func(ctx context.Context, b *batch) error { return r.batch(ctx, gocql.UnloggedBatch, b.entries) })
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
	err := r.each(ctx, statement{cql: `SELECT value FROM system_views.settings WHERE name IN ('batch_size_warn_threshold', 'batch_size_fail_threshold')`},
		[]any{&setting}, func() {
			if kib, err := strconv.Atoi(strings.TrimSuffix(setting, "KiB")); err == nil && kib > 0 {
				size, read = min(size, kib<<10), true
			}
		})
	if !read {
		size = stockBatchBytes
	}
	// A role may lack the right to read settings. After an outage, ask again.
	if err == nil || errors.Is(err, fault.ErrPermanent) || errors.Is(err, store.ErrRejected) {
		c.serverBatchBytes.Store(int64(size))
	}
	return size
}
