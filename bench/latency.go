package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gocql/gocql"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/vesselprojector/vessel-projector/integration/harness"
)

const (
	latencyRate   = 200 // events a second
	latencyEvents = 2000
	// Following every event would load Cassandra more than the events do.
	probeEvery = 4
	pollPause  = 500 * time.Microsecond
)

// latency times events from their publishing until their rows can be read.
func (b *bench) latency() {
	total := max(b.scaled(latencyEvents), probeEvery)
	delays, took := map[string]timings{}, results{}
	for who := range inTurn(b.rounds, b.sides()) {
		b.withRunning(who, func(s site, p *harness.Process, f *fleet) {
			s.trickle(f, latencyRate)
			clock := s.startClock(p.Pid())
			delays[who.name()] = append(delays[who.name()], s.trickle(f, total))
			u := clock()
			u.events = total
			took.add(who.name(), u)
		})
	}

	printHeading("Publish to readable", "%s Created events a turn, at %d a second, to a side that is already running. "+
		"One in %d is polled for in `vessels_by_uuid`, by the same bare CQL for every side, with pauses of %s or about a twentieth of the wait.",
		count(total), latencyRate, probeEvery, pollPause)
	printTable([]string{"Side", "Median, ms", "p99, ms", "Own CPU, s", "Cassandra's CPU, s"}, each(b.sides(), func(who side) []string {
		name := who.name()
		return slices.Concat([]string{name, decimal(delays[name].at(0.5)), decimal(delays[name].at(0.99))}, cpuCells(took[name], 1))
	}))
	at := func(label string, q float64) []figure {
		return b.ratios(label, func(name string) float64 { return delays[name].at(q) })
	}
	printFigures(slices.Concat(at("Median", 0.5), at("p99", 0.99))...)
}

// withRunning lends use a side that has joined its group and has met every
// partition and statement, and checks the tables afterwards.
func (b *bench) withRunning(who side, use func(site, *harness.Process, *fleet)) {
	b.withSite(who, false, func(s site) {
		s.settle()
		f, p := newRacedFleet(b.seed), who.start(s, shapes{docked: true})
		drain := func() {
			_, last := s.publish(f.creations(latencyRate))
			p.Await(who.finished(s, last))
		}
		drain()
		use(s, p, f)
		drain()
		stop(p)
		s.check(f)
	})
}

// trickle publishes n Created events on a fixed schedule, which a slow side
// cannot hold up, and returns the milliseconds that the followed ones took.
func (s site) trickle(f *fleet, n int) []float64 {
	samples := make([]float64, n/probeEvery)
	group, ctx := errgroup.WithContext(s.ctx)
	var waiting atomic.Int64
	var sent kgo.FirstErrPromise
	began := time.Now()
	for i := 0; i < n && ctx.Err() == nil; i++ {
		c := f.create("cargo")
		record := s.record(c)
		time.Sleep(time.Until(began.Add(time.Duration(i) * time.Second / latencyRate)))
		published := time.Now()
		s.kafka.Produce(s.ctx, record, sent.Promise())
		if (i+1)%probeEvery == 0 {
			group.Go(func() error {
				nap(rand.N(2 * pollPause)) // keeps the results from bunching at multiples of the period
				err := s.awaitRows([]vessel{c.after}, published, &waiting)
				samples[i/probeEvery] = millisecondsSince(published)
				return err
			})
		}
	}
	s.must(group.Wait())
	s.must(s.kafka.Flush(s.ctx))
	s.must(sent.Err())
	return samples
}

// awaitRows polls until the vessels can be read.
func (s site) awaitRows(vessels []vessel, published time.Time, waiting *atomic.Int64) error {
	waiting.Add(1)
	defer waiting.Add(-1)
	// In a stall the waiters pile up, and their polls would keep it going. So
	// together they send about 500 a second, however many they are.
	pause := func() time.Duration {
		return max(pollPause, time.Since(published)/20, time.Duration(waiting.Load()-1)*2*time.Millisecond)
	}
	missing := each(vessels, func(v vessel) gocql.UUID { return gocql.UUID(v.ID) })
	statement := "SELECT uuid FROM " + s.Keyspace + ".vessels_by_uuid WHERE uuid IN ?"
	for ; time.Since(published) < time.Minute; nap(pause()) {
		rows := s.cql.Query(statement, missing).WithContext(s.ctx).Iter()
		for found := (gocql.UUID{}); rows.Scan(&found); {
			missing = slices.DeleteFunc(missing, func(id gocql.UUID) bool { return id == found })
		}
		if err := rows.Close(); err != nil || len(missing) == 0 {
			return err
		}
	}
	return fmt.Errorf("vessel %s cannot be read a minute after its event", missing[0])
}
