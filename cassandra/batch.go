package cassandra

import (
	"context"
	"math"
	"slices"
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
	// Stock Cassandra warns of an unlogged batch with more partitions than this.
	unloggedPartitions = 10
	// A batch for one partition is one mutation, to which no threshold applies.
	partitionBatchRows = 500
	// A partition with fewer rows than this may share its batch.
	sharedRows = 100
)

// changes is a list of puts and deletes, each of one row. They are bound only
// as they are sent, so that a large round's values are never all in memory.
type changes interface {
	// measure returns a change's partition, and its size as Cassandra counts it.
	measure(i int) (partition, int)
	// bind adds a change's values to a, and returns its CQL.
	bind(a *args, i int) string
}

// partition tells the partitions in a batch apart.
type partition struct {
	table  *table
	text   [2]string
	id     gocql.UUID
	number int
}

// batch is a run of changes.
type batch struct {
	from, to, bytes int
	took            time.Duration // to be acknowledged
}

// packer fills one batch after another, up to a size and a number of partitions.
type packer struct {
	changes                 changes
	maxBytes, maxPartitions int
	batches                 []batch
	partitions              []partition // of the last batch
}

// add keeps a run of changes in one batch. A run that is above the limits gets a batch
// of its own. Runs must be added in order.
func (p *packer) add(from, to int) {
	if last := len(p.batches) - 1; last >= 0 && p.batches[last].to == from && p.grow(&p.batches[last], to, p.maxBytes) {
		return
	}
	p.batches, p.partitions = append(p.batches, batch{from: from, to: from}), p.partitions[:0]
	p.grow(&p.batches[len(p.batches)-1], to, math.MaxInt)
}

func (p *packer) grow(b *batch, to, maxBytes int) bool {
	bytes, partitions := b.bytes, p.partitions
	for i := b.to; i < to && bytes <= maxBytes; i++ {
		partition, size := p.changes.measure(i)
		bytes += size
		if partition.id != (gocql.UUID{}) { // no other row shares a vessel's own partition
			bytes += partitionBytes
		} else if !slices.Contains(partitions, partition) {
			bytes, partitions = bytes+partitionBytes, append(partitions, partition)
		}
	}
	if bytes > maxBytes || len(partitions) > p.maxPartitions {
		return false
	}
	b.to, b.bytes, p.partitions = to, bytes, partitions
	return true
}

func (r requester) send(ctx context.Context, kind gocql.BatchType, p *packer) error {
	return concurrently(ctx, r, p.batches, func(ctx context.Context, b *batch) error {
		a := argsPool.Get().(*args)
		defer a.release() // the driver has copied the values before it returns
		for i := b.from; i < b.to; i++ {
			cql := p.changes.bind(a, i)
			a.entries = append(a.entries, gocql.BatchEntry{Stmt: cql, Args: a.take()})
		}
		began := time.Now()
		err := r.batch(ctx, kind, a.entries)
		b.took = time.Since(began)
		return err
	})
}

// writeUnlogged sends n independent changes, which are sorted by partition. It keeps a partition's
// changes together, because a request costs Cassandra more for each partition that it touches.
func (r requester) writeUnlogged(ctx context.Context, c changes, n int, samePartition func(i, j int) bool) error {
	return r.withBatchSize(ctx, false, func(maxBytes int) error {
		return r.send(ctx, gocql.UnloggedBatch, packUnlogged(c, n, maxBytes, samePartition))
	})
}

func packUnlogged(c changes, n, maxBytes int, samePartition func(i, j int) bool) *packer {
	p := &packer{changes: c, maxBytes: maxBytes, maxPartitions: unloggedPartitions}
	for from, to := 0, 1; from < n; to++ {
		if to < n && to-from < partitionBatchRows && samePartition(from, to) {
			continue
		}
		if to-from < sharedRows {
			p.add(from, to)
		} else {
			p.batches = append(p.batches, batch{from: from, to: to, bytes: p.maxBytes})
		}
		from = to
	}
	return p
}
