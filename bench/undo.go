package main

import (
	"bytes"
	"slices"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
)

const (
	undoEvents   = 1_000_000
	undoVessels  = 100_000 // each gets one wrong event
	windowEvents = 1000
	wrongSource  = "/feeds/wrong"
)

// undo times history and undo on a large topic, beside the commands that their limits are stated in.
func (b *bench) undo() {
	total, vessels := b.scaled(undoEvents), b.scaled(undoVessels)
	window := min(windowEvents, vessels/2)
	b.withSite(b.products[0], false, func(s site) {
		f := newFleet(b.seed)
		s.publish(f.history(vessels, total-vessels))
		wrong := wrongEvents(f, window)
		since := nextInstant()
		early := vessels - window
		var lines [][]byte
		for _, c := range wrong[:early] {
			lines = append(lines, s.record(c).Value)
		}
		publishing := s.timed(early, "publish", s.writeFile("wrong.jsonl", bytes.Join(lines, []byte("\n"))))
		lately := nextInstant()
		s.publish(slices.Values(wrong[early:]))
		replay := s.timed(total, "replay")

		var scan, last series
		for range b.rounds {
			// The same thousand rows come out of both.
			flags := []string{"history", "--output", "json", "--source", wrongSource, "--type", "visibility_changed"}
			scan = append(scan, s.timed(total, flags...))
			last = append(last, s.timed(window, "history", "--output", "json", "--since", lately))
		}
		projector := s.who.start(s, shapes{})
		projector.Await(s.who.finished(s, nil))
		undo := s.timed(vessels, "undo", "--source", wrongSource, "--since", since, "--allow", "reveal")
		projector.Terminate()
		s.check(f)

		printHeading("History and undo", "%s events of %s vessels. The last event of each vessel is wrong: "+
			"%s hides and reveals, which come last, and else deletions. `undo` includes its wait for a running projector.",
			count(total), count(vessels), count(window))
		row := func(name string, r series) []string {
			cpu := r.median(func(u usage) float64 { return u.cpu.Seconds() })
			inCassandra := r.median(func(u usage) float64 { return u.cassandra.Seconds() })
			return []string{name, duration(r.median(seconds)), duration(cpu), duration(inCassandra), mebibytes(r.peak())}
		}
		printTable([]string{"Command", "Time", "Its CPU", "Cassandra's CPU", "Peak RSS"}, [][]string{
			row("`history` of those hides and reveals, by a full scan", scan), row("the same, by `--since`", last),
			row("`replay`", series{replay}), row("`publish` of the deletions", series{publishing}), row("`undo`", series{undo}),
		})
		printFigures(
			figure{"`history --since`, as a share of the full scan", last.median(seconds) / scan.median(seconds), "×"},
			figure{"`undo`, as a multiple of `replay` and `publish`", seconds(undo) / (seconds(replay) + seconds(publishing)), "×"},
		)
	})
}

// wrongEvents deletes each vessel, but hides or reveals the last few. It leaves the fleet as it is.
func wrongEvents(f *fleet, flips int) (all []change) {
	for i, v := range f.vessels {
		c := f.emit(v, events.Deleted{})
		if len(f.vessels)-i <= flips {
			c = f.flipVisibility(&v)
		}
		c.event.Source = wrongSource
		all = append(all, c)
	}
	return all
}

// nextInstant returns a time that is after the timestamp of every record so far, and before every later one.
func nextInstant() string {
	time.Sleep(5 * time.Millisecond)
	defer time.Sleep(5 * time.Millisecond)
	return time.Now().UTC().Format(time.RFC3339Nano)
}
