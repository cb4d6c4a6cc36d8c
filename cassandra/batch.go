package cassandra

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gocql/gocql"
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

// writeStatements is a keyspace's write CQL, built once.
type writeStatements struct {
	shapes         [5]shape
	puts, deletes  [5]string
	recordEntry    string
	storeState     string
	discardPending string
}

func (k *Keyspace) writeStatements() *writeStatements {
	w := &writeStatements{
		recordEntry: k.cql(`UPDATE ks.journal USING TIMESTAMP ? SET pending[?] = ? WHERE uuid = ?`),
		storeState:  k.cql(`UPDATE ks.journal USING TIMESTAMP ? SET state = ?, stamp = ? WHERE uuid = ?`),
		// SET pending = null would delete below the stamp, and leave my own entry.
		discardPending: k.cql(`DELETE pending FROM ks.journal USING TIMESTAMP ? WHERE uuid = ?`),
	}
	for t := projection.Vessels; t <= projection.ByDeparturePort; t++ {
		s := k.shape(t)
		columns := slices.Concat(s.key(), s.regular)
		w.shapes[t] = s
		w.deletes[t] = k.cql(fmt.Sprintf(`DELETE FROM ks.%s USING TIMESTAMP ? WHERE %s`, t, matching(s.key())))
		w.puts[t] = k.cql(fmt.Sprintf(`INSERT INTO ks.%s (%s) VALUES (?%s) USING TIMESTAMP ?`,
			t, strings.Join(columns, ", "), strings.Repeat(", ?", len(columns)-1)))
	}
	w.puts[projection.ByDeparturePort] += ` AND TTL ?`
	return w
}

func (w *writeStatements) record(id uuid.UUID, e projection.Entry) statement {
	return bind(w.recordEntry, e.ID.Stamp, encodeEntryID(e.ID), e.Facts.Encode(), gocql.UUID(id))
}

// settle returns statements for one batch, where Cassandra makes each vessel's
// two into a single mutation.
func (w *writeStatements) settle(plans []projection.Plan) []statement {
	statements := make([]statement, 0, 2*len(plans))
	for _, p := range plans {
		statements = append(statements,
			bind(w.storeState, p.Stamp, p.State.Encode(), p.Stamp, gocql.UUID(p.ID)),
			bind(w.discardPending, p.Stamp, gocql.UUID(p.ID)))
	}
	return statements
}

// batch is statements and their size as Cassandra counts it, or a little more.
type batch struct {
	statements []statement
	bytes      int
}

func (b *batch) add(s statement, bytes int) {
	b.statements, b.bytes = append(b.statements, s), b.bytes+bytes
}

// pack returns the batches for plans, to be sent in order. Each vessel's
// changes share one batch, unless that would be refused: then its stale rows
// go first, name rows before the others.
func (w *writeStatements) pack(plans []projection.Plan, limit int) []batch {
	var batches []batch
	add := func(part batch, limit int) {
		if n := len(batches) - 1; n >= 0 && batches[n].bytes+part.bytes <= limit {
			batches[n].statements = append(batches[n].statements, part.statements...)
			batches[n].bytes += part.bytes
		} else if len(part.statements) > 0 {
			batches = append(batches, part)
		}
	}
	for _, p := range plans {
		whole := batch{statements: make([]statement, 0, len(p.Puts)+len(p.Deletes))}
		for _, key := range p.Puts {
			whole.add(w.put(p, key))
		}
		deletes := slices.SortedStableFunc(slices.Values(p.Deletes), func(a, b projection.Key) int {
			return cmp.Compare(spillRank(a), spillRank(b))
		})
		for _, key := range deletes {
			s, bytes := bind(w.deletes[key.Table], append([]any{p.Stamp}, keyValues(p.ID, key)...)...), keyBytes(key)
			if whole.bytes+bytes <= MaxBatchBytes {
				whole.add(s, bytes)
			} else {
				add(batch{[]statement{s}, bytes}, limit)
			}
		}
		add(whole, limit)
	}
	return batches
}

// spillRank puts name rows last in line for the vessel's own batch. A missing
// one costs a search a hit for a moment, and exposes nothing.
func spillRank(key projection.Key) int {
	if key.Table == projection.ByName {
		return 1
	}
	return 0
}

func keyBytes(key projection.Key) int {
	bytes := partitionBytes + rowBytes + len(uuid.Nil)
	switch key.Table {
	case projection.ByUUID:
		return partitionBytes + rowBytes
	case projection.ByName:
		return bytes + len(key.Text)
	case projection.ByDeparturePort:
		return bytes + 8 + expiryBytes
	}
	return bytes
}

func (w *writeStatements) put(p projection.Plan, key projection.Key) (statement, int) {
	args, bytes := keyValues(p.ID, key), keyBytes(key)
	for _, column := range w.shapes[key.Table].regular {
		value, size := cell(p.Vessel, column)
		args, bytes = append(args, value), bytes+cellBytes+size
	}
	if args = append(args, p.Stamp); key.Table == projection.ByDeparturePort {
		args = append(args, p.TTL)
	}
	return bind(w.puts[key.Table], args...), bytes
}

// cell returns the value of one of v's columns, and its size.
func cell(v projection.Vessel, column string) (any, int) {
	var text string
	switch column {
	case "name":
		text = v.Name
	case "folded_name":
		text = projection.Fold(v.Name)
	case "category":
		text = v.Category
	case "visibility":
		text = string(v.Visibility)
	case "creation_center":
		text = v.CreationCenter
	case "last_departure_port":
		text = v.LastDeparturePort
	case "last_departure_time":
		if v.Departed() {
			return v.LastDepartureTime.UnixMilli(), 8
		}
	}
	if text == "" {
		return nil, 0 // the driver would write an empty value, not a null
	}
	return text, len(text)
}
