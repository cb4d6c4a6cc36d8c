package judge

import (
	"fmt"
	"slices"
	"sort"
	"strings"
	"time"
)

// timeline is one vessel's writes in order. The first stands for the time before
// the vessel was created, so it counts as sent and confirmed long ago.
type timeline []Write

var unwritten = timeline{{}}

// timelines is every vessel's timeline.
type timelines map[int]timeline

func (h History) timelines() timelines {
	all := timelines{}
	for _, w := range h.Writes {
		all[w.Vessel] = append(all.of(w.Vessel), w)
	}
	return all
}

func (all timelines) of(vessel int) timeline {
	if t, found := all[vessel]; found {
		return t
	}
	return slices.Clip(unwritten)
}

// confirmedBefore returns the index of the last write that was confirmed before that time.
func (t timeline) confirmedBefore(at time.Time) int {
	return sort.Search(len(t)-1, func(i int) bool { return t[i+1].Confirmed.IsZero() || !t[i+1].Confirmed.Before(at) })
}

// sentBy returns the index of the last write that was sent by that time.
func (t timeline) sentBy(at time.Time) int {
	return sort.Search(len(t)-1, func(i int) bool { return t[i+1].Sent.After(at) })
}

// index returns the first write after which a center is shown that state, or -1.
func (t timeline) index(shown State, owner bool) int {
	return slices.IndexFunc(t, func(w Write) bool { return w.State.shownTo(owner) == shown })
}

// moves reports whether the vessel is hidden or revealed along the way.
func (t timeline) moves() bool {
	return slices.ContainsFunc(t, func(w Write) bool { return w.State.Hidden != t[0].State.Hidden })
}

func (t timeline) String() string {
	var states []string
	for _, w := range t {
		if w.Confirmed.IsZero() {
			states = append(states, w.State.String())
		} else {
			states = append(states, fmt.Sprintf("%s (confirmed at %s)", w.State, clock(w.Confirmed)))
		}
	}
	return strings.Join(states, ", then ")
}

// shownTo returns what the vessel's owner, or another center, should see of it.
func (s State) shownTo(owner bool) State {
	if s.Name == "" || s.Hidden && !owner {
		return State{}
	}
	return s
}

func clock(t time.Time) string { return t.UTC().Format("15:04:05.000000") }
