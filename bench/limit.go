package main

import (
	"fmt"
	"iter"
	"os"
	"slices"
	"strings"

	"github.com/gocql/gocql"
	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"
)

// limitSide shows what Cassandra can take at best: only the final rows, with no
// Kafka, journal, batch log or deletes, from a process that is already connected.
const limitSide = "bare rows"

const (
	rowsPerBatch       = 500
	partitionsPerBatch = 10 // stock Cassandra warns of more in an unlogged batch
)

// writeBare times sending the rows that the changes leave, grouped by partition.
func (s site) writeBare(changes iter.Seq[change]) usage {
	events, final := 0, map[uuid.UUID]change{}
	for c := range changes {
		events++
		final[c.after.ID] = c
	}
	batches := bareBatches(s.Keyspace, final)
	s.settle()
	clock := s.startClock(os.Getpid())
	var senders errgroup.Group
	senders.SetLimit(inFlight)
	for _, entries := range batches {
		senders.Go(func() error {
			batch := s.cql.NewBatch(gocql.UnloggedBatch).WithContext(s.ctx)
			batch.Entries = entries
			return s.cql.ExecuteBatch(batch)
		})
	}
	s.must(senders.Wait())
	u := clock()
	u.events = events
	return u
}

func bareBatches(keyspace string, final map[uuid.UUID]change) (batches [][]gocql.BatchEntry) {
	for _, t := range vesselTables {
		partitions := map[string][]gocql.BatchEntry{}
		for _, c := range final {
			v := c.after
			if t.departuresOnly && v.Port == "" {
				continue
			}
			columns, values := slices.Clone(vesselColumns), v.columns()
			if v.Port == "" {
				columns, values = columns[:len(columns)-2], values[:len(values)-2]
			}
			if t.scoped {
				columns, values = append(columns, "scope"), append(values, v.scope())
			}
			partitions[t.partition(v)] = append(partitions[t.partition(v)], gocql.BatchEntry{
				Stmt: fmt.Sprintf("INSERT INTO %s.%s (%s) VALUES (?%s) USING TIMESTAMP ?",
					keyspace, t.name, strings.Join(columns, ", "), strings.Repeat(", ?", len(columns)-1)),
				Args: append(values, c.event.Time.UnixMicro()),
			})
		}
		var single []gocql.BatchEntry
		for _, rows := range partitions {
			if len(rows) == 1 {
				single = append(single, rows...)
			} else {
				batches = slices.AppendSeq(batches, slices.Chunk(rows, rowsPerBatch))
			}
		}
		batches = slices.AppendSeq(batches, slices.Chunk(single, partitionsPerBatch))
	}
	return batches
}
