package judge

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"
)

// Violation is one vessel that one reader was wrong about.
type Violation struct {
	Source
	Vessel int
	At     time.Time
	Detail string
}

func (v Violation) String() string {
	return fmt.Sprintf("%s: %s for %s, vessel %d: %s", clock(v.At), v.Kind, v.Center, v.Vessel, v.Detail)
}

// Violations returns every broken promise, the earliest first.
//
// A read must show each vessel as the last write confirmed before it began left
// it, or as a later write did that was sent before it ended. A read on Cached(d)
// is judged as if it began d earlier.
//
// A watch must yield only states that had been sent, never go back behind a
// confirmed state that it has yielded, and never name a vessel that its center
// could not once see. At the end of each phase it must have missed nothing.
func (h History) Violations() []Violation {
	all := h.timelines()
	var found []Violation
	for _, r := range h.Reads {
		found = append(found, r.violations(all, r.Center == h.Owner)...)
	}
	found = append(found, h.wrongChanges(all)...)
	for _, p := range h.Phases {
		found = append(found, h.Missed(p.Ended)...)
	}
	slices.SortStableFunc(found, func(a, b Violation) int {
		return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Vessel, b.Vessel))
	})
	return found
}

func (r Read) violations(all timelines, owner bool) (found []Violation) {
	report := func(vessel int, format string, args ...any) {
		found = append(found, Violation{r.Source, vessel, r.Began, fmt.Sprintf(format, args...)})
	}
	allowed := func(vessel int) timeline {
		t := all.of(vessel)
		return t[t.confirmedBefore(r.Began.Add(-r.MaxAge)) : t.sentBy(r.Ended)+1]
	}
	shown := make(map[int]bool, len(r.Rows))
	for _, row := range r.Rows {
		if shown[row.Vessel] {
			report(row.Vessel, "showed it twice")
		}
		shown[row.Vessel] = true
		if t := allowed(row.Vessel); row.Name == "" || t.index(row.State, owner) < 0 {
			report(row.Vessel, "showed %s, but it was %s", row.State, t)
		}
	}
	asked := slices.Values(r.Asked)
	if r.Asked == nil {
		asked = maps.Keys(all)
	}
	for vessel := range asked {
		if shown[vessel] {
			continue
		}
		t := allowed(vessel)
		excused := r.ByScope && t.moves()
		if !excused && t.index(State{}, owner) < 0 {
			report(vessel, "lacked it, but it was %s", t)
		}
	}
	return found
}

// watched is one vessel in one watch.
type watched struct {
	Source
	vessel int
}

func (h History) wrongChanges(all timelines) (found []Violation) {
	oldest := map[watched]int{} // the earliest write that the next change may show
	for _, c := range h.Changes {
		report := func(format string, args ...any) {
			found = append(found, Violation{c.Source, c.Vessel, c.At, fmt.Sprintf(format, args...)})
		}
		key, owner, t := watched{c.Source, c.Vessel}, c.Center == h.Owner, all.of(c.Vessel)
		sent := t[:t.sentBy(c.At)+1]
		allowed := sent[oldest[key]:]
		switch i := allowed.index(c.State, owner); {
		case !slices.ContainsFunc(sent, func(w Write) bool { return w.State.shownTo(owner) != State{} }):
			report("named a vessel that the center could never see")
		case i < 0:
			report("yielded %s, but it was %s", c.State, allowed)
		default:
			// A write that is not confirmed may be lacking after a switch.
			oldest[key] = min(oldest[key]+i, t.confirmedBefore(c.At))
		}
	}
	return found
}

// Missed returns the vessels of which a watch's last word, at that time, is older
// than their last confirmed write. A watch promises no deadline, so that is a
// broken promise only if it lasts.
func (h History) Missed(at time.Time) (found []Violation) {
	last := map[watched]State{}
	for _, c := range h.Changes {
		if !c.At.After(at) {
			last[watched{c.Source, c.Vessel}] = c.State
		}
	}
	for vessel, t := range h.timelines() {
		allowed := t[t.confirmedBefore(at) : t.sentBy(at)+1]
		for _, w := range h.Watches {
			if state := last[watched{w, vessel}]; allowed.index(state, w.Center == h.Owner) < 0 {
				detail := fmt.Sprintf("last yielded %s, but it was %s", state, allowed)
				found = append(found, Violation{w, vessel, at, detail})
			}
		}
	}
	return found
}
