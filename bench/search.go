package main

import (
	"context"
	"fmt"
	"log"
	"strings"
	"time"
	"unicode"

	"github.com/vesselprojector/vessel-projector/projection"
	"github.com/vesselprojector/vessel-projector/query"
)

const (
	shortestFragment = 3
	longestFragment  = 10
	searchesPerRound = 48 // six of each length
)

// search times Q3 on the site's keyspace, and on one of the same topic in each other mode.
func (s site) search(f *fleet) {
	s.withTables(func(tables site) {
		tables.check(f)
		log.Print("  loading them with native indexing")
		s.withKeyspace(s.who, true, func(native site) {
			native.timed(f.events, "replay")
			native.check(f)
			s.compareModes(f, s, tables, native)
		})
	})
}

// withTables lends use a keyspace with --indexing tables that has the site's vessels.
func (s site) withTables(use func(site)) {
	log.Print("  loading them with --indexing tables")
	s.withKeyspace(&product{label: "`tables`", program: s.projector, tables: true}, false, func(tables site) {
		tables.OK("replay")
		use(tables)
	})
}

func (s site) compareModes(f *fleet, modes ...site) {
	s.settle()
	took, err := s.timeSearches(s.ctx, f, each(modes, func(mode site) *query.DB { return mode.Reader() })...)
	s.must(err)
	printHeading("Q3 in each mode", "The first page of %d among %s vessels, for fragments of %d to %d letters cut from their names. "+
		"The modes answer the same %d fragments a turn, interleaved, after an unmeasured turn. None is cached.",
		pageSize, count(len(f.vessels)), shortestFragment, longestFragment, searchesPerRound)
	var rows [][]string
	for i, mode := range modes {
		rows = append(rows, []string{"`" + mode.Layout.Indexing() + "`", decimal(took[i].at(0.5)), decimal(took[i].at(0.9))})
	}
	printTable([]string{"Indexing", "Median, ms", "p90, ms"}, rows)
}

func (s site) timeSearches(ctx context.Context, f *fleet, modes ...*query.DB) ([]timings, error) {
	folded := make(map[string]string, len(f.vessels))
	for _, v := range f.vessels {
		folded[v.Name] = projection.Fold(v.Name)
	}
	took := make([]timings, len(modes))
	var given []answer
	for range 1 + s.rounds {
		samples := make([][]float64, len(modes))
		for i := range searchesPerRound {
			center, fragment, err := f.fragment(shortestFragment + i%(longestFragment-shortestFragment+1))
			if err != nil {
				return nil, err
			}
			sought := projection.Fold(fragment)
			for _, mode := range f.rand.Perm(len(modes)) {
				began := time.Now()
				page, err := modes[mode].Center(center).ByName(fragment).Page(ctx, pageSize, "")
				samples[mode] = append(samples[mode], millisecondsSince(began))
				if err != nil {
					return nil, fmt.Errorf("searching for %q: %w", fragment, err)
				}
				given = append(given, answer{page.Vessels, center, func(v vessel) bool { return strings.Contains(folded[v.Name], sought) }})
			}
		}
		for mode := range modes {
			took[mode] = append(took[mode], samples[mode])
		}
	}
	return each(took, func(t timings) timings { return t[1:] }), f.checkAnswers(given)
}

// fragment cuts n characters, from a letter to a letter, out of some vessel's
// name, and returns them with a center that may see that vessel.
func (f *fleet) fragment(n int) (center, text string, err error) {
	for range 1000 {
		v := pick(f.rand, f.vessels)
		name := []rune(strings.ToLower(v.Name))
		if len(name) < n {
			continue
		}
		cut := name[f.rand.IntN(len(name)-n+1):][:n]
		if unicode.IsLetter(cut[0]) && unicode.IsLetter(cut[n-1]) {
			return v.Center, string(cut), nil
		}
	}
	return "", "", fmt.Errorf("no name has a fragment of %d letters; raise -scale", n)
}
