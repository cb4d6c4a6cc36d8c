package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"strings"
	"time"

	"github.com/gocql/gocql"
	"golang.org/x/sync/errgroup"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/query"
)

const (
	pageSize       = 50
	readsPerRound  = 300
	departuresSpan = 20 * time.Hour // Q5's default window
)

// readsAndSearch loads the large register, and times the reads on it.
func (b *bench) readsAndSearch() {
	n := b.scaled(registerVessels)
	log.Printf("  loading %s vessels", count(n))
	b.withRegister(n, func(s site, f *fleet, _ []step) {
		// Q5 needs departures. A tenth of the fleet fills each port's first page.
		s.backlog(shapes{}, f.departures(n/10))
		if b.wants("reads") {
			s.reads(f)
		}
		if b.wants("search") {
			s.search(f)
		}
	})
}

// read is one of the reads. Its functions take a vessel that the answer could
// hold: the read asks from that vessel's center, for its id, category or port.
type read struct {
	label   string
	library func(like vessel) ([]query.Vessel, error)
	table   string
	where   string
	binds   func(like vessel) [][]any // a list for each bare statement
	matches func(like, v vessel) bool
}

func readsOf(ctx context.Context, db *query.DB) []read {
	return []read{{
		label: "Q1, first page",
		library: func(like vessel) ([]query.Vessel, error) {
			page, err := db.Center(like.Center).List().Page(ctx, pageSize, "")
			return page.Vessels, err
		},
		table: "vessels", where: "scope = ?",
		binds:   func(like vessel) [][]any { return [][]any{{events.PublicScope}, {like.Center}} },
		matches: func(_, _ vessel) bool { return true },
	}, {
		label: "Q2",
		library: func(like vessel) ([]query.Vessel, error) {
			v, err := db.Center(like.Center).Get(ctx, like.ID)
			return []query.Vessel{v}, err
		},
		table: "vessels_by_uuid", where: "uuid = ?",
		binds:   func(like vessel) [][]any { return [][]any{{gocql.UUID(like.ID)}} },
		matches: func(like, v vessel) bool { return v.ID == like.ID },
	}, {
		label: "Q4, first page",
		library: func(like vessel) ([]query.Vessel, error) {
			page, err := db.Center(like.Center).ByCategory(like.Category).Page(ctx, pageSize, "")
			return page.Vessels, err
		},
		table: "vessels_by_category", where: "scope = ? AND category = ?",
		binds: func(like vessel) [][]any {
			return [][]any{{events.PublicScope, like.Category}, {like.Center, like.Category}}
		},
		matches: func(like, v vessel) bool { return v.Category == like.Category },
	}, {
		label: "Q5, first page",
		library: func(like vessel) ([]query.Vessel, error) {
			page, err := db.Center(like.Center).Departures(like.Port).Page(ctx, pageSize, "")
			return page.Vessels, err
		},
		table: "vessels_by_departure_port", where: "last_departure_port = ? AND last_departure_time >= ?",
		binds:   func(like vessel) [][]any { return [][]any{{like.Port, time.Now().Add(-departuresSpan)}} },
		matches: func(like, v vessel) bool { return v.Port == like.Port },
	}}
}

// reads times package query beside bare CQL.
func (s site) reads(f *fleet) {
	s.settle()
	rows := each(readsOf(s.ctx, s.Reader()), func(r read) []string {
		library, bare, err := s.timeRead(s.ctx, r, f)
		if err != nil {
			s.Fatalf("%s: %w", r.label, err)
		}
		return []string{r.label, fmt.Sprintf("%.3f", library), fmt.Sprintf("%.3f", bare), decimal(library/bare) + " ×"}
	})
	printHeading("Reads", "Among %s vessels, one read at a time, interleaved, %d a turn after an unmeasured turn. Pages hold %d. "+
		"Bare CQL neither merges nor filters. For two scopes it sends both statements, in sequence or together, whichever is faster.",
		count(len(f.vessels)), s.scaled(readsPerRound), pageSize)
	printTable([]string{"Read", "`query`, median ms", "Bare CQL, median ms", "Ratio"}, rows)
}

// timeRead returns the median milliseconds of the library and of bare CQL.
func (s site) timeRead(ctx context.Context, r read, f *fleet) (library, bare float64, err error) {
	departed := slices.DeleteFunc(slices.Clone(f.vessels), func(v vessel) bool { return v.Port == "" })
	statement := fmt.Sprintf("SELECT %s FROM %s.%s WHERE %s LIMIT %d", strings.Join(vesselColumns, ", "), s.Keyspace, r.table, r.where, pageSize)
	if len(departed) == 0 {
		return 0, 0, errors.New("no cargo vessel has departed; raise -scale")
	}

	var like vessel
	var page []query.Vessel
	var given []answer
	forms := []func() error{
		func() (err error) { page, err = r.library(like); return err },
		func() error { return s.bareInSequence(ctx, statement, r.binds(like)) },
	}
	if len(r.binds(like)) > 1 {
		forms = append(forms, func() error { return s.bareTogether(ctx, statement, r.binds(like)) })
	}
	took := make([]timings, len(forms))
	for range 1 + s.rounds {
		samples := make([][]float64, len(forms))
		for range s.scaled(readsPerRound) {
			// Shuffled, and each on its own vessel, so none gains by another's caching.
			for _, form := range f.rand.Perm(len(forms)) {
				like = pick(f.rand, departed)
				began := time.Now()
				err := forms[form]()
				samples[form] = append(samples[form], millisecondsSince(began))
				if err != nil {
					return 0, 0, err
				}
				if form == 0 {
					asked := like
					given = append(given, answer{page, asked.Center, func(v vessel) bool { return r.matches(asked, v) }})
				}
			}
		}
		for form := range forms {
			took[form] = append(took[form], samples[form])
		}
	}
	medians := each(took, func(t timings) float64 { return t[1:].at(0.5) })
	return medians[0], slices.Min(medians[1:]), f.checkAnswers(given)
}

func (s site) bareInSequence(ctx context.Context, statement string, binds [][]any) error {
	for _, values := range binds {
		var v vessel
		rows, into := s.cql.Query(statement, values...).WithContext(ctx).Iter(), v.columns()
		for rows.Scan(into...) {
			continue // decoding is part of the cost
		}
		if err := rows.Close(); err != nil {
			return err
		}
	}
	return nil
}

func (s site) bareTogether(ctx context.Context, statement string, binds [][]any) error {
	var second errgroup.Group
	second.Go(func() error { return s.bareInSequence(ctx, statement, binds[1:]) })
	return errors.Join(s.bareInSequence(ctx, statement, binds[:1]), second.Wait())
}
