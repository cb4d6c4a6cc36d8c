package main

import (
	"fmt"
	"log"
	"slices"
	"strings"
	"time"

	"github.com/vesselprojector/vessel-projector/query"
)

const (
	questionsPerSpelling = 500
	broadSearches        = 1000
	searchLimit          = 10
)

// A searcher is the product or its peer. It answers one question at a time.
type searcher struct {
	label string
	ask   func([]question) []reply
}

type reply struct {
	names []string
	took  float64 // milliseconds
}

func (s site) searcherOn(label string, db *query.DB) searcher {
	return searcher{label, func(questions []question) []reply {
		return each(questions, func(q question) reply {
			began := time.Now()
			found, err := db.Center(q.center).Search(s.ctx, query.Search{Text: q.text, Limit: searchLimit})
			took := millisecondsSince(began)
			s.must(err)
			return reply{each(found.Vessels, func(v query.Vessel) string { return v.Name }), took}
		})
	}}
}

// searches measures how well Search finds, and how fast.
func (s site) searches(f *fleet) {
	log.Print("  searching")
	s.scoped(func(t *scope) {
		db := s.Reader()
		sides := []searcher{s.searcherOn("`Search`, cached", db.Cached(maxAge)), s.searcherOn("`Search`", db)}
		peer := "There is no peer without `-postgres`."
		if s.postgres != "" {
			p := t.startPostgres(f.vessels)
			sides = append(sides, p.searchers()...)
			peer = fmt.Sprintf("The peer is PostgreSQL %s with a GIN index: a prepared statement over a Unix socket, timed by psql, "+
				"with the same visibility filter, and no total. A ratio is against its faster operator.", p.version())
		}
		asked := each(spellings, func(kind spelling) []question { return kind.questions(f.rand, f.vessels, questionsPerSpelling) })
		if slices.ContainsFunc(asked, func(questions []question) bool { return len(questions) == 0 }) {
			s.Fatal("too few names to spell in every way; raise -scale")
		}
		s.settle()
		rates, took := s.askAll(sides, asked)

		printHeading("Forgiving search", "The first %d and the total among %s vessels, for up to %d names spelt in each way, after an unmeasured turn. "+
			"A hit has the name that was meant among its first five. `Search` first asks Cassandra whether its replica is current; "+
			"cached, it does so once in %s. %s", searchLimit, count(len(f.vessels)), questionsPerSpelling, maxAge, peer)
		var rows [][]string
		for i, kind := range spellings {
			rows = append(rows, append([]string{kind.label + ", hits"}, each(rates, func(r []float64) string { return fmt.Sprintf("%.1f%%", r[i]) })...))
		}
		for _, q := range []float64{0.5, 0.99} {
			rows = append(rows, append([]string{fmt.Sprintf("p%.0f, ms", 100*q)}, each(took, func(t timings) string { return milliseconds(t.at(q)) })...))
		}
		printTable(append([]string{""}, each(sides, func(s searcher) string { return s.label })...), rows)

		figures := []figure{{"Hits, in the worst kind", slices.Min(rates[0]), "%"}}
		if peers := took[2:]; len(peers) > 0 {
			fastest := slices.Min(each(peers, func(t timings) float64 { return t.at(0.5) }))
			for i, ours := range sides[:2] {
				figures = append(figures, figure{"Median, `pg_trgm` ÷ " + ours.label, fastest / took[i].at(0.5), "×"})
			}
		}
		figures = append(figures, figure{"p99 of those spellings, cached", took[0].at(0.99), "ms"})
		printFigures(append(figures, s.broadSearches(f, db.Cached(maxAge))...)...)
	})
}

// askAll returns each side's percentage of hits for each list of questions, and its times.
func (s site) askAll(sides []searcher, asked [][]question) (rates [][]float64, took []timings) {
	rates, took = make([][]float64, len(sides)), make([]timings, len(sides))
	all := slices.Concat(asked...)
	for i, side := range sides {
		replies := side.ask(all)
		for _, questions := range asked {
			hits := 0
			for j, q := range questions {
				if names := replies[j].names; slices.Contains(names[:min(5, len(names))], q.meant) {
					hits++
				}
			}
			rates[i] = append(rates[i], 100*float64(hits)/float64(len(questions)))
			replies = replies[len(questions):]
		}
	}
	for range s.rounds {
		for i, side := range sides {
			took[i] = append(took[i], each(side.ask(all), func(r reply) float64 { return r.took }))
		}
	}
	return rates, took
}

// broadSearches times the searches that match the most, each at a random offset
// within its results. Half of them have a filter too.
func (s site) broadSearches(f *fleet, db *query.DB) []figure {
	var figures []figure
	for letters, label := range []string{"no text", "one letter", "two letters"} {
		var took timings
		for range s.rounds {
			var turn []float64
			for i := range broadSearches {
				like := pick(f.rand, f.vessels)
				search := query.Search{Text: strings.ToLower(string([]rune(like.Name)[:letters]))}
				if i%2 == 1 {
					search.Category = like.Category
				}
				first, err := db.Center(like.Center).Search(s.ctx, search)
				s.must(err)
				search.Offset = f.rand.IntN(max(1, first.Total))
				began := time.Now()
				found, err := db.Center(like.Center).Search(s.ctx, search)
				turn = append(turn, millisecondsSince(began))
				s.must(err)
				if len(found.Vessels) == 0 || len(found.Vessels) != min(pageSize, first.Total-search.Offset) {
					s.Fatalf("%+v gave %d vessels of %d", search, len(found.Vessels), first.Total)
				}
			}
			took = append(took, turn)
		}
		figures = append(figures, figure{"p99 for " + label + " at any offset, cached", took.at(0.99), "ms"})
	}
	return figures
}
