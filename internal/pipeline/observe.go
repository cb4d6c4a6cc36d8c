package pipeline

import (
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/cassandra"
	"github.com/vesselprojector/vessel-projector/projection"
)

// observe measures a vessel's write, which has settled at state.
func (r *runner) observe(id uuid.UUID, w *waiting, state projection.Facts) {
	if w.oldest != 0 {
		r.Metrics.EventAge.Observe(max(0, time.Since(time.UnixMilli(w.oldest)).Seconds()))
	}
	warn := func(event string, loser, winner projection.Mark) {
		r.Log.Warn("a "+event+" lost to an event with a later time; is its producer's clock slow?", "vessel", id,
			"partition", loser.Partition, "offset", loser.Offset,
			// As text, since the log would cut a time to milliseconds.
			"event_time", loser.When().Format(time.RFC3339Nano), "later_time", winner.When().Format(time.RFC3339Nano))
	}
	if state.Exists() && state.Public() && w.hide != nil {
		for _, winner := range [][2]projection.Mark{{state.Revealed, w.facts.Revealed}, {state.Created.Mark, w.facts.Created.Mark}} {
			if overruled(*w.hide, winner[0], winner[1]) {
				r.Metrics.HidesLost.Inc()
				warn("hide", *w.hide, winner[0])
				break
			}
		}
	}
	if state.Exists() && w.deletion != nil && overruled(*w.deletion, state.Created.Mark, w.facts.Created.Mark) {
		r.Metrics.DeletionsLost.Inc()
		warn("deletion", *w.deletion, state.Created.Mark)
	}
}

// overruled reports whether winner has the later time but came first. Across
// partitions that is known only if it is not inRound, the round's own event of
// its kind.
func overruled(loser, winner, inRound projection.Mark) bool {
	if !winner.Set() || winner.Time <= loser.Time {
		return false
	}
	if winner.Partition == loser.Partition {
		return winner.Offset < loser.Offset
	}
	return winner != inRound
}

func (r *runner) logLetters(letters []cassandra.RefusedRecord) {
	const most = 10
	for _, l := range letters[:min(most, len(letters))] {
		r.Log.Warn("dead letter", "partition", l.Partition, "offset", l.Offset, "reason", l.Reason)
	}
	if len(letters) > most {
		r.Log.Warn(`more dead letters; see "projector dead-letters list"`, "count", len(letters)-most)
	}
	if len(letters) > 0 {
		r.monitor.recount()
	}
}
