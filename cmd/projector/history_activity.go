package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/edit"
)

// A history counts the events of sourcesCounted sources, and names the busiest sourcesNamed.
const (
	sourcesCounted = 10_000
	sourcesNamed   = 20
)

// activity says who did what in a history, with the times that undo needs.
type activity map[string]*sourceActivity

type sourceActivity struct {
	total       int
	byVerb      map[string]int
	first, last time.Time
}

func (t activity) add(r edit.HistoryRow) {
	source := cmp.Or(edit.PlainSource(r.Event.Source), "(no source)")
	if t[source] == nil && len(t) >= sourcesCounted {
		source = "(other sources)"
	}
	s := t[source]
	if s == nil {
		s = &sourceActivity{byVerb: map[string]int{}, first: r.Recorded, last: r.Recorded}
		t[source] = s
	}
	verb, _ := tell(r)
	s.total++
	s.byVerb[verb]++
	if r.Recorded.Before(s.first) {
		s.first = r.Recorded
	} else if r.Recorded.After(s.last) {
		s.last = r.Recorded
	}
}

func (t activity) say(a *app) {
	const exact = "2006-01-02T15:04:05.000Z"
	sources := slices.SortedFunc(maps.Keys(t), func(x, y string) int {
		return cmp.Or(t[y].total-t[x].total, cmp.Compare(x, y))
	})
	for _, source := range sources[:min(len(sources), sourcesNamed)] {
		s := t[source]
		var counts []string
		for _, verb := range slices.Sorted(maps.Keys(s.byVerb)) {
			counts = append(counts, fmt.Sprintf("%d %s", s.byVerb[verb], verb))
		}
		a.sayInOrder("%s: %s, from %s to %s",
			source, strings.Join(counts, ", "), s.first.UTC().Format(exact), s.last.UTC().Format(exact))
	}
	if more := len(sources) - sourcesNamed; more > 0 {
		a.say("And %d more sources.", more)
	}
}
