package main

import (
	"context"
	"iter"
	"log"
	"slices"
)

// side is the projector or its peer.
type side interface {
	name() string
	// encode returns the record value that this side consumes.
	encode(c change) ([]byte, error)
	// start begins to consume the site's topic.
	start(ctx context.Context, s site, rows shapes) (*process, error)
	// finished returns a cheap test of whether all that is published has been
	// written, given the last change of each partition.
	finished(ctx context.Context, s site, last map[int32]change) (func() (bool, error), error)
	// check compares the site's tables with the fleet.
	check(ctx context.Context, s site, f *fleet) error
}

// shapes says which rows a workload holds: the peer needs a statement for each.
type shapes struct{ docked, departed bool }

// inTurn orders the sides for a round, so that none is always the first.
func inTurn[T any](round int, sides ...T) []T {
	n := round % len(sides)
	return slices.Concat(sides[n:], sides[:n])
}

// catchUp times a side from its start to the end of the topic.
func (s site) catchUp(ctx context.Context, who side, rows shapes, last map[int32]change) (usage, error) {
	done, err := who.finished(ctx, s, last)
	if err != nil {
		return usage{}, err
	}
	if err := s.settle(ctx); err != nil {
		return usage{}, err
	}
	p, err := who.start(ctx, s, rows)
	if err != nil {
		return usage{}, err
	}
	if err := p.await(done); err != nil {
		return usage{}, p.abandon(err)
	}
	return p.stop()
}

// timed times a command of the projector that ends by itself.
func (s site) timed(ctx context.Context, args ...string) (usage, error) {
	if err := s.settle(ctx); err != nil {
		return usage{}, err
	}
	return s.command(ctx, args...)
}

// backlog publishes a fleet's changes, times a side on them, and checks the tables.
func (s site) backlog(ctx context.Context, who side, f *fleet, rows shapes, changes iter.Seq[change]) (usage, error) {
	last, err := s.publish(ctx, who, changes)
	if err != nil {
		return usage{}, err
	}
	u, err := s.catchUp(ctx, who, rows, last)
	if err != nil {
		return u, err
	}
	return u, who.check(ctx, s, f)
}

// series is the turns of one side on one workload.
type series struct {
	label  string
	events int
	turns  []usage
}

func (r *series) add(u usage) {
	r.turns = append(r.turns, u)
	log.Printf("  %s: %s events in %.2f s", r.label, count(r.events), u.wall.Seconds())
}

// rates returns each turn's events a second.
func (r *series) rates() []float64 {
	return each(r.turns, func(u usage) float64 { return float64(r.events) / u.wall.Seconds() })
}

func (r *series) rate() float64 { return median(r.rates()) }
