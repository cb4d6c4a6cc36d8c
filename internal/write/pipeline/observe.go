package pipeline

import (
	"fmt"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/projection"
)

// observeFetch tracks the partitions that cannot be read.
func (r *runner) observeFetch(f topic.Fetch, stalled map[int]string) {
	if f.Stalled != nil {
		stalled[f.Partition] = fmt.Sprint("reading partition ", f.Partition)
		r.Metrics.FetchFaults.Inc()
		r.Metrics.Health.Waiting(stalled[f.Partition], f.Stalled)
		r.stallLog.Do(func() { r.Log.Warn("waiting for Kafka", "partition", f.Partition, "cause", f.Stalled) })
	} else if activity, was := stalled[f.Partition]; was {
		r.Metrics.Health.Moving(activity)
		delete(stalled, f.Partition)
	}
}

// observeWrite measures a vessel's write, which has settled.
func (r *runner) observeWrite(plan *projection.Plan, w *waiting, now time.Time) {
	state := &plan.State
	if w.oldest != 0 {
		r.Metrics.EventAge.Observe(max(0, now.Sub(time.UnixMilli(w.oldest)).Seconds()))
	}
	warn := func(event string, loser arrival, winner projection.Mark) {
		cause := "one of their producers has a wrong clock, or this one was sent late"
		if loser.recorded != 0 && winner.When().UnixMilli() > loser.recorded {
			cause = "the winner is dated in the future: its producer's clock runs ahead"
		}
		_, offset := winner.Origin()
		r.Log.Warn("a "+event+" lost to an event that was published before it with a later time", "vessel", plan.ID, "cause", cause,
			// As text, since the log would cut a time to milliseconds.
			"partition", loser.Partition, "offset", loser.Offset, "event_time", loser.When().Format(time.RFC3339Nano),
			"winner_partition", winner.Partition, "winner_offset", offset, "later_time", winner.When().Format(time.RFC3339Nano))
	}
	if state.Exists() && state.Public() && w.hide != nil {
		for _, winner := range [][2]projection.Mark{{state.Revealed, w.facts.Revealed}, {state.Created.Mark, w.facts.Created.Mark}} {
			if overruled(w.hide.Mark, winner[0], winner[1]) {
				r.Metrics.HidesLost.Inc()
				warn("hide", *w.hide, winner[0])
				break
			}
		}
	}
	if state.Exists() && w.deletion != nil && overruled(w.deletion.Mark, state.Created.Mark, w.facts.Created.Mark) {
		r.Metrics.DeletionsLost.Inc()
		warn("deletion", *w.deletion, state.Created.Mark)
	}
}

// overruled reports whether winner has the later time but reached the topic first. Across
// partitions, that is known only if the winner came in an earlier round. inRound is this
// round's event of the winner's kind.
func overruled(loser, winner, inRound projection.Mark) bool {
	if !winner.Set() || winner.Time <= loser.Time {
		return false
	}
	if winner.Partition == loser.Partition {
		return winner.Offset < loser.Offset
	}
	return winner != inRound
}

func (r *runner) logDeadLetters(letters []store.DeadLetter) {
	const most = 10
	for _, l := range letters[:min(most, len(letters))] {
		r.Log.Warn("dead letter", "partition", l.Partition, "offset", l.Offset, "reason", l.Reason)
	}
	if len(letters) > most {
		r.Log.Warn(`more dead letters; see "projector dead-letters list"`, "count", len(letters)-most)
	}
	if len(letters) > 0 {
		r.refused.Store(true)
	}
}

// warning is logged once for each value.
type warning struct{ message, key, value string }

const (
	skippedType   = `skipping events of a type that does not have "vessel" in it` // it may be a misspelling of ours
	oddAttributes = "ignoring attributes that are not an object, a list of key and value entries, or the JSON text of either"
)

// maxWarnings keeps a producer that makes up types or sources from filling memory and the log.
const maxWarnings = 1000

func (r *round) warn(w warning) {
	if len(r.warnings) < maxWarnings {
		r.warnings[w] = true
	}
}

func (p *pipeline) logOnce(warnings map[warning]bool) {
	for w := range warnings {
		if name := w.key + "=" + w.value; !p.warned[name] && len(p.warned) < maxWarnings {
			p.warned[name] = true
			p.Log.Warn(w.message, w.key, w.value)
		}
	}
}
