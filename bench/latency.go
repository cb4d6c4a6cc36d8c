package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/gocql/gocql"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

const (
	latencyRate   = 200 // events a second
	latencyEvents = 2000
	// Following every event would load Cassandra more than the events do.
	probeEvery = 4
	pollPause  = 500 * time.Microsecond
)

// latency times events from their publishing until their rows can be read.
func (b *bench) latency(ctx context.Context) error {
	total := max(b.scaled(latencyEvents), probeEvery)
	delays, turns := map[side]timings{}, map[side][]usage{}
	for round := range b.rounds {
		for _, who := range b.sides(round) {
			err := b.withSite(ctx, func(s site) error {
				samples, u, err := s.latencyTurn(ctx, who, total)
				if err != nil {
					return err
				}
				log.Printf("  %s: median %.2f ms, p99 %.2f ms", who.name(), median(samples), quantile(samples, 0.99))
				delays[who], turns[who] = append(delays[who], samples), append(turns[who], u)
				return nil
			})
			if err != nil {
				return err
			}
		}
	}

	printHeading("Publish to readable", "%s Created events a turn, at %d a second, to a side that is already running. "+
		"One in %d is polled for in `vessels_by_uuid`, by the same bare CQL for both sides, with pauses of %s or about a tenth of the wait.",
		count(total), latencyRate, probeEvery, pollPause)
	printTable([]string{"Side", "Median, ms", "p99, ms", "Peak RSS"}, each(b.sides(0), func(who side) []string {
		return []string{who.name(), decimal(delays[who].at(0.5)), decimal(delays[who].at(0.99)), mebibytes(highest(turns[who]))}
	}))
	ours, theirs := delays[product{}], delays[b.peer]
	printRatios(
		ratio{"Median, `run` ÷ " + b.peer.name(), ours.at(0.5) / theirs.at(0.5), orLess(1.5), orLess(1)},
		ratio{"p99, `run` ÷ " + b.peer.name(), ours.at(0.99) / theirs.at(0.99), bound{}, orLess(1)},
	)
	return nil
}

func (s site) latencyTurn(ctx context.Context, who side, total int) ([]float64, usage, error) {
	if err := s.settle(ctx); err != nil {
		return nil, usage{}, err
	}
	p, err := who.start(ctx, s, shapes{docked: true})
	if err != nil {
		return nil, usage{}, err
	}
	f := newFleet(s.seed)
	samples, err := s.follow(ctx, who, p, f, total)
	if err != nil {
		return nil, usage{}, p.abandon(err)
	}
	u, err := p.stop()
	if err != nil {
		return nil, u, err
	}
	return samples, u, who.check(ctx, s, f)
}

// follow measures total events, once the side has joined its group and has
// met every partition and statement, and returns when all are written.
func (s site) follow(ctx context.Context, who side, p *process, f *fleet, total int) ([]float64, error) {
	drain := func() error {
		last, err := s.publish(ctx, who, f.creations(latencyRate))
		if err != nil {
			return err
		}
		done, err := who.finished(ctx, s, last)
		if err != nil {
			return err
		}
		return p.await(done)
	}
	if err := drain(); err != nil {
		return nil, err
	}
	if _, err := s.trickle(ctx, who, f, latencyRate); err != nil {
		return nil, err
	}
	samples, err := s.trickle(ctx, who, f, total)
	if err != nil {
		return nil, err
	}
	return samples, drain()
}

// trickle publishes n Created events on a fixed schedule, which a slow side
// cannot hold up, and returns the milliseconds that the followed ones took.
func (s site) trickle(ctx context.Context, who side, f *fleet, n int) ([]float64, error) {
	samples := make([]float64, n/probeEvery)
	group, ctx := errgroup.WithContext(ctx)
	var waiting atomic.Int64
	began := time.Now()
	for i := 0; i < n && ctx.Err() == nil; i++ {
		c := f.create("cargo")
		time.Sleep(time.Until(began.Add(time.Duration(i) * time.Second / latencyRate)))
		group.Go(func() error {
			record, err := s.record(who, c)
			if err != nil {
				return err
			}
			published := time.Now()
			if (i+1)%probeEvery == 0 {
				group.Go(func() error {
					err := s.awaitRow(ctx, c.after, published, &waiting)
					samples[i/probeEvery] = millisecondsSince(published)
					return err
				})
			}
			return s.kafka.ProduceSync(ctx, record).FirstErr()
		})
	}
	return samples, group.Wait()
}

// awaitRow polls until the vessel can be read. A random first pause keeps the
// results from bunching at multiples of the period.
func (s site) awaitRow(ctx context.Context, v vessel, published time.Time, waiting *atomic.Int64) error {
	waiting.Add(1)
	defer waiting.Add(-1)
	// In a stall the waiters pile up, and their polls would keep it going. So
	// together they send about 500 a second, however many they are.
	pause := func() time.Duration {
		return max(pollPause, time.Since(published)/10, time.Duration(waiting.Load()-1)*2*time.Millisecond)
	}
	statement := "SELECT name FROM " + s.keyspace + ".vessels_by_uuid WHERE uuid = ?"
	for nap(rand.N(2 * pause())); time.Since(published) < time.Minute; nap(pause()) {
		var name string
		if err := s.cql.Query(statement, gocql.UUID(v.ID)).WithContext(ctx).Scan(&name); !errors.Is(err, gocql.ErrNotFound) {
			return err
		}
	}
	return fmt.Errorf("vessel %s cannot be read a minute after its event", v.ID)
}

// nap sleeps for less than the millisecond to which an idle Go process rounds.
func nap(d time.Duration) {
	timeout := unix.NsecToTimeval(d.Nanoseconds())
	_, _ = unix.Select(0, nil, nil, nil, &timeout) // a signal only brings the next poll forward
}
