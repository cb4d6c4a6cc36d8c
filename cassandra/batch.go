package cassandra

import (
	"cmp"
	"context"
	"errors"
	"math"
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
		if !slices.Contains(partitions, partition) {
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
	p := packer{changes: c, maxBytes: r.batchBytes(ctx), maxPartitions: unloggedPartitions}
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
	return r.send(ctx, gocql.UnloggedBatch, &p)
}

// MaxBatchBytes stays under the 50 KiB above which stock Cassandra refuses a batch.
const MaxBatchBytes = 45 << 10

// stockBatchBytes is the size above which stock Cassandra warns of a batch.
const stockBatchBytes = 5 << 10

// batchBytes returns the size up to which changes share a batch. Unless it is configured,
// it is the largest size for which the server logs no warning.
func (r requester) batchBytes(ctx context.Context) int {
	c := r.cluster
	if size := cmp.Or(c.config.MaxBatchBytes, int(c.serverBatchBytes.Load())); size != 0 {
		return size
	}
	thresholds, err := r.settings(ctx, "batch_size_warn_threshold", "batch_size_fail_threshold",
		"batch_size_warn_threshold_in_kb", "batch_size_fail_threshold_in_kb") // as Cassandra 4.0 has them
	size, read := MaxBatchBytes, false
	for _, threshold := range thresholds {
		if kib, err := strconv.Atoi(strings.TrimSuffix(threshold, "KiB")); err == nil && kib > 0 {
			size, read = min(size, kib<<10), true
		}
	}
	if !read {
		size = stockBatchBytes
	}
	// A role may lack the right to read settings. After an outage, ask again.
	if err == nil || errors.Is(err, fault.ErrPermanent) || errors.Is(err, store.ErrRejected) {
		c.serverBatchBytes.Store(int64(size))
	}
	return size
}
