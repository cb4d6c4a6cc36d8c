package exhaustive

import (
	"cmp"
	"slices"
	"time"

	"github.com/vesselprojector/vessel-projector/projection"
)

// mistake takes one rule out of the five steps. The product has no such switches,
// so it changes what a Write is shown, or what becomes of its plan. The zero
// mistake leaves every rule in.
type mistake struct {
	announcesNothing, announcesToOneReplica, readsOneReplica, settlesEarly bool

	// These run before and after Decide.
	before func(*projection.Write, *projection.Journal)
	after  func(w *projection.Write, was projection.Write)
	// These change the plan, the requests that carry it, and the settlement.
	plans   func(*projection.Plan, projection.Journal, projection.Layout)
	sends   func(projection.Plan) []projection.Plan
	settles func(settlement *journal, read journal)
}

func (m mistake) callDecide(w *projection.Write, j projection.Journal, l projection.Layout) (projection.Plan, bool) {
	was := *w
	j.Pending = slices.Clone(j.Pending)
	if m.before != nil {
		m.before(w, &j)
	}
	plan, planned := w.Decide(j, l, time.Time{})
	if m.after != nil {
		m.after(w, was)
	}
	if m.plans != nil {
		m.plans(&plan, j, l)
	}
	return plan, planned
}

func (m mistake) batches(p projection.Plan) []projection.Plan {
	if m.sends != nil {
		return m.sends(p)
	}
	return []projection.Plan{p}
}

// rules are those of the five steps, each with the mistake of leaving it out, and the promise that then breaks.
var rules = []struct {
	rule    string
	without mistake
	breaks  string
}{
	{"1 announce", mistake{announcesNothing: true, before: showOwnEntry}, rowsFollow},
	{"1 announce to a quorum", mistake{announcesToOneReplica: true}, rowsFollow},
	{"2 read a quorum", mistake{readsOneReplica: true}, rowsFollow},
	{"2 read the other entries", mistake{before: hideOtherEntries}, rowsFollow},
	{"2 read the state", mistake{before: hideState}, rowsFollow},
	{"3 restamp if my entry is gone", mistake{before: showOwnEntry}, rowsFollow},
	{"3 restamp if a stamp is above mine", mistake{before: lowerStamps(+1)}, rowsFollow},
	{"3 restamp if a stamp equals mine", mistake{before: lowerStamps(0)}, rowsFollow},
	{"3 restamp if another entry knows more", mistake{before: adoptUnannounced}, rowsFollow},
	{"3 adopt all that I read", mistake{after: forgetFacts}, writersFinish},
	{"3 take a higher stamp", mistake{after: forgetStamps}, writersFinish},
	{"4 project in one logged batch", mistake{sends: deletesApart}, rowsFollow},
	{"4 project at my stamp", mistake{sends: oneStamp}, rowsFollow},
	{"4 delete the state's rows", mistake{plans: spareState}, rowsFollow},
	{"4 delete the other entries' rows", mistake{plans: spareEntries}, rowsFollow},
	{"5 settle after the batch", mistake{settlesEarly: true}, rowsAreSettled},
	{"5 store the state", mistake{settles: keepState}, stateIsKept},
	{"5 clear pending", mistake{settles: keepPending}, pendingEnds},
	{"5 clear no entry above my stamp", mistake{settles: clearAbove}, rowsFollow},
}

func showOwnEntry(w *projection.Write, j *projection.Journal) {
	if !slices.Contains(j.Pending, w.Announcement()) {
		j.Pending = append(j.Pending, w.Announcement())
	}
}

func hideOtherEntries(w *projection.Write, j *projection.Journal) {
	j.Pending = slices.DeleteFunc(j.Pending, func(e projection.Announcement) bool { return e.ID != w.Announcement().ID })
}

func hideState(_ *projection.Write, j *projection.Journal) { j.State = projection.Facts{} }

// lowerStamps shows other entries' stamps as just below the writer's own, if they
// compare so with it and it has no other reason to restamp.
func lowerStamps(order int) func(*projection.Write, *projection.Journal) {
	return func(w *projection.Write, j *projection.Journal) {
		if j.Merged().Merge(w.Facts) != j.State.Merge(w.Facts) {
			return
		}
		mine := w.Announcement().ID
		for i := range j.Pending {
			if other := &j.Pending[i].ID; *other != mine && cmp.Compare(other.Stamp, mine.Stamp) == order {
				other.Stamp = mine.Stamp - 1
			}
		}
	}
}

// adoptUnannounced has the writer project the other entries' facts without announcing them first.
func adoptUnannounced(w *projection.Write, j *projection.Journal) {
	w.Facts = w.Facts.Merge(j.Merged())
}

func forgetFacts(w *projection.Write, was projection.Write) { w.Facts = was.Facts }

func forgetStamps(w *projection.Write, was projection.Write) { w.Above = was.Above }

func deletesApart(p projection.Plan) []projection.Plan {
	puts, deletes := p, p
	puts.Deletes, deletes.Puts = nil, nil
	return []projection.Plan{puts, deletes}
}

// oneStamp gives every batch the same write time, so that their order is lost.
func oneStamp(p projection.Plan) []projection.Plan {
	p.Stamp = pastStamp + 1
	return []projection.Plan{p}
}

func keepState(settlement *journal, read journal) { settlement.state.value = read.state.value }

func keepPending(settlement *journal, _ journal) { settlement.cleared = 0 }

func clearAbove(settlement *journal, _ journal) { settlement.cleared++ }

func spareState(p *projection.Plan, j projection.Journal, l projection.Layout) {
	if v, exists := j.State.Vessel(vesselID); exists {
		p.Deletes = slices.DeleteFunc(p.Deletes, func(k projection.Key) bool { return slices.Contains(l.Keys(v), k) })
	}
}

func spareEntries(p *projection.Plan, j projection.Journal, l projection.Layout) {
	p.Deletes = slices.DeleteFunc(p.Deletes, func(k projection.Key) bool { return !slices.Contains(l.Possible(j.State), k) })
}
