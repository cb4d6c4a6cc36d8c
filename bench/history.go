package main

import (
	"context"
)

const (
	historyVessels  = 4000
	eventsPerVessel = 80
	// The peer's cost is the same for every event, and the whole backlog would
	// take it minutes a turn.
	peerEventsPerVessel = 10
)

// history times the catching up with a backlog of many events for each vessel.
func (b *bench) history(ctx context.Context) error {
	vessels := b.scaled(historyVessels)
	replay := &series{label: "`replay`", events: vessels * eventsPerVessel}
	run := &series{label: "`run`", events: replay.events}
	blind := &series{label: b.peer.name() + ", on a prefix", events: vessels * peerEventsPerVessel}

	err := b.withHistory(ctx, vessels, func(s site, f *fleet) error {
		for round := range b.rounds {
			for _, r := range inTurn(round, replay, run, blind) {
				var u usage
				var err error
				switch r {
				case replay:
					u, err = s.replayTurn(ctx, f)
				case run:
					u, err = s.runTurn(ctx, f)
				case blind:
					u, err = b.historyTurn(ctx, b.peer, vessels, blind.events)
				}
				if err != nil {
					return err
				}
				r.add(u)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}

	printHeading("History", "%s vessels × %d events: a Created, then 90%% departures, 8%% visibility changes and 2%% renames. "+
		"The peer's rate is measured on a prefix, the first %s events, and it leaves its outdated rows behind.",
		count(vessels), eventsPerVessel, count(blind.events))
	printRates(replay, run, blind)
	printRatios(
		ratio{"`replay` ÷ " + b.peer.name(), replay.rate() / blind.rate(), orMore(20), orMore(50)},
		ratio{"`run` ÷ `replay`", run.rate() / replay.rate(), orMore(0.8), bound{}},
	)
	return nil
}

// withHistory lends use a topic that holds the whole backlog as events.
func (b *bench) withHistory(ctx context.Context, vessels int, use func(site, *fleet) error) error {
	return b.withTopic(ctx, func(s site) error {
		f := newFleet(b.seed)
		if _, err := s.publish(ctx, product{}, f.history(vessels, vessels*eventsPerVessel)); err != nil {
			return err
		}
		return use(s, f)
	})
}

// replayTurn times `replay` of the site's topic into a new keyspace.
func (s site) replayTurn(ctx context.Context, f *fleet) (u usage, err error) {
	err = s.withKeyspace(ctx, "tables", func(s site) error {
		if u, err = s.timed(ctx, "replay"); err != nil {
			return err
		}
		return product{}.check(ctx, s, f)
	})
	return u, err
}

// runTurn times `run` on the site's topic, with a new keyspace.
func (s site) runTurn(ctx context.Context, f *fleet) (u usage, err error) {
	err = s.withKeyspace(ctx, "tables", func(s site) error {
		u, err = s.runChecked(ctx, f)
		return err
	})
	return u, err
}

// runChecked times `run` to the end of the topic, and checks the tables.
func (s site) runChecked(ctx context.Context, f *fleet) (usage, error) {
	u, err := s.catchUp(ctx, product{}, shapes{}, nil)
	if err != nil {
		return u, err
	}
	return u, product{}.check(ctx, s, f)
}

// historyTurn times a side on the backlog's first events, on a site of its own.
func (b *bench) historyTurn(ctx context.Context, who side, vessels, total int) (u usage, err error) {
	err = b.withSite(ctx, func(s site) error {
		f := newFleet(b.seed)
		u, err = s.backlog(ctx, who, f, shapes{docked: true, departed: true}, f.history(vessels, total))
		return err
	})
	return u, err
}
