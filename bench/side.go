package main

import (
	"iter"
	"log"
	"slices"
	"syscall"
	"time"

	"github.com/vesselprojector/vessel-projector/integration/harness"
)

// side is the projector, its baseline or its peer.
type side interface {
	name() string
	// encode returns the record value that this side consumes.
	encode(c change) ([]byte, error)
	// start begins to consume the site's topic.
	start(s site, rows shapes) *harness.Process
	// finished returns a cheap test of whether all that is published has been
	// written, given the last change of each partition.
	finished(s site, last map[int32]change) func() bool
}

// shapes says which rows a workload holds: the peer needs a statement for each.
type shapes struct{ docked, departed bool }

// sides returns the projector first, and the peer last.
func (b *bench) sides() []side {
	return append(each(b.products, func(p *product) side { return p }), b.peer)
}

// inTurn yields all for each round, in an order in which none is always the first.
func inTurn[T any](rounds int, all []T) iter.Seq[T] {
	var order []T
	for round := range rounds {
		n := round % len(all)
		order = slices.Concat(order, all[n:], all[:n])
	}
	return slices.Values(order)
}

// usage is what one measured turn took. Where there is no /proc, the last two are 0.
type usage struct {
	events    int
	wall, cpu time.Duration
	cassandra time.Duration // the CPU of its nodes
	peak      int           // resident KiB
}

// startClock returns a function that tells what has been used since, by
// Cassandra and by the given processes.
func (b *bench) startClock(pids ...int) func() usage {
	own, cassandra, began := harness.CPU(pids...), harness.CPU(b.nodePids...), time.Now()
	return func() usage {
		return usage{wall: time.Since(began), cpu: harness.CPU(pids...) - own, cassandra: harness.CPU(b.nodePids...) - cassandra}
	}
}

// by adds what a process took in its whole life.
func (u usage) by(r harness.Result, events int) usage {
	u.events, u.cpu, u.peak = events, r.CPU, r.PeakKiB
	return u
}

func stop(p *harness.Process) harness.Result {
	p.Signal(syscall.SIGTERM)
	return p.Wait().Exits(0)
}

// catchUp times the side from its start to the end of the topic. Shutting down
// is not measured.
func (s site) catchUp(events int, rows shapes, last map[int32]change) usage {
	done := s.who.finished(s, last)
	s.settle()
	clock := s.startClock()
	p := s.who.start(s, rows)
	p.Await(done)
	u := clock()
	return u.by(stop(p), events)
}

// timed times a command of the projector that ends by itself.
func (s site) timed(events int, args ...string) usage {
	s.settle()
	clock := s.startClock()
	r := s.OK(s.who.(*product).tuned(args)...)
	return clock().by(r, events)
}

// backlog publishes a fleet's changes, and times the side on them.
func (s site) backlog(rows shapes, changes iter.Seq[change]) usage {
	events, last := s.publish(changes)
	return s.catchUp(events, rows, last)
}

// series is the turns of one side on one workload.
type series []usage

func (r series) median(of func(usage) float64) float64 { return median(each(r, of)) }

// peak returns the greatest: a memory limit has to hold in every turn.
func (r series) peak() int { return slices.Max(each(r, func(u usage) int { return u.peak })) }

func (u usage) rate() float64 { return float64(u.events) / u.wall.Seconds() }

// results is a workload's series, by the name of their side.
type results map[string]series

func (r results) add(name string, u usage) {
	r[name] = append(r[name], u)
	log.Printf("  %s: %s events in %.2f s", name, count(u.events), u.wall.Seconds())
}

func (r results) rate(name string) float64 { return r[name].median(usage.rate) }
