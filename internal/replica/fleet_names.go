package replica

import (
	"bytes"
	"iter"
	"slices"
	"strings"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/search/slots"
	"github.com/vesselprojector/vessel-projector/projection"
)

// stepsPerSort is how many vessels can be passed over in a scope's order, in the
// time that it takes to check and sort one.
const stepsPerSort = 150

// named is Q3. It may stop after the first n.
func (f *Fleet) named(sel projection.Selection, after *projection.Position, n int, scratch *slots.Scratch) iter.Seq[placed] {
	candidates := scratch.Copy(f.public)
	if sel.Scope != events.PublicScope {
		_, own := f.centers.Find(sel.Scope)
		clear(candidates)
		own.AddTo(candidates)
		candidates.AndNot(f.public)
	}
	f.nameIndex().KeepContaining(candidates, sel.Text, scratch)
	contains := f.nameIndex().Contains(sel.Text)
	bySuffix := f.layout.Writes(projection.ByName)

	// Among many candidates, the first n come soon in the scope's own order.
	if c := candidates.Len(); !bySuffix && c > n && n*f.ids.Len()/c < stepsPerSort*c {
		return func(yield func(placed) bool) {
			sorted, first := f.seek(f.scopes(), f.findScope(sel.Scope), follows(after))
			for s := range slots.Among(sorted, candidates, first) {
				if contains(s) && !yield(placed{f.byID(s), s}) {
					return
				}
			}
		}
	}

	found := firstMatches{n: n}
	for s := range candidates.All() {
		if !contains(s) {
			continue
		}
		at := f.byID(s)
		if bySuffix {
			at.Suffix, _ = projection.Match(f.names.Get(s), sel.Text)
		}
		if follows(after)(at) {
			found.add(match{at.Suffix, projection.RankOf(at.UUID), s})
		}
	}
	found.trim()
	return func(yield func(placed) bool) {
		for _, m := range found.matches {
			if !yield(placed{projection.Position{Suffix: m.suffix, UUID: m.rank.UUID()}, m.slot}) {
				return
			}
		}
	}
}

// match is a position of Q3, in a form that is quick to compare.
type match struct {
	suffix string
	rank   projection.Rank
	slot   slots.Slot
}

func (m match) compare(o match) int {
	if m.suffix != o.suffix {
		return strings.Compare(m.suffix, o.suffix)
	}
	return bytes.Compare(m.rank[:], o.rank[:])
}

// firstMatches keeps the first n of any number of matches, in room for twice as many.
type firstMatches struct {
	n       int
	matches []match
	trimmed bool // the first n are in order
}

func (f *firstMatches) add(m match) {
	if f.trimmed && m.compare(f.matches[f.n-1]) > 0 {
		return
	}
	f.matches = append(f.matches, m)
	if len(f.matches) == 2*f.n {
		f.trim()
	}
}

func (f *firstMatches) trim() {
	slices.SortFunc(f.matches, match.compare)
	f.matches, f.trimmed = f.matches[:min(f.n, len(f.matches))], true
}
