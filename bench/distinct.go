package main

import (
	"context"
)

const distinctVessels = 12_000

// distinctAndSteady times the backlogs where merging saves nothing, since each
// event is another vessel's. Steady starts from the tables that distinct leaves.
func (b *bench) distinctAndSteady(ctx context.Context) error {
	vessels := b.scaled(distinctVessels)
	distinct, steady := map[side]*series{}, map[side]*series{}
	for _, who := range b.sides(0) {
		distinct[who] = &series{label: who.name(), events: vessels}
		steady[who] = &series{label: who.name(), events: vessels}
	}
	for round := range b.rounds {
		for _, who := range b.sides(round) {
			err := b.withSite(ctx, func(s site) error {
				f := newFleet(b.seed)
				u, err := s.backlog(ctx, who, f, shapes{docked: true}, f.creations(vessels))
				if err != nil {
					return err
				}
				distinct[who].add(u)
				if !b.wants("steady") {
					return nil
				}
				if u, err = s.backlog(ctx, who, f, shapes{departed: true}, f.departures(vessels)); err != nil {
					return err
				}
				steady[who].add(u)
				return nil
			})
			if err != nil {
				return err
			}
		}
	}

	report := func(results map[side]*series, must bound) {
		ours, theirs := results[product{}], results[b.peer]
		printRates(ours, theirs)
		printRatios(ratio{"`run` ÷ " + b.peer.name(), ours.rate() / theirs.rate(), must, orMore(1)})
	}
	if b.wants("distinct") {
		printHeading("Distinct", "%s Created events. The peer writes no journal and no name index.", count(vessels))
		report(distinct, orMore(0.6))
	}
	if b.wants("steady") {
		printHeading("Steady", "A first departure for each of %s existing cargo vessels, by a newly started process.", count(vessels))
		report(steady, bound{})
	}
	return nil
}
