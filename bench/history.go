package main

const (
	historyVessels  = 4000
	eventsPerVessel = 80
	// The peer's cost is the same for every event, and the whole backlog would
	// take it minutes a turn.
	peerEventsPerVessel = 10
)

// history times the catching up with a backlog of many events for each vessel.
func (b *bench) history() {
	vessels := b.scaled(historyVessels)
	prefix := vessels * peerEventsPerVessel
	replayed, ran := results{}, results{}
	b.withHistory(vessels, func(s site, f *fleet) {
		for who := range inTurn(b.rounds, b.sides()) {
			if who == b.peer {
				ran.add(who.name(), b.historyTurn(who, vessels, prefix))
				b.withSite(who, false, func(s site) {
					f := newRacedFleet(b.seed)
					ran.add(limitSide, s.writeBare(f.history(vessels, vessels*eventsPerVessel)))
					s.checkVessels(f)
				})
				continue
			}
			s.withKeyspace(who, false, func(s site) {
				replayed.add(who.name(), s.timed(f.events, "replay"))
				s.check(f)
			})
			s.withKeyspace(who, false, func(s site) {
				ran.add(who.name(), s.catchUp(f.events, shapes{}, nil))
				s.check(f)
			})
		}
	})
	replayed[b.peer.name()], replayed[limitSide] = ran[b.peer.name()], ran[limitSide]

	printHeading("History, by `replay`", "%s vessels × %d events: a Created, then 90%% departures, 8%% visibility changes and 2%% renames. "+
		"The peer's rate is measured on a prefix, the first %s events, and it leaves its outdated rows behind.",
		count(vessels), eventsPerVessel, count(prefix))
	b.printRace(replayed)
	printHeading("History, by `run`", "The same backlog, against the same turns of the peer.")
	b.printRace(ran)
}

// withHistory lends use a site whose topic holds the whole backlog as events.
func (b *bench) withHistory(vessels int, use func(site, *fleet)) {
	b.withSite(b.products[0], false, func(s site) {
		f := newRacedFleet(b.seed)
		s.publish(f.history(vessels, vessels*eventsPerVessel))
		use(s, f)
	})
}

// historyTurn times a side on the backlog's first events, on a site of its own.
func (b *bench) historyTurn(who side, vessels, total int) (u usage) {
	b.withSite(who, false, func(s site) {
		f := newRacedFleet(b.seed)
		u = s.backlog(shapes{docked: true, departed: true}, f.history(vessels, total))
		s.check(f)
	})
	return u
}
