package main

import (
	"log"
	"runtime"
	"time"

	"github.com/vesselprojector/vessel-projector/query"
)

// footprint is what a replica takes for each vessel.
type footprint struct{ microseconds, bytes float64 }

// measureReplica loads a new reader's replica by one search, and then builds
// the indexes of all the other reads.
func (s site) measureReplica(f *fleet) footprint {
	var took, held []float64
	like := f.departed()[0]
	s.settle()
	for range s.rounds {
		db, err := query.Open(s.ctx, query.Config{Hosts: s.Hosts, Keyspace: s.Keyspace, MaxVessels: len(f.vessels)})
		s.must(err)
		before, began := liveHeap(), time.Now()
		_, err = db.Center(like.Center).Search(s.ctx, query.Search{Text: like.Name})
		s.must(err)
		took = append(took, 1000*millisecondsSince(began))

		for _, text := range []string{"", "a"} {
			_, err := db.Center(like.Center).Search(s.ctx, query.Search{Text: text})
			s.must(err)
		}
		for _, r := range fiveReads(s.ctx, db.Cached(maxAge)) {
			_, err := r.library(like)
			s.must(err)
		}
		held = append(held, liveHeap()-before)
		db.Close()
	}
	n := float64(len(f.vessels))
	return footprint{median(took) / n, median(held) / n}
}

func liveHeap() float64 {
	runtime.GC()
	runtime.GC() // the second empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// firstLoad measures what a reader pays before its first answer from memory.
func (s site) firstLoad(f *fleet) {
	log.Print("  loading replicas")
	cost := s.measureReplica(f)

	lister := s.products[0]
	if s.baseline != "" {
		lister = s.products[len(s.products)-1]
	}
	var name, list series
	s.scoped(func(t *scope) {
		// The lister makes a keyspace of its own, as a baseline may not read this one.
		old := t.newSite(lister)
		old.Topic = s.Topic
		old.OK("migrate")
		old.OK("replay")
		for range s.rounds {
			like := pick(f.rand, f.vessels)
			name = append(name, s.timed(1, "query", "name", like.Name, "--center", like.Center, "--output", "json"))
			list = append(list, old.timed(1, "query", "list", "--unrestricted", "--output", "json"))
		}
	})

	printHeading("The replica's first load", "Among %s vessels with an IMO number each. Memory is the growth of the live heap, "+
		"once searches and all five reads have built their indexes. Loading for a first `Search` took %s.",
		count(len(f.vessels)), duration(cost.microseconds*float64(len(f.vessels))/1e6))
	row := func(label string, r series) []string {
		return []string{label, duration(r.median(seconds)), mebibytes(r.peak())}
	}
	printTable([]string{"Command", "Time", "Peak RSS"}, [][]string{
		row("`query name`, which loads the replica", name),
		row("`query list --unrestricted`, by the "+lister.name(), list),
	})
	printFigures(
		figure{"Memory for a vessel", cost.bytes, "bytes"},
		figure{"Time, `query list --unrestricted` ÷ `query name`", list.median(seconds) / name.median(seconds), "×"},
	)
}

// replicaGrowth compares the replica of the usual fleet with that of one ten times as large.
func (b *bench) replicaGrowth() {
	n := b.scaled(registerVessels)
	var rows [][]string
	sizes := each([]int{n, 10 * n}, func(n int) (cost footprint) {
		b.withNumberedFleet(n, func(s site, f *fleet) { cost = s.measureReplica(f) })
		rows = append(rows, []string{count(n), decimal(cost.microseconds), count(cost.bytes)})
		return cost
	})
	printHeading("The replica at ten times the size", "For each vessel: the time of a reader's first `Search`, and memory with the indexes of all reads.")
	printTable([]string{"Vessels", "µs", "Bytes"}, rows)
	printFigures(
		figure{"Load time for a vessel, large ÷ small", sizes[1].microseconds / sizes[0].microseconds, "×"},
		figure{"Memory for a vessel, large ÷ small", sizes[1].bytes / sizes[0].bytes, "×"},
	)
}
