package cassandra

import (
	"hash/maphash"
	"iter"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/projection"
)

// What Cassandra 5.0 counts against its batch thresholds, beside the values.
const (
	partitionBytes = 29
	rowBytes       = 21
	expiryBytes    = 12
	cellBytes      = 20
)

// MaxBatchBytes stays clear of the 50 KiB at which stock Cassandra refuses a batch.
const MaxBatchBytes = 45 << 10

// partition tells the partitions in a batch apart.
type partition struct {
	table       projection.Table
	scope, text string
	id          uuid.UUID
}

func partitionOf(id uuid.UUID, key projection.Key) partition {
	switch key.Table {
	case projection.ByUUID:
		return partition{table: key.Table, id: id}
	case projection.ByName:
		return partition{table: key.Table, scope: key.Scope, text: initialOf(key)}
	}
	return partition{table: key.Table, scope: key.Scope, text: key.Text}
}

func keyBytes(key projection.Key) int {
	switch key.Table {
	case projection.ByUUID:
		return rowBytes
	case projection.ByName:
		return rowBytes + len(key.Text) + len(uuid.Nil)
	case projection.ByDeparturePort:
		return rowBytes + 8 + len(uuid.Nil) + expiryBytes
	}
	return rowBytes + len(uuid.Nil)
}

// batch is statements and their size as Cassandra counts it.
type batch struct {
	statements []statement
	partitions []partition
	bytes      int
}

// add takes all the changes, or none if the batch would then be above limit.
func (b *batch) add(changes []change, limit int) bool {
	grown := *b
	for _, c := range changes {
		grown.statements, grown.bytes = append(grown.statements, c.statement), grown.bytes+c.bytes
		if !slices.Contains(grown.partitions, c.partition) {
			grown.partitions, grown.bytes = append(grown.partitions, c.partition), grown.bytes+partitionBytes
		}
	}
	if grown.bytes > limit && len(b.statements) > 0 {
		return false
	}
	*b = grown
	return true
}

// pack yields the batches for plans, to be sent in order, each valid until the
// next. A vessel's changes share one batch, unless that would be refused: then
// its stale rows go first, name rows before the others, as a missing one
// exposes nothing.
func (w *writeStatements) pack(plans []projection.Plan, limit int) iter.Seq[batch] {
	return func(yield func(batch) bool) {
		var open batch
		add := func(changes ...change) bool {
			if open.add(changes, limit) {
				return true
			}
			more := yield(open)
			open = batch{statements: open.statements[:0], partitions: open.partitions[:0]}
			return more && open.add(changes, limit)
		}
		var whole []change
		for _, p := range plans {
			whole = whole[:0]
			most := 0 // as if every row had a partition of its own
			for _, key := range p.Puts {
				c := w.put(p, key)
				whole, most = append(whole, c), most+c.bytes+partitionBytes
			}
			for _, names := range []bool{false, true} {
				for _, key := range p.Deletes {
					if (key.Table == projection.ByName) != names {
						continue
					}
					if c := w.delete(p, key); most+c.bytes+partitionBytes <= MaxBatchBytes {
						whole, most = append(whole, c), most+c.bytes+partitionBytes
					} else if !add(c) {
						return
					}
				}
			}
			if len(whole) > 0 && !add(whole...) {
				return
			}
		}
		if len(open.statements) > 0 {
			yield(open)
		}
	}
}

var affinitySeed = maphash.MakeSeed()

// Affinity orders vessels so that neighbors write to many of the same
// partitions: one scope, and names of much the same letters. Cassandra's cost
// for a batch goes by its partitions more than by its rows.
func Affinity(f projection.Facts) uint64 {
	if !f.Exists() {
		return maphash.String(affinitySeed, f.Departure.Port)
	}
	var affinity uint64
	if !f.Public() {
		affinity = maphash.String(affinitySeed, f.Created.Center) << 32
	}
	// First those that about half of all names have, which divide them best.
	const letters = "lstnriocmeudhgpbakvywfzjxq"
	name := projection.Fold(f.Created.Name)
	bit := uint64(0)
	for i := range len(letters) {
		// A Gray code, so that the next vessel differs in few letters.
		if strings.IndexByte(name, letters[i]) >= 0 {
			bit ^= 1
		}
		affinity |= bit << (len(letters) - 1 - i)
	}
	return affinity
}
